#pragma once

// What stands between the encoders' features and the task's outputs: the layers of a model file,
// and a linear head.

#include "ingot/tasks/network/layers.h"

namespace ingot::tasks {

// The scopes of weights that are not those of a layer. The first two are followed by a number.
inline constexpr std::string_view kInputScope = "input";
inline constexpr std::string_view kTowerScope = "tower";
inline constexpr std::string_view kPretrainedScope = "pretrained";
inline constexpr std::string_view kHeadScope = "head";
inline constexpr std::string_view kShortcutScope = "shortcut";

struct Network {
  /// [batch, outputs], or [batch, time, outputs] with lengths if the task is `per_step`. There are
  /// features for each input; if they are `in_step`, all are sequences with the same lengths.
  Padded apply(const nn::Scope& scope, const std::vector<Padded>& features, bool in_step,
               const Demands& demands) const;
  /// Whether, with a cache of keys and values, it can read a sequence a few steps at a time.
  bool caches() const { return outline().caches; }
  Outline outline() const { return Outline(layers.outline()) += input_layers.outline(); }

  Layers layers;
  /// If there are any, each input that is not a plain vector goes through these first.
  Layers input_layers;
};

}  // namespace ingot::tasks
