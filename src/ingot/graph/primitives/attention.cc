#include "ingot/graph/primitive.h"

namespace ingot {

std::span<const Primitive> attention_primitives() { return {}; }

}  // namespace ingot
