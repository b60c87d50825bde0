#pragma once

#include <tuple>

#include "ingot/graph/tensor.h"

namespace ingot::prim {

/// For each example, minus the log of the summed probability of all alignments of its target.
/// `scores` are log-probabilities [batch, time, classes], `targets` int64 [batch, labels], and the
/// lengths int64 [batch]. The caller checks the integers; kernels only clamp them into range.
Tensor ctc(const Tensor& scores, const Tensor& targets, const Tensor& frame_counts,
           const Tensor& label_counts, std::int64_t blank);
struct Ctc {
  std::int64_t blank = 0;
  auto fields() { return std::tie(blank); }
};

}  // namespace ingot::prim
