// It is all ordinary ops, so it fuses, and runs on every device.

#include "ingot/distributed/one_bit.h"

#include <algorithm>

#include "ingot/distributed/buckets.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/collectives.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/ops/reduction.h"

namespace ingot::distributed {
namespace {

constexpr std::int64_t kGroupSize = 512;
/// Value i of a group is bit i / 64 of byte i % 64, so that vectors run along the bytes.
constexpr std::int64_t kBits = 8;
constexpr std::int64_t kGroupBytes = kGroupSize / kBits;

Tensor bit_values(DType dtype) {
  return astype(asarray({1, 2, 4, 8, 16, 32, 64, 128}, {kBits, 1}), dtype);
}

/// Some stripes of groups, as they travel.
struct SignCode {
  /// uint8 [stripes, groups, 64].
  Tensor signs;
  /// [stripes, groups, 2]: of the positive values, and of the others.
  Tensor means;

  /// `x` is [stripes, groups, 512]. Each group has `lengths` values, and then zeros.
  static SignCode of(const Tensor& x, const Tensor& lengths) {
    const auto total = [](const Tensor& terms) { return sum(terms, -1, {.keepdims = true}); };
    const Tensor positive = astype(x > 0, x.dtype());
    const Tensor above = total(positive);
    const Tensor planes = reshape(positive, {x.dim(0), x.dim(1), kBits, kGroupBytes});
    return {astype(sum(planes * bit_values(x.dtype()), 2), uint8),
            concat({total(maximum(x, 0)) / maximum(above, 1),
                    total(minimum(x, 0)) / maximum(lengths - above, 1)},
                   -1)};
  }

  /// What a value on this side of zero decodes to.
  Tensor mean_for(const Tensor& positive) const {
    return where(positive, prim::slice(means, 2, 0, 1), prim::slice(means, 2, 1, 1));
  }

  Tensor decoded() const {
    const Shape stripes = {signs.dim(0), signs.dim(1)};
    const Tensor bytes = reshape(astype(signs, float32), {stripes[0], stripes[1], 1, kGroupBytes});
    const Tensor shifted = bytes * (0.5 / bit_values(float32));
    return mean_for(reshape(shifted - floor(shifted) >= 0.5, {stripes[0], stripes[1], kGroupSize}));
  }

  SignCode sent(Pattern pattern, const std::shared_ptr<Communicator>& ranks) const {
    const auto send = [&](const Tensor& x) {
      return reshape(prim::collective(pattern, x, ranks), {ranks->size(), x.dim(1), x.dim(2)});
    };
    return {send(signs), send(means)};
  }
};

/// One bucket on its way. No group holds values of two tensors, whose scales may be far apart.
class StripedSum {
 public:
  /// Sends each stripe to the rank that sums it.
  StripedSum(const Tensors& tensors, Bucket bucket, std::shared_ptr<Communicator> ranks)
      : tensors_(tensors), bucket_(std::move(bucket)), ranks_(std::move(ranks)) {
    lay_out();
    code_ = SignCode::of(values_, lengths_);
    received_ = code_.sent(Pattern::all_to_all, ranks_);
  }

  /// Sums this rank's stripe, and collects all the others.
  void finish(RoughSums& result) const {
    const Tensor is_own = reshape(prim::iota(ranks_->size()), {-1, 1, 1}) == ranks_->rank();
    const Tensor lengths = prim::slice(lengths_, 0, ranks_->rank(), 1);
    const Tensor terms = where(is_own, values_, received_.decoded());
    const Tensor stripe = where(astype(prim::iota(kGroupSize), lengths.dtype()) < lengths,
                                sum(terms, 0, {.keepdims = true}), 0);
    const Tensor sums = SignCode::of(stripe, lengths).sent(Pattern::all_gather, ranks_).decoded();
    take_apart(sums, result.sums);
    take_apart(where(is_own, stripe - sums, values_ - code_.mean_for(values_ > 0)), result.errors);
  }

 private:
  void lay_out() {
    const DType dtype = tensors_[bucket_[0]].dtype();
    Tensors parts;
    std::vector<std::int64_t> lengths;
    std::int64_t filled = 0;
    const auto pad_to_groups = [&] {
      const std::int64_t size = std::ssize(lengths) * kGroupSize;
      if (size > filled) parts.push_back(zeros({size - filled}, dtype));
      filled = size;
    };
    for (const std::size_t i : bucket_) {
      const std::int64_t size = tensors_[i].size().value();
      for (std::int64_t left = size; left > 0; left -= kGroupSize)
        lengths.push_back(std::min(left, kGroupSize));
      parts.push_back(reshape(tensors_[i], {size}));
      filled += size;
      pad_to_groups();
    }
    const std::int64_t per_stripe = ceil_div(std::ssize(lengths), ranks_->size());
    lengths.resize(per_stripe * ranks_->size());
    pad_to_groups();
    values_ = reshape(parts.size() == 1 ? parts[0] : concat(parts),
                      {ranks_->size(), per_stripe, kGroupSize});
    lengths_ = astype(asarray(lengths, {ranks_->size(), per_stripe, 1}), dtype);
  }

  void take_apart(const Tensor& stripes, Tensors& parts) const {
    const Tensor flat = reshape(stripes, {stripes.size()});
    std::int64_t start = 0;
    for (const std::size_t i : bucket_) {
      const std::int64_t size = tensors_[i].size().value();
      parts[i] = reshape(prim::slice(flat, 0, start, size), tensors_[i].shape());
      start += round_up(size, kGroupSize);
    }
  }

  const Tensors& tensors_;
  Bucket bucket_;
  std::shared_ptr<Communicator> ranks_;
  Tensor values_;
  Tensor lengths_;
  SignCode code_;
  SignCode received_;
};

}  // namespace

RoughSums sum_in_one_bit(const Tensors& tensors, const std::shared_ptr<Communicator>& ranks) {
  // All first stages take their turns before any second, which would stall the backward pass.
  std::vector<StripedSum> started;
  for (const Bucket& bucket : fill_buckets(tensors, ranks->size()))
    started.emplace_back(tensors, bucket, ranks);
  RoughSums result{Tensors(tensors.size()), Tensors(tensors.size())};
  for (const StripedSum& each : started) each.finish(result);
  return result;
}

}  // namespace ingot::distributed
