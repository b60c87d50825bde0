#pragma once

#include "ingot/tasks/parts.h"

namespace ingot::tasks {

/// What stands between the encoders' features and the goal's outputs: a body, and a linear `head`.
struct Network {
  static Network from(const Description& settings);
  Description describe() const;
  std::string summary() const;

  /// [batch, outputs], or [batch, time, outputs] if `per_step`.
  Padded apply(const nn::Scope& scope, const Padded& features, std::int64_t outputs,
               bool per_step) const;

  /// The name of the preset that has this kind of body.
  std::string body;
  /// The width of embeddings, for the inputs that need them.
  std::int64_t embedding = 64;
  /// The size of each layer: its features, its filters of each width, or its state in each
  /// direction.
  std::vector<std::int64_t> hidden;
  /// Of filters.
  std::vector<std::int64_t> widths;
  /// The rates on the way into the body and out of it.
  double input_dropout = 0;
  double output_dropout = 0;
};

/// A network, and how it is trained unless the user says otherwise.
struct Preset {
  Network network;
  std::int64_t epochs;
  std::int64_t batch;
  double lr;
  /// The limit on the gradient's norm, if there is one.
  std::optional<double> clip_norm;
  /// Of labels, in training.
  double smoothing = 0;
};

/// An unknown name is an `InputError` that lists the known ones.
Preset preset_named(std::string_view name);

}  // namespace ingot::tasks
