#include "ingot/tasks/network/network.h"

#include "ingot/base/format.h"
#include "ingot/nn/layers.h"
#include "ingot/nn/text.h"
#include "ingot/ops/manipulation.h"
#include "ingot/tasks/network/kinds.h"

namespace ingot::tasks {
namespace {

Padded side_by_side(const std::vector<Padded>& parts) {
  if (parts.size() == 1) return parts[0];
  Tensors values;
  for (const Padded& part : parts) values.push_back(part.values);
  return {concat(values, -1), parts[0].lengths};
}

/// Lines of text come as sequences of columns, but a file's sizes are [height, width].
Padded upright(const Padded& x) {
  if (!x.lengths.defined() || x.values.rank() == 3) return x;
  return {moveaxis(x.values, 1, length_axis(x)), x.lengths};
}

/// What the layers have left, as a vector for each answer.
Padded as_answers(const Padded& x, const Demands& demands) {
  if (x.values.rank() == 2) return x;
  if (demands.per_step) return x.values.rank() == 3 ? x : columns_of(x);
  if (!x.lengths.defined()) return {nn::flatten(x.values)};
  return {nn::mean_over_time(as_sequence(x).values, x.lengths)};
}

}  // namespace

Padded Network::apply(const nn::Scope& scope, const std::vector<Padded>& features, bool in_step,
                      const Demands& demands) const {
  std::vector<Padded> vectors;
  std::vector<Padded> parts;
  for (const Padded& x : features) (x.values.rank() == 2 ? vectors : parts).push_back(upright(x));
  if (in_step) parts = {side_by_side(parts)};
  if (demands.per_step && (parts.size() != 1 || !vectors.empty()))
    throw InputError("This task answers at every step, so its inputs must be sequences in step.");

  const auto through_towers = [&](const Layers& tower) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const nn::Scope own = scope / fmt::format("{}{}", kTowerScope, i + 1);
      parts[i] = as_answers(tower(own, parts[i], demands), demands);
    }
  };
  const bool has_towers = !input_layers.empty();
  if (has_towers) through_towers(input_layers);
  if (!vectors.empty()) parts.push_back(side_by_side(vectors));
  if (has_towers || parts.size() == 1) {
    parts = {as_answers(layers(scope, side_by_side(parts), demands), demands)};
  } else {
    through_towers(layers);
  }

  const Padded x = side_by_side(parts);
  return traced(scope / kHeadScope, "linear", demands, [&]() -> Padded {
    check_weight_count({x.values.dim(-1), demands.outputs});
    return {nn::linear(scope / kHeadScope, x.values, demands.outputs),
            demands.per_step ? lengths_of(x) : Tensor()};
  });
}

}  // namespace ingot::tasks
