#include "ingot/io/files.h"

#include "ingot/base/format.h"
#include "ingot/base/system.h"

namespace ingot {
namespace {

void check_extension(const std::filesystem::path& path) {
  if (path.extension() == ".safetensors") return;
  throw InputError(
      fmt::format("{}: the extension does not name a format for tensors.", path.string()),
      "Use .safetensors.");
}

}  // namespace

void save(const std::filesystem::path& path, const NamedTensors& tensors) {
  check_extension(path);
  write_file(path, to_safetensors(tensors));
}

NamedTensors load(const std::filesystem::path& path) {
  check_extension(path);
  return from_safetensors(read_file(path), path.string());
}

}  // namespace ingot
