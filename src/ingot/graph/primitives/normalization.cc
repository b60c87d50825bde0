#include "ingot/graph/primitive.h"

namespace ingot {

std::span<const Primitive> normalization_primitives() { return {}; }

}  // namespace ingot
