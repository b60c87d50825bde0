#include "ingot/onnx/operators/table.h"

namespace ingot::onnx {

Operators network_operators() { return {}; }

}  // namespace ingot::onnx
