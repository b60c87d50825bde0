#include "ingot/graph/primitive.h"

namespace ingot {

std::span<const Primitive> special_primitives() { return {}; }

}  // namespace ingot
