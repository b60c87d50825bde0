#pragma once

// Which kernel runs which step on the CPU. The table itself is in kernel_table.cc.

#include "ingot/cpu/runtime/kernel.h"

namespace ingot::cpu {

struct KernelRow {
  Op op;
  Kernel (*load)(const Step&, const Loader&) = nullptr;
  KernelTraits traits;
};

/// For an op that is not in the table, a row with no `load`.
KernelRow kernel_row(Op op);

/// A step must outlive its kernel.
Kernel load_kernel(const Step& step, const Loader& loader);
std::vector<Kernel> load_kernels(const Plan& plan, const Machine& machine);

}  // namespace ingot::cpu
