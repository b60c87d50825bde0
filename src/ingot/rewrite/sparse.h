#pragma once

#include "ingot/rewrite/rules.h"

namespace ingot {

/// The rules that keep an embedding's gradient a list of rows. Their tag is "sparse".
std::span<const Rewrite> sparse_rewrites();

}  // namespace ingot
