#include "ingot/train/average.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"

namespace ingot {

WeightAverage::WeightAverage(const nn::Weights& weights, double decay, const Device& device)
    : average_(weights.clone()), decay_(decay) {
  if (!(decay > 0 && decay < 1))
    fail("fit: the average's decay must be from 0 to below 1, got {}.", decay);
  const Tensor share = input("share", {}, float64);
  Updates updates;
  for (const auto& [name, weight] : weights) {
    const Variable mean = average_[name];
    updates.add({mean, is_floating(weight.dtype())
                           ? mean + astype(share, weight.dtype()) * (weight - mean)
                           : Tensor(weight)});
  }
  update_ = compile({share}, {}, compile_options(device, updates));
}

void WeightAverage::update(std::int64_t number) const {
  update_(std::max(1 - decay_, 9 / (8 + static_cast<double>(number))));
}

}  // namespace ingot
