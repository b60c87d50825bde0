#include "ingot/nn/key_value_cache.h"

#include "ingot/base/format.h"
#include "ingot/graph/checks.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/implied_updates.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/ops/subscript.h"

namespace ingot::nn {

KeyValueCache::KeyValueCache(std::int64_t batch, std::int64_t capacity, const Site& site)
    : batch_(batch), capacity_(capacity) {
  const SiteScope scope(site);
  if (batch < 1 || capacity < 1) {
    fail("KeyValueCache: expected a batch and a capacity of at least 1, got {} and {}.", batch,
         capacity);
  }
  length_ = variable(zeros({}, int64), "cache.length");
}

std::pair<Tensor, Tensor> KeyValueCache::append(const Operand& keys, const Operand& values) {
  return {append(keys), append(values)};
}

Tensor KeyValueCache::append(const Tensor& steps) {
  if (steps.rank() < 2 || (steps.dim(0).is_constant() && steps.dim(0) != batch_)) {
    fail("KeyValueCache: expected [{}, time, ...], got {}.", batch_, steps.shape());
  }
  const Dim& time = steps.dim(1);
  Shape shape = steps.shape();
  shape[0] = batch_;
  const Tensor fitted = reshape(steps, shape);
  shape[1] = capacity_;
  const Variable kept = variable(zeros(shape, steps.dtype()), "cache");
  const Tensor start =
      assert_that(length_, length_ + time <= capacity_,
                  fmt::format("the key-value cache is full: it holds {} steps", capacity_));
  const Tensor all = set_at(kept, {Slice{}, start + prim::iota(time)}, fitted);
  if (!appended_->length.defined()) appended_->length = length_ + time;
  const Updates updates = {{kept, all}, {length_, appended_->length}};
  appended_->updates |= updates;
  return implying(all, updates);
}

Updates KeyValueCache::updates() const { return appended_->updates; }

}  // namespace ingot::nn
