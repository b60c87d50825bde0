#pragma once

#include <memory>
#include <utility>

#include "ingot/graph/variable.h"

namespace ingot::nn {

/// The keys and values of the steps that a causal model has read, so that a call need read only the
/// new ones. Use a cache in one graph only. Each call of that graph appends its steps. Copies share
/// their contents.
class KeyValueCache {
 public:
  /// For `batch` sequences of up to `capacity` steps, which advance together.
  KeyValueCache(std::int64_t batch, std::int64_t capacity, const Site& site = Site::here());

  /// An int64 scalar: the steps that earlier calls have read, and so the position of this call's
  /// first.
  Tensor length() const { return length_; }

  /// Stores a layer's new keys and values [batch, time, ...], and returns all of that layer's so
  /// far, as [batch, capacity, ...]. A call that exceeds the capacity fails and changes nothing.
  std::pair<Tensor, Tensor> append(const Operand& keys, const Operand& values);

  /// The updates that store a call's keys and values. `compile` adds them automatically.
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
