#include "ingot/graph/primitive.h"

namespace ingot {

std::span<const Primitive> linalg_primitives() { return {}; }

}  // namespace ingot
