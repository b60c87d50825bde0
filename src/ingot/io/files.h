#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "ingot/graph/tensor.h"

namespace ingot {

using NamedTensors = std::map<std::string, Tensor>;

/// Writes the tensors' values, atomically, in the format that the extension names: .safetensors,
/// or .npy for one tensor. data/npz.h has .npz.
void save(const std::filesystem::path& path, const NamedTensors& tensors);

/// Reads what `save` writes. An npy file's tensor is named by the file's stem. A damaged file is an
/// `InputError` that names the file and the cause.
NamedTensors load(const std::filesystem::path& path);

/// The safetensors format, in memory. `origin` names the bytes in errors.
std::string to_safetensors(const NamedTensors& tensors);
NamedTensors from_safetensors(std::string_view bytes, std::string_view origin = "safetensors");

}  // namespace ingot
