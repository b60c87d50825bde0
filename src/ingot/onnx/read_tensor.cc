#include "ingot/onnx/read_tensor.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cstring>

#include "ingot/base/format.h"
#include "ingot/base/text.h"
#include "ingot/graph/leaves.h"
#include "ingot/onnx/limits.h"

namespace ingot::onnx::format {
namespace {

namespace fs = std::filesystem;
using ::onnx::TensorProto;

/// Tied weights may share their bytes, but a small file must not fill the memory that way.
constexpr std::size_t kMostUsesOfData = 4;

Shape stated_shape(const TensorProto& proto) {
  if (proto.dims_size() > kMostAxes)
    fail("it has {} axes, and the limit is {}.", proto.dims_size(), kMostAxes);
  Shape shape(proto.dims().begin(), proto.dims().end());
  double count = 1;
  for (const std::int64_t size : proto.dims()) {
    if (size < 0) fail("its shape {} has a negative size.", shape);
    count *= static_cast<double>(std::max<std::int64_t>(size, 1));
  }
  if (count > kMostElements)
    fail("its shape {} is past the limit of {} elements.", shape, kMostElements);
  return shape;
}

/// The low `width` bytes of each number. ONNX lists all narrow types, float16 too, as int32.
template <class Numbers>
std::string packed(const Numbers& numbers, std::size_t width) {
  std::string bytes(numbers.size() * width, '\0');
  for (int i = 0; i < numbers.size(); ++i) std::memcpy(&bytes[i * width], &numbers[i], width);
  return bytes;
}

std::string listed_bytes(const TensorProto& proto, DType dtype) {
  const std::size_t width = size_of(dtype);
  if (dtype == float32) return packed(proto.float_data(), width);
  if (dtype == float64) return packed(proto.double_data(), width);
  if (dtype == int64) return packed(proto.int64_data(), width);
  return packed(proto.int32_data(), width);
}

std::size_t byte_count(std::string_view key, const std::string& text) {
  const auto count = number_from<std::size_t>(text);
  if (!count)
    fail("the {} of its external data, '{}', is not a count of bytes.", key, printable(text));
  return *count;
}

bool lies_in(const fs::path& folder, const fs::path& file) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

Tensor TensorReader::read(const TensorProto& proto, DType dtype) {
  const Shape shape = stated_shape(proto);
  const std::size_t count = product(shape).value() * size_of(dtype);
  const std::string listed = listed_bytes(proto, dtype);
  std::string_view bytes = proto.has_raw_data() ? proto.raw_data() : listed;
  if (proto.data_location() == TensorProto::EXTERNAL) bytes = external_bytes(proto, count);
  if (bytes.size() != count)
    fail("{}{} takes {} bytes, but the file has {}.", dtype, shape, count, bytes.size());
  if (dtype == bool_ && bytes.find_first_not_of(std::string_view("\0\1", 2)) != std::string::npos)
    fail("it holds a boolean that is neither 0 nor 1.");
  return from_bytes(std::as_bytes(std::span(bytes)), shape, dtype);
}

std::string_view TensorReader::external_bytes(const TensorProto& proto, std::size_t count) {
  std::string location;
  std::size_t offset = 0;
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = byte_count("offset", entry.value());
    if (entry.key() == "length") count = byte_count("length", entry.value());
  }
  DataFile& file = open(location);
  const std::size_t size = file.bytes.all.size();
  if (offset > size || count > size - offset) {
    fail("its {} bytes should start at {} in '{}', which has only {}.", count, offset,
         printable(location), size);
  }
  file.taken += count;
  if (file.taken > kMostUsesOfData * size)
    fail("the model uses the bytes of '{}' over {} times.", printable(location), kMostUsesOfData);
  return file.bytes.all.substr(offset, count);
}

TensorReader::DataFile& TensorReader::open(const std::string& location) {
  if (model_.empty()) {
    throw Error(fmt::format("its data is in another file, '{}'.", printable(location)),
                "Load the model by its path.");
  }
  const auto outside = [&] {
    fail("its external data, '{}', lies outside the model's folder.", printable(location));
  };
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty()) fail("its external data has no location.");
  if (relative.is_absolute() || *relative.begin() == "..") outside();

  const fs::path folder = fs::absolute(model_).parent_path();
  std::error_code error;
  const fs::path path = fs::canonical(folder / relative, error);
  if (error)
    fail("its external data, '{}', is not there: {}.", printable(location), error.message());
  // A download cache keeps both the model and its data as links into one other folder.
  if (!lies_in(fs::canonical(folder), path) && !lies_in(fs::canonical(model_).parent_path(), path))
    outside();
  if (!files_.contains(path)) files_[path] = {map_file(path)};
  return files_[path];
}

}  // namespace ingot::onnx::format
