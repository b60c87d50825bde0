#pragma once

#include <cstdint>

#include "ingot/nn/weights.h"
#include "ingot/runtime/function.h"

namespace ingot {

/// An exponential moving average of weights. It forgets faster during its first steps, so that
/// the first weights, which are random, soon count for nothing.
class WeightAverage {
 public:
  WeightAverage(const nn::Weights& weights, double decay, const Device& device);

  /// Takes in the weights as they are after step `number`, counted from 1.
  void update(std::int64_t number) const;
  const nn::Weights& weights() const { return average_; }

 private:
  nn::Weights average_;
  double decay_;
  Function update_;
};

}  // namespace ingot
