#pragma once

// Trains an ONNX model as it stands, on batches of arrays: no preprocessing and no new head.

#include <mutex>
#include <set>

#include "ingot/onnx/model.h"
#include "ingot/optim/adam.h"
#include "ingot/tasks/step_cache.h"

namespace ingot::tasks {

/// A loss on a value of the model, and Adam to lower it. Any thread may call it; calls take turns.
class OnnxTrainer {
 public:
  struct Options {
    std::string loss;
    double lr = 0;
    /// The patterns of --freeze.
    std::vector<std::string> freeze;
    Device device;
  };
  struct Batch {
    Tensors arguments;
    /// The name of the value that the targets are for.
    std::string output;
    Tensor targets;
  };
  struct Loss;

  /// An unknown loss, or a pattern that matches no weight, is an `InputError`.
  OnnxTrainer(onnx::Model model, const Options& options);

  /// Each returns the loss. Targets that do not suit the loss and the output are an `InputError`.
  double evaluate(const Batch& batch);
  double train_step(const Batch& batch);

 private:
  /// Returns the arguments for a compiled function, which end with the targets.
  Tensors checked_arguments(const Batch& batch);
  Shape shape_of(const std::string& value, const Tensors& arguments);
  Tensors inputs_like(const Tensors& arguments) const;
  /// Compiled for any sizes that the file allows, or if that fails for this batch's alone.
  template <class Compiled>
  const Compiled& compiled_for(const Batch& batch, BuildCache<Compiled>& cache);
  template <class Compiled>
  Compiled build(const Batch& batch, bool any_sizes) const;
  /// The value that the loss reads, and the axis of its classes.
  struct Logits {
    std::string name;
    int axis = -1;
  };
  Logits logits_behind(const std::string& output) const;

  onnx::Model model_;
  const Loss& loss_;
  optim::Adam adam_;
  optim::StepOptions step_options_;
  /// The graph for training, to be built on the weights of `model_`.
  onnx::Model trainee_;
  Device device_;
  std::mutex mutex_;
  StepCache steps_{16};
  BuildCache<Function> evaluators_{16};
  BuildCache<Shape> shapes_{256};
  /// The signatures that failed to compile for any sizes.
  std::set<std::string> need_fixed_sizes_;
};

}  // namespace ingot::tasks
