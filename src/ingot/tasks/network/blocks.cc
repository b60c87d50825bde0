// Layers that hold other layers.

#include <algorithm>
#include <set>

#include "ingot/base/format.h"
#include "ingot/base/memory.h"
#include "ingot/graph/elementwise.h"
#include "ingot/nn/convolution.h"
#include "ingot/nn/layers.h"
#include "ingot/ops/manipulation.h"
#include "ingot/tasks/network/kinds.h"
#include "ingot/tasks/network/network.h"

namespace ingot::tasks {
namespace {

/// Stands for every named size where two shapes are compared. Any usual stride divides it.
constexpr std::int64_t kTrialSize = 720'720;

std::vector<std::int64_t> trial_shape(const Tensor& x) {
  std::set<std::string> names;
  for (const Dim& size : x.shape()) size.collect_names(names);
  Sizes sizes;
  for (const std::string& name : names) sizes[name] = kTrialSize;
  return evaluate(x.shape(), sizes);
}

/// Throws unless the two differ at most in their channels, and with `channels` not in those.
void check_alike(const Tensor& a, const Tensor& b, bool channels) {
  std::vector<std::int64_t> first = trial_shape(a);
  const std::vector<std::int64_t> second = trial_shape(b);
  if (!channels) first.back() = second.back();
  if (first != second) fail("its paths end in {} and {}.", a.shape(), b.shape());
}

/// `x` in the shape of `y`, if it is not yet: every so many positions, through a linear layer.
Tensor projected(const nn::Scope& scope, const Tensor& x, const Tensor& y) {
  const std::vector<std::int64_t> from = trial_shape(x);
  const std::vector<std::int64_t> to = trial_shape(y);
  if (from == to || from.size() != to.size()) return x;
  check_weight_count({from.back(), to.back()});
  std::vector<std::int64_t> strides;
  for (std::size_t axis = 1; axis + 1 < from.size(); ++axis)
    strides.push_back(ceil_div(from[axis], std::max<std::int64_t>(to[axis], 1)));
  if (strides.empty() || std::ranges::max(strides) == 1) return nn::linear(scope, x, to.back());
  if (strides.size() > 3) return x;
  constexpr decltype(&nn::conv1d) kByAxes[] = {nn::conv1d, nn::conv2d, nn::conv3d};
  return kByAxes[strides.size() - 1](scope, x, to.back(), 1, {.stride = strides});
}

Layers required_layers(Section& settings) {
  settings.require("layers");
  return Layers(settings.tables("layers"));
}

Layer read_residual(Section& settings) {
  const Layers path = required_layers(settings);
  const Layers shortcut(settings.tables("shortcut"));
  const auto apply = [=](const nn::Scope& scope, const Padded& x, const Demands& demands) {
    const Padded y = path(scope, x, demands);
    const Tensor skipped = shortcut.empty() ? projected(scope / kShortcutScope, x.values, y.values)
                                            : shortcut(scope / kShortcutScope, x, demands).values;
    check_alike(y.values, skipped, true);
    return Padded{y.values + skipped, y.lengths};
  };
  return {apply, Outline(path.outline()) += shortcut.outline()};
}

Layer read_branches(Section& settings) {
  settings.require("branches");
  Layer layer;
  std::vector<Layers> branches;
  for (std::vector<Section>& list : settings.lists_of_tables("branches")) {
    const Layers& branch = branches.emplace_back(std::move(list));
    layer.within += branch.outline();
    if (branch.empty()) ++layer.within.count;
  }
  const bool add = settings.choice("join", {"concat", "add"}) == "add";
  layer.apply = [=](const nn::Scope& scope, const Padded& x, const Demands& demands) {
    Padded y = branches[0](scope / "0", x, demands);
    Tensors ends = {y.values};
    for (std::size_t i = 1; i < branches.size(); ++i) {
      ends.push_back(branches[i](scope / std::to_string(i), x, demands).values);
      check_alike(ends[0], ends[i], add);
      if (add) y.values = y.values + ends[i];
    }
    if (!add) y.values = concat(ends, -1);
    return y;
  };
  return layer;
}

Layer read_repeat(Section& settings) {
  const std::int64_t times = required_count(settings, "times");
  const Layers body = required_layers(settings);
  const auto apply = [=](const nn::Scope& scope, Padded x, const Demands& demands) {
    for (std::int64_t i = 0; i < times; ++i) x = body(scope / std::to_string(i), x, demands);
    return x;
  };
  Outline within = body.outline();
  within.count = times * std::max<std::int64_t>(within.count, 1);
  return {apply, within};
}

constexpr LayerKind kBlockLayers[] = {
    {"residual", read_residual}, {"branches", read_branches}, {"repeat", read_repeat}};

}  // namespace

std::span<const LayerKind> block_layers() { return kBlockLayers; }

}  // namespace ingot::tasks
