#pragma once

// How a model is trained: the tables [training] and [augment] of a model file.

#include <memory>
#include <optional>
#include <string>

#include "ingot/data/augment.h"
#include "ingot/optim/optimizer.h"
#include "ingot/tasks/parts/parts.h"

namespace ingot::tasks {

class Section;

/// docs/command/model-files.md says what each setting means.
struct Recipe {
  static Recipe read(Section& training, Section& augment);

  std::shared_ptr<optim::Optimizer> make_optimizer() const;
  /// For the parameters under `scope`, in a run of `run_steps` steps.
  optim::StepOptions step_options(const nn::Scope& scope, std::int64_t run_steps) const;
  /// "Adam from 0.001 down a cosine".
  std::string summary() const;

  std::string optimizer = "adam";
  double lr = 1e-3;
  /// For SGD; in Adam, the first beta.
  double momentum = 0.9;
  double beta2 = 0.999;
  double weight_decay = 0;
  /// A factor on the encoders' learning rate: most rows of an embedding get only a few steps.
  double embedding_rate = 5;
  /// The same for the weights from an ONNX file, which large steps would only spoil.
  double pretrained_rate = 0.05;
  std::optional<double> clip_norm;
  /// The patterns in the model file; and the parameters that they, or those of --freeze, matched.
  Strings freeze;
  Strings frozen;

  std::string schedule = "cosine";
  /// The share of the steps in which the rate rises from zero.
  double warmup = 0;
  /// The factor on the rate at which the schedule ends.
  double final_rate = 0;

  std::int64_t epochs = 10;
  /// If set, the run takes this many steps, however many epochs that makes.
  std::optional<std::int64_t> steps;
  std::int64_t batch = 64;
  std::int64_t bucket = BatchOptions().bucket;
  /// The run stops after this many epochs without a better validation score.
  std::optional<std::int64_t> patience;
  /// The decay of a moving average of the weights, which is then what is scored and saved.
  std::optional<double> average;

  LossSettings loss;
  Augmentation augment;
};

/// A pattern for an `optim::Group` that matches `name`, even if that contains wildcards.
std::string exact_pattern(std::string_view name);

}  // namespace ingot::tasks
