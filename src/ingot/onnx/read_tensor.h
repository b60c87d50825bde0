#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "ingot/base/os/file_bytes.h"
#include "ingot/graph/tensor.h"

namespace onnx {
class TensorProto;
}  // namespace onnx

namespace ingot::onnx::format {

/// Reads the tensors of one model, wherever it keeps their elements.
class TensorReader {
 public:
  /// The model's own path, beside which its external data lies; empty if it has none.
  explicit TensorReader(std::filesystem::path model) : model_(std::move(model)) {}

  /// A copy, of as many elements as the file really holds.
  Tensor read(const ::onnx::TensorProto& proto, DType dtype);

 private:
  struct DataFile {
    FileBytes bytes;
    std::size_t taken = 0;
  };

  std::string_view external_bytes(const ::onnx::TensorProto& proto, std::size_t count);
  DataFile& open(const std::string& location);

  std::filesystem::path model_;
  std::map<std::filesystem::path, DataFile> files_;
};

}  // namespace ingot::onnx::format
