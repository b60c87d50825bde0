#include "ingot/graph/primitive.h"

namespace ingot {

std::span<const Primitive> custom_primitives() { return {}; }

}  // namespace ingot
