#pragma once

// The types of layer. Each is a function that reads its settings and returns what it does, and a
// row in its file's table.

#include "ingot/tasks/config/section.h"
#include "ingot/tasks/network/layers.h"

namespace ingot::tasks {

struct LayerKind {
  std::string_view type;
  Layer (*read)(Section& settings);
  /// As in `Outline`.
  int axes = 0;
  bool caches = true;
};

std::span<const LayerKind> plain_layers();
std::span<const LayerKind> spatial_layers();
std::span<const LayerKind> sequence_layers();
std::span<const LayerKind> block_layers();

/// Each is a type of layer, and may follow any other as its `activation`.
struct Activation {
  std::string_view type;
  Tensor (*apply)(const Operand& x);
};
std::span<const Activation> activations();

// What they share.

/// The value of a count that must be given.
std::int64_t required_count(Section& settings, std::string_view key);
/// Throws, before anything is allocated, if the product of these is too many for one layer.
void check_weight_count(const Shape& factors);
/// Throws if the task is causal. For a layer that mixes steps in both directions.
void refuse_if_causal(const Demands& demands);

/// The axis along which the lengths count.
inline int length_axis(const Padded& x) { return x.values.rank() - 2; }
/// [batch, width, features] from an image [batch, height, width, channels].
Padded columns_of(const Padded& x);
/// [batch, time, features]. A vector is one step, a line of text its columns, and any other array
/// its rows.
Padded as_sequence(const Padded& x);
/// The lengths; or if there are none, the size of that axis for each example.
Tensor lengths_of(const Padded& x);

}  // namespace ingot::tasks
