#pragma once

#include "ingot/gpu/cuda/api.h"

struct cudnnContext;

namespace ingot::gpu::cuda {

/// cuDNN's convolutions on one stream. The toolkit does not include it, so it is loaded on first
/// use, and may be absent. The caller makes the device's context current, and takes turns.
class Cudnn {
 public:
  explicit Cudnn(CUstream stream) : stream_(stream) {}

  std::optional<ConvolutionPlan> plan(ConvolutionProblem problem);

 private:
  CUstream stream_;
  cudnnContext* handle_ = nullptr;
};

}  // namespace ingot::gpu::cuda
