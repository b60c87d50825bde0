#pragma once

#include "ingot/compiler/view.h"

namespace ingot {

/// A dense tensor around one axis, as [outer, length, inner].
struct Lines {
  Lines(const View& view, std::int64_t axis, const Sizes& sizes) {
    const std::vector<std::int64_t> shape = evaluate(view.shape, sizes);
    for (std::int64_t i = 0; i < std::ssize(shape); ++i)
      (i < axis ? outer : i > axis ? inner : length) *= shape[i];
  }

  double elements() const { return static_cast<double>(outer * length * inner); }

  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
};

}  // namespace ingot
