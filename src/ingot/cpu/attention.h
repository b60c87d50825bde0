#pragma once

#include "ingot/cpu/kernel.h"

namespace ingot::cpu {

/// For attention and its pullback. The queries, keys and values may have any strides.
Task attention_task(const Step& step, const Machine& machine, const Sizes& sizes);

}  // namespace ingot::cpu
