#include "ingot/nn/text.h"

#include <algorithm>
#include <limits>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"
#include "ingot/nn/convolution.h"
#include "ingot/nn/lengths.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/pad.h"
#include "ingot/rewrite/picks.h"

namespace ingot::nn {
namespace {

/// `x`, extended with zeros to `steps`. The size is spelled so that no convolution of up to that
/// width can find it too short, and make a copy of its own.
Tensor at_least(const Tensor& x, std::int64_t steps) {
  const Tensor padded = pad(x, {{0, 0}, {0, max(steps - x.dim(1), 0)}, {0, 0}});
  return reshape(padded, {x.dim(0), max(x.dim(1) - steps, 0) + steps, x.dim(2)});
}

}  // namespace

Tensor max_over_time(const Operand& x, const Tensor& lengths) {
  check_sequences("max_over_time", x);
  if (!lengths.defined()) {
    if ((x.dim(1) - 1).never_negative()) return pick_largest(x);
    return where(size_value(x.dim(1)) > 0, pick_largest(x), 0);
  }
  const Tensor steps = checked_lengths("max_over_time", x, lengths);
  const Tensor scores =
      where(within_lengths(x, steps), x, -std::numeric_limits<double>::infinity());
  return where(expand_dims(steps, 1) > 0, pick_largest(scores), 0);
}

Tensor mean_over_time(const Operand& x, const Tensor& lengths) {
  check_sequences("mean_over_time", x);
  const Tensor values = astype(x, working_type(x.dtype()));
  if (!lengths.defined()) return astype(sum(values, 1) / max(x.dim(1), 1), x.dtype());
  const Tensor steps = checked_lengths("mean_over_time", x, lengths);
  const Tensor divisor = astype(maximum(expand_dims(steps, 1), 1), values.dtype());
  return astype(sum(where(within_lengths(x, steps), values, 0), 1) / divisor, x.dtype());
}

Tensor text_cnn(const Scope& scope, const Operand& x, const Tensor& lengths,
                const TextCnnOptions& options) {
  check_sequences("text_cnn", x);
  if (options.widths.empty()) fail("text_cnn: expected at least one width.");
  const Tensor steps = lengths.defined() ? checked_lengths("text_cnn", x, lengths)
                                         : broadcast_to(size_value(x.dim(1)), {x.dim(0)});
  Tensor texts = x;
  if (lengths.defined()) texts = where(within_lengths(x, steps), x, 0);
  texts = at_least(texts, std::ranges::max(options.widths));
  Tensors branches;
  for (const std::int64_t width : options.widths) {
    const Tensor y = conv1d(scope / std::to_string(branches.size()), texts, options.filters, width);
    branches.push_back(max_over_time(y, conv_lengths(steps, width)));
  }
  // ReLU keeps the order, so it can wait until the maximum has left it less to do.
  return relu(concat(branches, 1));
}

}  // namespace ingot::nn
