#include "ingot/graph/layers/convolution.h"

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/nn/support/spatial.h"
#include "ingot/onnx/operators/layers.h"
#include "ingot/ops/subscript.h"

namespace ingot::onnx {
namespace {

/// What Conv and ConvTranspose start from.
struct Filtering {
  explicit Filtering(const Call& call)
      : x(channels_last(widened(call[0]))),
        w(widened_input(call, 1, x.rank())),
        axes(slidings_of(call, evaluate(sizes_from(w, 2), {}))) {
    call.ignore("kernel_shape");
    const std::int64_t groups = call.integer("group", 1);
    if (groups < 1) fail("expected one or more groups, got {}.", groups);
    geometry = {x.dim(0), {}, groups, w.dim(1), w.dim(0) / groups};
  }

  Tensor x;
  Tensor w;
  std::vector<Sliding> axes;
  prim::Convolution geometry;
};

Tensor biased_output(const Call& call, const Tensor& y) {
  return channels_first(astype(call.has(2) ? y + widened_input(call, 2, 1) : y, call[0].dtype()));
}

Outputs conv(const Call& call) {
  auto [x, w, axes, geometry] = Filtering(call);
  for (int i = 0; i < std::ssize(axes); ++i) {
    const Dim outputs = axes[i].fit(x.dim(1 + i));
    geometry.axes.push_back({x.dim(1 + i), outputs, axes[i].window, axes[i].before});
  }
  return biased_output(call, prim::convolution(x, w, geometry));
}

Outputs conv_transpose(const Call& call) {
  auto [x, w, axes, geometry] = Filtering(call);
  const Integers extra = counts_in(call, "output_padding", axes.size(), 0);
  const Integers wanted = counts_in(call, "output_shape", axes.size(), 0);
  for (int i = 0; i < std::ssize(axes); ++i) {
    Sliding& axis = axes[i];
    const Dim& length = x.dim(1 + i);
    const Dim whole = (length - 1) * axis.window.step + axis.window.span() + extra[i];
    Dim outputs = whole - axis.before - axis.after;
    if (call.has("output_shape") || axis.padding >= Sliding::same_upper) {
      outputs = call.has("output_shape") ? wanted[i] : length * axis.window.step;
      axis.share(max(whole - outputs, 0));
    }
    geometry.axes.push_back({outputs, length, axis.window, axis.before});
  }
  return biased_output(call, prim::convolution_input(x, w, geometry));
}

/// Adds each block to its place in a padded image, and cuts the padding off.
Outputs col2im(const Call& call) {
  const Tensor columns = widened_input(call, 0, 3);
  const Shape image = call.sizes_in(1);
  std::vector<Sliding> axes = slidings_of(call, call.integers_in(2));
  const int rank = static_cast<int>(axes.size());
  if (std::ssize(image) != rank) fail("expected an image of {} axes, got {}.", rank, image);

  Shape taps;
  Shape blocks;
  Shape padded = {columns.dim(0), 0};
  Subscripts places = {ellipsis};
  for (int i = 0; i < rank; ++i) {
    const auto [size, step, dilation] = axes[i].window;
    taps.emplace_back(size);
    blocks.push_back(axes[i].fit(image[i]));
    padded.push_back(axes[i].before + image[i] + axes[i].after);
    places.emplace_back(nn::along_axis(prim::iota(size) * dilation, i, 2 * rank) +
                        nn::along_axis(prim::iota(blocks[i]) * step, rank + i, 2 * rank));
  }
  padded[1] = columns.dim(1) / product(taps);
  Shape split = {padded[0], padded[1]};
  split.insert(split.end(), taps.begin(), taps.end());
  split.insert(split.end(), blocks.begin(), blocks.end());
  Tensor y = add_at(zeros(padded, columns.dtype()), places, reshape(columns, split));
  for (int i = 0; i < rank; ++i) y = prim::slice(y, 2 + i, axes[i].before, image[i]);
  return astype(y, call[0].dtype());
}

}  // namespace

Operators convolution_operators() {
  return {{"Conv", conv}, {"ConvTranspose", conv_transpose}, {"Col2Im", col2im}};
}

}  // namespace ingot::onnx
