#pragma once

#include <memory>
#include <utility>

#include "ingot/graph/variable.h"

namespace ingot::nn {

/// The keys and values of the steps that a causal model has read, so that a call need read only
/// the new ones. It serves one graph, whose calls keep their steps in it.
/// Copies share their contents.
class KeyValueCache {
 public:
  /// For `batch` sequences of up to `capacity` steps, which advance together.
  KeyValueCache(std::int64_t batch, std::int64_t capacity, const Site& site = Site::here());

  /// An int64 scalar: the steps that earlier calls have read, and so the position of this call's
  /// first.
  Tensor length() const { return length_; }

  /// For a layer: its earlier keys and values, followed by these [batch, time, ...], as
  /// [batch, capacity, ...]. A call that would exceed the capacity fails, and changes nothing.
  std::pair<Tensor, Tensor> append(const Operand& keys, const Operand& values);

  /// What a call changes. `compile` finds these by itself.
  Updates updates() const;
  /// Starts new sequences.
  void clear() const { length_.assign(0); }

 private:
  /// What the layers have appended.
  struct Appended {
    /// The length after a call.
    Tensor length;
    Updates updates;
  };

  Tensor append(const Tensor& steps);

  std::int64_t batch_;
  std::int64_t capacity_;
  Variable length_;
  std::shared_ptr<Appended> appended_ = std::make_shared<Appended>();
};

}  // namespace ingot::nn
