#include "ingot/autodiff/masked.h"

#include <algorithm>

#include "ingot/graph/elementwise.h"
#include "ingot/rewrite/matcher.h"

namespace ingot {
namespace {

/// Beyond this many, masks are merged, so that a long chain of selections costs linear time.
constexpr std::size_t kMostMasks = 4;

bool same_condition(const Mask& a, const Mask& b) {
  return Matcher().same(a.condition, b.condition);
}

/// `values`, with those of the masks applied that were not.
Tensor apply_pending(const Tensor& values, Masks masks) {
  std::erase_if(masks, [](const Mask& mask) { return mask.applied; });
  return zero_discarded(values, masks);
}

}  // namespace

Tensor Mask::kept() const { return negated ? logical_not(condition) : condition; }

Tensor kept_by(const Masks& masks) {
  Tensor kept = masks[0].kept();
  for (const Mask& mask : std::span(masks).subspan(1)) kept = logical_and(kept, mask.kept());
  return kept;
}

bool hide_nan(const Masks& masks) { return std::ranges::any_of(masks, &Mask::hides_nan); }

Tensor zero_discarded(const Tensor& x, const Masks& masks) {
  Tensor result = x;
  for (const Mask& mask : masks)
    result = mask.negated ? where(mask.condition, 0, result) : where(mask.condition, result, 0);
  return result;
}

void Masked::add_mask(Mask mask) {
  const auto alike = std::ranges::find_if(masks.rbegin(), masks.rend(), [&](const Mask& other) {
    return other.hides_nan == mask.hides_nan && other.condition.shape() == mask.condition.shape();
  });
  if (masks.size() < kMostMasks || alike == masks.rend()) {
    masks.push_back(std::move(mask));
  } else {
    *alike = {kept_by({*alike, mask}), false, mask.hides_nan, mask.applied && alike->applied};
  }
}

Masked Masked::applied() const {
  if (!values.defined()) return {};
  Masked result{apply_pending(values, masks), masks};
  for (Mask& mask : result.masks) mask.applied = true;
  return result;
}

Masks split_off_unshared(Masks& masks, const Masks& others) {
  Masks shared;
  Masks unshared;
  for (Mask& mask : masks) {
    const auto twin = std::ranges::find_if(others, [&](const Mask& other) {
      return other.negated == mask.negated && same_condition(mask, other);
    });
    if (twin != others.end()) mask.applied = mask.applied && twin->applied;
    (twin != others.end() ? shared : unshared).push_back(mask);
  }
  masks = std::move(shared);
  return unshared;
}

Masked operator+(const Masked& a, const Masked& b) {
  Masked sum{{}, a.masks};
  Masks of_b = b.masks;
  const Masks only_a = split_off_unshared(sum.masks, b.masks);
  const Masks only_b = split_off_unshared(of_b, a.masks);
  sum.values = apply_pending(a.values, only_a) + apply_pending(b.values, only_b);
  if (only_a.empty() || only_b.empty()) return sum;
  const bool two_sides_of_one_where =
      only_a.size() == 1 && only_b.size() == 1 && same_condition(only_a[0], only_b[0]);
  if (!two_sides_of_one_where) {
    sum.add_mask({.condition = logical_or(kept_by(only_a), kept_by(only_b)),
                  .hides_nan = hide_nan(only_a) && hide_nan(only_b),
                  .applied = true});
  }
  return sum;
}

}  // namespace ingot
