#pragma once

#include "ingot/cpu/runtime/kernel.h"

namespace ingot::cpu {

/// The sizes of a `picked_product`, which multiplies each filter with one window of x. They come
/// from a step that computes it or one of its gradients.
struct PickedSizes {
  PickedSizes(const Step& step, const Sizes& sizes);

  std::int64_t batch;
  std::int64_t filters;
  /// Of a row of x, and of a filter.
  std::int64_t length;
  std::int64_t width;
};

}  // namespace ingot::cpu
