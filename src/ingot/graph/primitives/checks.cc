#include "ingot/graph/primitive.h"

namespace ingot {

std::span<const Primitive> check_primitives() { return {}; }

}  // namespace ingot
