#pragma once

#include <ingot/core.h>

/// Grey images, each of one shape at a random place. Every call of a compiled function draws a new
/// batch.
struct Shapes {
  static constexpr int kSide = 12;
  /// A disc, a ring and a cross.
  static constexpr int kKinds = 3;

  explicit Shapes(int batch) : kinds(ingot::random::integers({batch}, 0, kKinds)) {
    namespace ig = ingot;
    const auto from_centre = [&](const ig::Shape& along) {
      const ig::Tensor pixels = ig::reshape(ig::arange(kSide, ig::float32), along);
      return ig::abs(pixels - ig::random::uniform({batch, 1, 1, 1}, 4, kSide - 5));
    };
    const ig::Tensor down = from_centre({kSide, 1, 1});
    const ig::Tensor across = from_centre({kSide, 1});
    const ig::Tensor radius = ig::sqrt(down * down + across * across);
    const ig::Tensor disc = 3 - radius;
    const ig::Tensor ring = 1 - ig::abs(radius - 3);
    const ig::Tensor cross = ig::minimum(1 - ig::minimum(down, across), 4 - radius);
    const ig::Tensor kind = ig::reshape(kinds, {batch, 1, 1, 1});
    const ig::Tensor depth = ig::where(kind == 0, disc, ig::where(kind == 1, ring, cross));
    images = ig::clip(depth + 0.5, 0, 1);
  }

  /// int64 [batch].
  ingot::Tensor kinds;
  /// [batch, kSide, kSide, 1], from 0 to 1.
  ingot::Tensor images;
};
