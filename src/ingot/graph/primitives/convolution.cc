#include "ingot/graph/primitive.h"

namespace ingot {

std::span<const Primitive> convolution_primitives() { return {}; }

}  // namespace ingot
