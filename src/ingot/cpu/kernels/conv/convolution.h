#pragma once

#include "ingot/cpu/kernels/matmul/kept_panels.h"

namespace ingot::cpu {

/// For convolution and convolution_input, with an epilogue or without. With no `keeper`, it
/// packs the weights in every call.
Kernel convolution_kernel(const Step& step, const Machine& machine,
                          const std::shared_ptr<PanelKeeper>& keeper = nullptr);
Task convolution_filter_task(const Step& step, const Machine& machine, const Sizes& sizes);

}  // namespace ingot::cpu
