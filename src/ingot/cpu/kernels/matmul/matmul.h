#pragma once

// Products by a matrix that is packed once and used many times.

#include "ingot/cpu/runtime/kernel.h"

namespace ingot::cpu {

/// Copies the right operand of a matmul step, which must be one matrix, into `bytes` of panels.
/// Every worker takes a share.
struct Packing {
  std::function<void(const Context&, std::byte* panels)> run;
  std::int64_t bytes;
};

Packing packing(const Step& step, const Machine& machine, const Sizes& sizes);

/// The step's kernel, reading its right operand from the panels that entry `panels` of the buffer
/// table points at. While that entry is null, the product is taken to be zero.
Kernel packed_matmul_kernel(const Step& step, const Machine& machine, int panels);

}  // namespace ingot::cpu
