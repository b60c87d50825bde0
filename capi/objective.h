#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <variant>

#include "ingot/base/lru.h"
#include "ingot/c.h"
#include "ingot/onnx/model.h"
#include "ingot/optim/adam.h"
#include "ingot/train/training_step.h"

namespace ingot::capi {

/// A loss on a value of an ONNX model, and the optimizer that lowers it. Calls take turns.
class Objective {
 public:
  struct Batch {
    Tensors arguments;
    /// The name of the value that the targets are for.
    std::string output;
    Tensor targets;
  };
  struct Loss;

  Objective(onnx::Model model, const ingot_load_options& options, Device device);

  double evaluate(const Batch& batch) { return run(batch, false); }
  double train_step(const Batch& batch) { return run(batch, true); }

 private:
  double run(const Batch& batch, bool training);
  /// Targets that do not suit the loss and the output are an `InputError`.
  void check(const Batch& batch);
  Shape shape_of(const std::string& value, const Tensors& arguments);
  Tensors inputs_like(const Tensors& arguments) const;
  /// A function that evaluates, or a step that trains.
  using Compiled = std::variant<Function, TrainingStep>;
  Compiled step_for(const Batch& batch, bool training);
  /// For any sizes that the file allows, or else for this batch's alone.
  Compiled build(const Batch& batch, bool training, bool any_sizes) const;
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
  /// An empty one records that the model cannot be built for any sizes.
  LruCache<std::string, std::optional<Compiled>> steps_{16};
  LruCache<std::string, Shape> shapes_{256};
  std::int64_t steps_taken_ = 0;
};

}  // namespace ingot::capi
