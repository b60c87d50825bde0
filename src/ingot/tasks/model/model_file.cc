#include "ingot/tasks/model/model_file.h"

#include "ingot/base/format.h"
#include "ingot/base/os/system.h"
#include "ingot/base/text.h"
#include "ingot/tasks/config/section.h"

namespace ingot::tasks {
namespace {

constexpr std::int64_t kModelFileVersion = 1;

constexpr std::string_view kFineTuning = R"(version = 1
layers = []

[pretrained]
file = {}

[training]
optimizer = "adamw"
lr = 0.002
pretrained_rate = 0.05
weight_decay = 0.01
warmup = 0.1
clip_norm = 1
epochs = 5
batch = 32
)";

void read_pretrained(Section settings, ModelFile& file) {
  constexpr double kLargest = 1e30;
  settings.require("file");
  file.onnx = settings.text("file").value_or("");
  file.pretrained = {.head = settings.choice("head", {"new", "keep"}).value_or(""),
                     .features = settings.text("features").value_or(""),
                     .mean = settings.numbers("mean", -kLargest, kLargest),
                     .stddev = settings.numbers("stddev", 1 / kLargest, kLargest)};
  settings.finish("[pretrained]");
  if (file.onnx.empty()) settings.reject("file", "'file' should be the path of an ONNX file");
}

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
  const Section pretrained = root.table("pretrained");
  root.finish("a model file");
  if (root.has("pretrained")) read_pretrained(pretrained, file);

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
  ModelFile file = parse(read_file(path), printable(path.string()));
  if (!file.onnx.empty()) file.onnx = path.parent_path() / file.onnx;
  return file;
}

ModelFile ModelFile::around(const std::filesystem::path& onnx) {
  const std::string name = onnx.filename().string();
  ModelFile file = parse(fmt::format(kFineTuning, in_quotes(name)), printable(name));
  file.onnx = onnx;
  return file;
}

ModelFile ModelFile::from(const Config& settings) {
  return parse(settings.text("text"), printable(settings.text("name")));
}

ReadOptions ModelFile::read_options(ReadOptions options) const {
  // Plain text is cut into windows as it is read.
  if (input.has("context")) options.context = input.count("context");
  options.raw = !onnx.empty();
  return options;
}

Config ModelFile::describe() const {
  // A run has its own copy of the ONNX file, and so needs no path to it.
  std::string kept = text;
  const std::string path = onnx.string();
  for (std::size_t at = 0; onnx.is_absolute() && (at = kept.find(path, at)) != kept.npos;)
    kept.replace(at, path.size(), onnx.filename().string());
  return Config().with("name", std::filesystem::path(name).filename().string()).with("text", kept);
}

}  // namespace ingot::tasks
