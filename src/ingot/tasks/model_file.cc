#include "ingot/tasks/model_file.h"

#include "ingot/base/format.h"
#include "ingot/base/system.h"
#include "ingot/tasks/section.h"

namespace ingot::tasks {
namespace {

constexpr std::int64_t kModelFileVersion = 1;

}  // namespace

ModelFile ModelFile::parse(std::string text, std::string name) {
  Section root = Section::parse(text, name);
  ModelFile file{std::move(name), std::move(text)};
  root.require("version");
  root.require("layers");
  if (const std::int64_t version = root.count("version").value_or(1); version > kModelFileVersion) {
    root.reject(
        "version",
        fmt::format("its version is {}, and this Ingot reads up to {}", version, kModelFileVersion),
        "Use a newer Ingot.");
  }
  Section input = root.table("input");
  Section training = root.table("training");
  Section augment = root.table("augment");
  root.finish("a model file");

  file.embedding = input.count("embedding").value_or(file.embedding);
  for (const char* const key : {"height", "width", "context"}) {
    if (const auto size = input.count(key)) file.input = file.input.with(key, *size);
  }
  file.network = {Layers(root.tables("layers")), Layers(input.tables("layers"))};
  input.finish("[input]");
  file.recipe = Recipe::read(training, augment);
  return file;
}

ModelFile ModelFile::read(const std::filesystem::path& path) {
  return parse(read_file(path), printable(path.string()));
}

ModelFile ModelFile::from(const Description& settings) {
  return parse(settings.text("text"), printable(settings.text("name")));
}

Description ModelFile::describe() const {
  return Description().with("name", name).with("text", text);
}

}  // namespace ingot::tasks
