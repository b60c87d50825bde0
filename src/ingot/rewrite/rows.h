#pragma once

#include "ingot/rewrite/rules.h"

namespace ingot {

/// The rules that keep an embedding's gradient a list of rows. Their tag is "rows".
std::span<const Rewrite> row_rewrites();

}  // namespace ingot
