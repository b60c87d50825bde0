#include "ingot/graph/primitive.h"

namespace ingot {

std::span<const Primitive> pooling_primitives() { return {}; }

}  // namespace ingot
