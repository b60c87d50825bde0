// The types that a file declares for its inputs and outputs.

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/onnx/format.h"

namespace ingot::onnx::format {

std::string declared_type(const Value& value) {
  const auto text = [](const Extent& extent) -> std::string {
    if (const auto* size = std::get_if<std::int64_t>(&extent)) return std::to_string(*size);
    const auto* name = std::get_if<std::string>(&extent);
    return name != nullptr ? printable(*name) : "?";
  };
  return fmt::format("{}[{}]", value.dtype ? to_string(*value.dtype) : "?",
                     value.shape ? join(*value.shape, ", ", text) : "...");
}

bool fits(const Tensor& x, const Value& value) {
  const auto allows = [](const Extent& extent, const Dim& size) {
    const auto* fixed = std::get_if<std::int64_t>(&extent);
    return fixed == nullptr || !size.is_constant() || size == *fixed;
  };
  return x.dtype() == value.dtype &&
         (!value.shape || std::ranges::equal(*value.shape, x.shape(), allows));
}

}  // namespace ingot::onnx::format
