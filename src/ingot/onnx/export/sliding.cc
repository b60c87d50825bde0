#include "ingot/onnx/export/sliding.h"

#include <algorithm>
#include <cmath>

#include "ingot/graph/layers/convolution.h"
#include "ingot/graph/layers/pooling.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/onnx/export/sizes.h"

namespace ingot::onnx::exporting {
namespace {

using SlidingAxis = prim::Convolution::Axis;
using SlidingAxes = std::vector<SlidingAxis>;

/// How far the last window reaches past the input.
Dim overhang(const SlidingAxis& axis) {
  return (axis.output - 1) * axis.window.step + axis.window.span() - axis.before - axis.input;
}

/// Whether ONNX, with so much padding after the input, has as many windows as the axis. `Dim`
/// proves that only if they are spelled alike, so this tries each spelling that the layers use.
bool gives_count(const SlidingAxis& axis, std::int64_t after) {
  const std::int64_t step = axis.window.step;
  const Dim slack = axis.before + after - axis.window.span();
  const Dim spare = axis.input + slack;
  if (spare.is_constant()) return spare.value() >= 0 && axis.output == spare / step + 1;
  // The last is for a window that overhangs the input, which here would have to be empty.
  return axis.output == (spare + step) / step || axis.output == spare / step + 1 ||
         (slack.value() >= -1 && axis.output == max(spare, 0) / step + 1);
}

/// Padding after the input that suits every call, if there is any below `limit`.
std::optional<std::int64_t> fixed_after(const SlidingAxis& axis, std::int64_t limit) {
  if (!axis.before.is_constant() || axis.before.value() >= limit) return {};
  const std::int64_t before = axis.before.value();
  const Dim reach = overhang(axis);
  const std::int64_t needed = reach.is_constant() ? std::max<std::int64_t>(reach.value(), 0) : 0;
  // Even margins; the least; those of "same" and "causal"; and those of a pool that rounds up.
  for (const std::int64_t after :
       {before, needed, axis.window.span() - 1 - before, before + axis.window.step - 1}) {
    if (after >= 0 && after < limit && gives_count(axis, after)) return after;
  }
  return {};
}

format::Attributes window_attributes(const SlidingAxes& axes) {
  Ints sizes;
  Ints strides;
  Ints dilations;
  for (const SlidingAxis& axis : axes) {
    sizes.push_back(axis.window.size);
    strides.push_back(axis.window.step);
    dilations.push_back(axis.window.dilation);
  }
  format::Attributes attributes = {{"kernel_shape", sizes}, {"strides", strides}};
  if (std::ranges::max(dilations) > 1) attributes["dilations"] = dilations;
  return attributes;
}

/// The margins along the spatial axes: as an operator's own where they can be, and otherwise by a
/// Pad beside it, which may also cut.
class Margins {
 public:
  explicit Margins(std::size_t axes) : axes_(axes), own_(2 * axes), apart_(2 * (axes + 2), 0) {}

  void set_own(std::size_t axis, std::int64_t before, std::int64_t after) {
    own_[axis] = before;
    own_[axes_ + axis] = after;
  }
  void set_apart(std::size_t axis, const Dim& before, const Dim& after) {
    apart_[2 + axis] = before;
    apart_[axes_ + 4 + axis] = after;
  }

  const Ints& own() const { return own_; }
  std::string padded(Builder& out, const std::string& x, double filler) const {
    if (apart_ == Shape(apart_.size(), 0)) return x;
    return out.node("Pad", {x, size_vector(out, apart_), out.scalar(filler, float32)});
  }

 private:
  std::size_t axes_;
  Ints own_;
  Shape apart_;
};

/// ONNX Runtime takes only padding that is less than a pool's size.
Margins margins_of(const SlidingAxes& axes, bool is_pool) {
  Margins margins(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const SlidingAxis& axis = axes[i];
    const auto after = fixed_after(axis, is_pool ? axis.window.size : INT32_MAX);
    after ? margins.set_own(i, axis.before.value(), *after)
          : margins.set_apart(i, axis.before, overhang(axis));
  }
  return margins;
}

std::string convolution_node(const Translation& t, const Node& node, const std::string& x,
                             const Margins& margins, const std::string& bias) {
  const prim::Convolution geometry = prim::convolution_of(node);
  format::Attributes attributes = window_attributes(geometry.axes);
  attributes["group"] = geometry.groups;
  attributes["pads"] = margins.own();
  Names operands = {x, dense(t.out, t[node.operands[1]])};
  if (!bias.empty()) operands.push_back(bias);
  return t.out.node(node.op == Op::convolution ? "Conv" : "ConvTranspose", operands, attributes);
}

SlidingAxes pool_axes(const Node& node) {
  const Tensor& x = node.operands[0];
  const auto windows = prim::pool_windows(node.attributes);
  SlidingAxes axes;
  for (int axis = 1; axis + 1 < x.rank(); ++axis) {
    const auto [size, step, dilation, before] = windows[4 - x.rank() + axis];
    axes.push_back({x.dim(axis), node.results[0].shape[axis], {size, step, dilation}, before});
  }
  return axes;
}

}  // namespace

Ints channels_first(int rank) {
  Ints order = plain_order(rank);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

View convolve(const Translation& t, const Node& node, const std::string& bias) {
  const Ints order = channels_first(node.operands[0].rank());
  const Margins margins = margins_of(prim::convolution_of(node).axes, /*is_pool=*/false);
  const std::string x = margins.padded(t.out, filled(t.out, t[node.operands[0]], order), 0);
  return View::of(convolution_node(t, node, x, margins, bias), node.results[0].shape, order);
}

View convolve_transposed(const Translation& t, const Node& node) {
  const Ints order = channels_first(node.operands[0].rank());
  const SlidingAxes axes = prim::convolution_of(node).axes;
  Margins margins(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Dim& before = axes[i].before;
    const Dim after = overhang(axes[i]);
    const bool own = before.is_constant() && after.is_constant() && after.value() >= 0;
    own ? margins.set_own(i, before.value(), after.value()) : margins.set_apart(i, -before, -after);
  }
  const std::string x = filled(t.out, t[node.operands[0]], order);
  const std::string y = margins.padded(t.out, convolution_node(t, node, x, margins, {}), 0);
  return View::of(y, node.results[0].shape, order);
}

View pool(const Translation& t, const Node& node) {
  const Ints order = channels_first(node.operands[0].rank());
  const bool adds = prim::combiner(node.attributes) == Op::add;
  const SlidingAxes axes = pool_axes(node);
  const Margins margins = margins_of(axes, /*is_pool=*/true);
  format::Attributes attributes = window_attributes(axes);
  attributes["pads"] = margins.own();
  if (adds) attributes["count_include_pad"] = 1;
  const std::string x =
      margins.padded(t.out, filled(t.out, t[node.operands[0]], order), adds ? 0 : -HUGE_VAL);
  return View::of(t.out.node(adds ? "AveragePool" : "MaxPool", {x}, attributes),
                  node.results[0].shape, order);
}

std::int64_t taps_of(const Node& pool) {
  const auto [a, b, c] = prim::pool_windows(pool.attributes);
  return a.size * b.size * c.size;
}

}  // namespace ingot::onnx::exporting
