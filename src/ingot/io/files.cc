#include "ingot/io/files.h"

#include "ingot/base/format.h"
#include "ingot/base/system.h"
#include "ingot/io/npy.h"

namespace ingot {
namespace {

/// Whether it is npy, and not safetensors.
bool names_npy(const std::filesystem::path& path) {
  if (path.extension() == ".npy") return true;
  if (path.extension() == ".safetensors") return false;
  if (path.extension() == ".npz") {
    throw InputError(fmt::format("{}: the core library has no zip archives.", path.string()),
                     "Use save_npz and load_npz, from ingot::ingot.");
  }
  throw InputError(
      fmt::format("{}: the extension does not name a format for tensors.", path.string()),
      "Use .safetensors, .npy or .npz.");
}

}  // namespace

void save(const std::filesystem::path& path, const NamedTensors& tensors) {
  if (!names_npy(path)) return write_file(path, to_safetensors(tensors));
  if (tensors.size() != 1)
    fail("save: expected one tensor for an npy file, got {}.", tensors.size());
  write_file(path, to_npy(tensors.begin()->second));
}

NamedTensors load(const std::filesystem::path& path) {
  if (!names_npy(path)) return from_safetensors(read_file(path), path.string());
  return {{path.stem().string(), from_npy(read_file(path), path.string())}};
}

}  // namespace ingot
