#include "ingot/tasks/network/kinds.h"

#include "ingot/base/format.h"
#include "ingot/graph/leaves.h"
#include "ingot/ops/manipulation.h"

namespace ingot::tasks {
namespace {

constexpr double kMostWeights = 0x1p31;

/// The axes after the second, as one.
Tensor merge_features(const Tensor& x) {
  return reshape(x, {x.dim(0), x.dim(1), product({x.shape().begin() + 2, x.shape().end()})});
}

}  // namespace

std::int64_t required_count(Section& settings, std::string_view key) {
  settings.require(key);
  return settings.count(key).value_or(1);
}

void check_weight_count(const Shape& factors) {
  double count = 1;
  for (const Dim& factor : factors) count *= static_cast<double>(factor.value());
  if (count > kMostWeights)
    fail("it would have {:.0f} weights, and a layer may have {:.0f}.", count, kMostWeights);
}

void refuse_if_causal(const Demands& demands) {
  if (demands.causal) fail("it would let a step see later ones, which this task is to predict.");
}

Padded columns_of(const Padded& x) {
  if (x.values.rank() < 3) fail("expected an image.");
  // Without lengths, three axes are a grey image.
  const int axis = x.lengths.defined() || x.values.rank() > 3 ? length_axis(x) : 2;
  return {merge_features(moveaxis(x.values, axis, 1)), x.lengths};
}

Padded as_sequence(const Padded& x) {
  if (x.values.rank() == 2) return {expand_dims(x.values, 1)};
  if (x.values.rank() == 3) return x;
  return x.lengths.defined() ? columns_of(x) : Padded{merge_features(x.values)};
}

Tensor lengths_of(const Padded& x) {
  if (x.lengths.defined()) return x.lengths;
  return broadcast_to(size_value(x.values.dim(length_axis(x))), {x.values.dim(0)});
}

}  // namespace ingot::tasks
