#pragma once

// Which kernel runs which step. A step must outlive its kernel.

#include "ingot/gpu/runtime/task.h"

namespace ingot::gpu {

/// Whether the device can run the step itself.
bool has_kernel(const Step& step, const Capabilities& device);
/// Whether the generator has one, whatever the device.
bool has_kernel(Op op);

/// The kernel for any step: its own, or the CPU's by way of the host.
Kernel load_kernel(const Step& step, const Loader& loader);

/// Whether this is a normalization over positions, which `normalize_kernel` does not serve. Its
/// composed form is long reductions, which fill the card, and maps that fuse with what follows.
bool normalizes_by_parts(const Node& node);

// Each in the file of its name, or of its family.
Kernel map_kernel(const Step& step, const Loader& loader);
Kernel reduce_kernel(const Step& step, const Loader& loader);
Kernel argmax_kernel(const Step& step, const Loader& loader);
Kernel softmax_kernel(const Step& step, const Loader& loader);
Kernel matmul_kernel(const Step& step, const Loader& loader);
Kernel convolution_kernel(const Step& step, const Loader& loader);
Kernel picked_kernel(const Step& step, const Loader& loader);
Kernel pool_kernel(const Step& step, const Loader& loader);
Kernel normalize_kernel(const Step& step, const Loader& loader);
Kernel attention_kernel(const Step& step, const Loader& loader);
Kernel ctc_kernel(const Step& step, const Loader& loader);
Kernel iota_kernel(const Step& step, const Loader& loader);
Kernel gather_kernel(const Step& step, const Loader& loader);
Kernel scatter_kernel(const Step& step, const Loader& loader);
Kernel merge_rows_kernel(const Step& step, const Loader& loader);
Kernel update_rows_kernel(const Step& step, const Loader& loader);
Kernel argsort_kernel(const Step& step, const Loader& loader);
Kernel searchsorted_kernel(const Step& step, const Loader& loader);
Kernel cumulate_kernel(const Step& step, const Loader& loader);
Kernel linalg_kernel(const Step& step, const Loader& loader);
Kernel check_kernel(const Step& step, const Loader& loader);
Kernel random_kernel(const Step& step, const Loader& loader);
Kernel scan_kernel(const Step& step, const Loader& loader);
Kernel cond_kernel(const Step& step, const Loader& loader);
Kernel raw_kernel(const Step& step, const Loader& loader);
Kernel collective_kernel(const Step& step, const Loader& loader);
Kernel host_kernel(const Step& step, const Loader& loader);

}  // namespace ingot::gpu
