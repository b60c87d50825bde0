#include "ingot/graph/primitive.h"

namespace ingot {

std::span<const Primitive> ordering_primitives() { return {}; }

}  // namespace ingot
