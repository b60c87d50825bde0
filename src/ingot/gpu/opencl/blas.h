#pragma once

#include "ingot/gpu/opencl/api.h"

namespace ingot::gpu::opencl {

/// Puts the product in the queue, through CLBlast.
void multiply_on(cl_device_id device, cl_command_queue queue, const Gemm& gemm);

}  // namespace ingot::gpu::opencl
