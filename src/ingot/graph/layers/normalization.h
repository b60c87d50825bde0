#pragma once

// The primitive under batch, layer, group and RMS normalization.
//
// normalize: the operands are x [examples, positions, channels], the weight and the bias
// [channels], and perhaps a mask. The results are y, and the mean and the variance
// [examples, groups].
//
// normalize_backward: the operands are x, the weight, the seed of y, the mean, the variance and
// perhaps the mask. The results are the gradients of x, the weight and the bias.

#include "ingot/graph/node.h"

namespace ingot::prim {

enum class Statistics : std::uint8_t {
  row,          // of the channels of each example, which has one position
  row_squares,  // the same with a mean of 0, so that the variance is the mean square
  groups,       // of each run of channels, over an example's positions
  batch,        // the same, where a variance of one value is an error
};

struct Normalization {
  Statistics statistics = Statistics::row;
  std::int64_t groups = 1;
  double eps = 0;

  bool by_rows() const {
    return statistics == Statistics::row || statistics == Statistics::row_squares;
  }
  bool centered() const { return statistics != Statistics::row_squares; }
};

/// Of a normalize or a normalize_backward.
Normalization normalization_of(const Attributes& attributes);

struct Normalized {
  Tensor y;
  Tensor mean;
  /// The mean of the squared deviations.
  Tensor variance;
};

/// y = (x - mean) / sqrt(variance + eps) * weight + bias. Unless it goes by rows, it may have a
/// mask, bool [examples, positions]: where that is false, x does not count and y is 0.
Normalized normalize(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& mask,
                     const Normalization& how);

}  // namespace ingot::prim
