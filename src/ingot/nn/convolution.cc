#include "ingot/nn/convolution.h"

#include <cmath>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/movement.h"
#include "ingot/graph/node.h"
#include "ingot/graph/windows.h"
#include "ingot/nn/lengths.h"
#include "ingot/ops/math.h"
#include "ingot/ops/pad.h"
#include "ingot/ops/products.h"
#include "ingot/ops/reading.h"

namespace ingot::nn {
namespace {

bool keeps_length(const Padding& padding) {
  return padding.rule == Padding::same || padding.rule == Padding::same_lower;
}

prim::Window checked_window(std::string_view function, std::int64_t width,
                            const Conv1dOptions& options) {
  if (width < 1 || options.stride < 1 || options.dilation < 1) {
    fail("{}: expected a width, stride and dilation of 1 or more, got {}, {} and {}.", function,
         width, options.stride, options.dilation);
  }
  if (options.padding.before < 0 || options.padding.after < 0) {
    fail("{}: expected padding of 0 or more, got {} and {}.", function, options.padding.before,
         options.padding.after);
  }
  return {width, options.stride, options.dilation};
}

Margins margins_for(const Dim& time, const prim::Window& window, const Padding& padding) {
  if (padding.rule == Padding::causal) return {window.span() - 1, 0};
  if (!keeps_length(padding)) return {padding.before, padding.after};
  const Dim last_start = (time - 1) / window.step * window.step;
  const Dim total = max(last_start + window.span() - time, 0);
  const Dim before = (padding.rule == Padding::same ? total : total + 1) / 2;
  return {before, total - before};
}

Tensor masked(std::string_view function, const Tensor& x, const Conv1dOptions& options) {
  if (!options.lengths.defined()) return x;
  if (keeps_length(options.padding) && options.stride > 1) {
    throw Error(fmt::format("{}: with a stride of {}, 'same' padding would place each example's "
                            "windows by the length of the whole batch.",
                            function, options.stride),
                "Give the padding as a number.");
  }
  return where(within_lengths(x, checked_lengths(function, x, options.lengths)), x, 0);
}

/// Channels come last, so each window is one run of memory, which the product reads where it lies.
Tensor convolve_as(std::string_view function, const Tensor& x, const Tensor& weight,
                   const prim::Window& window, const Conv1dOptions& options) {
  Margins margins = margins_for(x.dim(1), window, options.padding);
  const Dim spare = margins.before + x.dim(1) + margins.after - window.span();
  margins.after = margins.after + max(-spare, 0);
  const Dim count = max(spare, 0) / window.step + 1;
  const Dim depth = window.size * x.dim(2);
  const Tensor padded = pad(masked(function, x, options), {{0, 0}, margins, {0, 0}});
  const Tensor rows = reshape(prim::windows(padded, 1, count, window), {x.dim(0), count, depth});
  return matmul(rows, matrix_transpose(reshape(matrix_transpose(weight), {weight.dim(0), depth})));
}

}  // namespace

Tensor convolve(const Operand& x, const Operand& weight, const Conv1dOptions& options) {
  check_sequences("convolve", x);
  if (weight.rank() != 3 || differ(weight.dim(1), x.dim(2)) || !weight.dim(2).is_constant()) {
    fail("convolve: sequences of {} need a weight of [filters, {}, a fixed width], got {}.",
         x.shape(), x.dim(2), weight.shape());
  }
  return convolve_as("convolve", x, weight,
                     checked_window("convolve", weight.dim(2).value(), options), options);
}

Tensor conv1d(const Scope& scope, const Operand& x, std::int64_t filters, std::int64_t width,
              const Conv1dOptions& options) {
  check_sequences("conv1d", x);
  const prim::Window window = checked_window("conv1d", width, options);
  if (filters < 1) fail("conv1d: expected at least one filter, got {}.", filters);
  if (!x.dim(2).is_constant())
    fail("conv1d: expected a fixed number of channels, in the last axis, got {}.", x.shape());
  const double bound = 1 / std::sqrt(static_cast<double>(max(x.dim(2) * width, 1).value()));
  const auto parameter = [&](std::string_view name, const Shape& shape, const Initializer& given) {
    return scope.parameter(name, shape, given ? given : init::uniform(-bound, bound), x.dtype());
  };
  const Tensor weight = parameter("weight", {filters, x.dim(2), width}, options.weight_init);
  const Tensor y = convolve_as("conv1d", x, weight, window, options);
  return options.bias ? y + parameter("bias", {filters}, options.bias_init) : y;
}

Tensor conv1d_lengths(const Operand& lengths, std::int64_t width, const Conv1dOptions& options) {
  const prim::Window window = checked_window("conv1d_lengths", width, options);
  if (!is_integer(lengths.dtype()))
    fail("conv1d_lengths: expected integers, got {}.", lengths.dtype());
  const Padding& padding = options.padding;
  const std::int64_t zeros =
      padding.rule == Padding::counted ? padding.before + padding.after : window.span() - 1;
  const Tensor steps = astype(lengths, int64);
  const Tensor spare = maximum(steps + (zeros - window.span()), 0);
  return where(steps > 0, floor_divide(spare, window.step) + 1, steps);
}

}  // namespace ingot::nn
