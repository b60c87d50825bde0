#include "ingot/nn/residual.h"

#include "ingot/graph/elementwise.h"
#include "ingot/nn/convolution.h"
#include "ingot/nn/normalization.h"

namespace ingot::nn {

Tensor residual_block(const Scope& scope, const Operand& x, std::int64_t filters,
                      const ResidualOptions& options) {
  const auto convolved = [&](const Scope& own, const Tensor& y, int size, std::int64_t stride) {
    return conv2d(own, y, filters, size, {.stride = stride, .padding = size / 2, .bias = false});
  };
  const auto activated = [&](const Tensor& y) {
    return options.activation ? options.activation(y) : relu(y);
  };
  const Tensor first = batch_norm(scope / "bn1", convolved(scope / "conv1", x, 3, options.stride));
  const Tensor second =
      batch_norm(scope / "bn2", convolved(scope / "conv2", activated(first), 3, 1));
  if (options.stride == 1 && x.dim(3) == filters) return activated(second + x);
  const Scope shortcut = scope / "downsample";
  return activated(second +
                   batch_norm(shortcut / "1", convolved(shortcut / "0", x, 1, options.stride)));
}

}  // namespace ingot::nn
