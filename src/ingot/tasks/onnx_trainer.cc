#include "ingot/tasks/onnx_trainer.h"

#include <cmath>
#include <ranges>

#include "ingot/base/format.h"
#include "ingot/base/lock.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"
#include "ingot/nn/losses.h"
#include "ingot/ops/manipulation.h"
#include "ingot/tasks/fine_tuning/freezing.h"
#include "ingot/tasks/pretrained/surgery.h"

namespace ingot::tasks {

struct OnnxTrainer::Loss {
  std::string_view name;
  /// The operator that the loss applies itself. If the model ends in it, the loss reads its input.
  std::string_view includes;
  Tensor (*of)(const Tensor& output, const Tensor& targets);
};

namespace {

constexpr OnnxTrainer::Loss kOnnxLosses[] = {
    {"cross_entropy", "Softmax",
     [](const Tensor& x, const Tensor& y) {
       return nn::cross_entropy(x, is_floating(y.dtype()) ? astype(y, x.dtype()) : y);
     }},
    {"binary_cross_entropy", "Sigmoid",
     [](const Tensor& x, const Tensor& y) {
       return nn::binary_cross_entropy_with_logits(x, astype(y, x.dtype()));
     }},
    {"mse", "",
     [](const Tensor& x, const Tensor& y) { return nn::mse_loss(x, astype(y, x.dtype())); }},
    {"l1", "",
     [](const Tensor& x, const Tensor& y) { return nn::l1_loss(x, astype(y, x.dtype())); }}};

template <class... Args>
[[noreturn]] void reject_input(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...));
}

const OnnxTrainer::Loss& loss_named(const std::string& name) {
  const auto* const loss = std::ranges::find(kOnnxLosses, name, &OnnxTrainer::Loss::name);
  if (loss != std::end(kOnnxLosses)) return *loss;
  reject_input("`loss` should be one of {}, but is '{}'.",
               join(kOnnxLosses, ", ", [](const OnnxTrainer::Loss& known) { return known.name; }),
               printable(name));
}

/// Frozen weights were fitted to their batch normalization's statistics, so those stay too.
onnx::Model for_training(const onnx::Model& model, const optim::StepOptions& options) {
  const auto is_frozen = [](const optim::Group& group) { return group.frozen == true; };
  if (std::ranges::none_of(options.groups, is_frozen)) return model;
  onnx::format::File file = model.file();
  for (const onnx::format::Node& node : file.graph.nodes) {
    if (node.op != "BatchNormalization") continue;
    for (const std::string& name : node.inputs | std::views::drop(3))
      file.graph.origins[name] = onnx::format::Origin::constant;
  }
  return onnx::Model(std::move(file));
}

optim::StepOptions step_options_for(const onnx::Model& model, const Strings& freeze) {
  try {
    return {.groups = frozen_groups(model, freeze)};
  } catch (const InputError& error) {
    throw InputError(error.within("in `freeze`"));
  }
}

void check_range(const Tensor& targets, double low, double high, std::string_view wanted) {
  const std::vector<double> values = targets.to_vector<double>();
  const auto bad = std::ranges::find_if_not(
      values, [&](double x) { return std::isfinite(x) && x >= low && x <= high; });
  if (bad != values.end())
    reject_input("the targets should be {}, but number {} is {}.", wanted, bad - values.begin(),
                 *bad);
}

void check_classes(const OnnxTrainer::Batch& batch, const Shape& scores, int axis) {
  const Tensor& targets = batch.targets;
  const bool is_batch_alone = scores.size() == 1 && !batch.arguments.empty() &&
                              batch.arguments[0].rank() > 1 &&
                              batch.arguments[0].dim(0) == scores[0];
  const std::int64_t place = axis < 0 ? axis + std::ssize(scores) : axis;
  if (place < 0 || place >= std::ssize(scores) || is_batch_alone || scores[place] == 1) {
    reject_input(
        "cross_entropy chooses among classes, but '{}' is {}: one number for each example. "
        "Load the model with `loss` set to binary_cross_entropy for a yes or no, or to mse "
        "or l1 for a quantity.",
        printable(batch.output), scores);
  }
  Shape numbers = scores;
  numbers.erase(numbers.begin() + place);
  const bool are_numbers = !is_floating(targets.dtype());
  if (targets.shape() != (are_numbers ? numbers : scores)) {
    reject_input(
        "the targets should be class numbers, as integers of {}, or probabilities, as floats "
        "of {}; but they are {}{}.",
        numbers, scores, targets.dtype(), targets.shape());
  }
  const std::int64_t last = are_numbers ? scores[place].value() - 1 : 1;
  check_range(
      targets, 0, static_cast<double>(last),
      fmt::format("{} from 0 to {}", are_numbers ? "class numbers" : "probabilities", last));
}

/// The targets' sizes are the output's where those are fixed, and otherwise free.
Shape target_shape(const Tensor& output, int rank) {
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) {
    const bool fixed = axis < output.rank() && output.dim(axis).is_constant();
    shape.push_back(fixed ? output.dim(axis) : Dim(fmt::format("targets_{}", axis)));
  }
  return shape;
}

}  // namespace

OnnxTrainer::OnnxTrainer(onnx::Model model, const Options& options)
    : model_(std::move(model)),
      loss_(loss_named(options.loss)),
      adam_({.lr = options.lr}),
      step_options_(step_options_for(model_, options.freeze)),
      trainee_(for_training(model_, step_options_)),
      device_(options.device) {}

double OnnxTrainer::evaluate(const Batch& batch) {
  const Lock lock(mutex_);
  const Tensors arguments = checked_arguments(batch);
  return compiled_for(batch, evaluators_).call(arguments)[0].item<double>();
}

double OnnxTrainer::train_step(const Batch& batch) {
  const Lock lock(mutex_);
  const Tensors arguments = checked_arguments(batch);
  return steps_.run(compiled_for(batch, steps_), arguments);
}

Tensors OnnxTrainer::checked_arguments(const Batch& batch) {
  const Tensor& targets = batch.targets;
  if (targets.size() == 0) reject_input("the batch is empty: the targets are {}.", targets.shape());
  const Logits logits = logits_behind(batch.output);
  const Shape scores = shape_of(logits.name, batch.arguments);
  if (loss_.includes == "Softmax") {
    check_classes(batch, scores, logits.axis);
  } else if (targets.shape() != scores) {
    reject_input("for {}, the targets should be {} as '{}' is, but are {}.", loss_.name, scores,
                 printable(batch.output), targets.shape());
  } else if (loss_.includes == "Sigmoid") {
    check_range(targets, 0, 1, "from 0 to 1");
  } else {
    check_range(targets, -HUGE_VAL, HUGE_VAL, "finite");
  }
  Tensors arguments = batch.arguments;
  arguments.push_back(targets);
  return arguments;
}

Shape OnnxTrainer::shape_of(const std::string& value, const Tensors& arguments) {
  std::string key = value;
  for (const Tensor& argument : arguments) key += to_string(argument.shape());
  try {
    return shapes_.get(key, [&] {
      return model_.apply(model_.weights().inference(), inputs_like(arguments), {value})[0].shape();
    });
  } catch (const Error& error) {  // the model has no such value, or cannot take these sizes
    throw InputError(error);
  }
}

Tensors OnnxTrainer::inputs_like(const Tensors& arguments) const {
  Tensors inputs;
  for (const Tensor& argument : arguments)
    inputs.push_back(
        input(model_.inputs()[inputs.size()].name, argument.shape(), argument.dtype()));
  return inputs;
}

template <class Compiled>
const Compiled& OnnxTrainer::compiled_for(const Batch& batch, BuildCache<Compiled>& cache) {
  std::string key = fmt::format("{} {} {} {}", std::same_as<Compiled, TrainingStep>,
                                batch.targets.dtype(), batch.targets.rank(), batch.output);
  if (!need_fixed_sizes_.contains(key)) {
    try {
      return cache.get(key, [&] { return build<Compiled>(batch, /*any_sizes=*/true); });
    } catch (const Error&) {  // if the sizes are not the cause, it is thrown again below
      need_fixed_sizes_.insert(key);
    }
  }
  for (const Tensor& argument : batch.arguments) key += to_string(argument.shape());
  key += to_string(batch.targets.shape());
  return cache.get(key, [&] { return build<Compiled>(batch, /*any_sizes=*/false); });
}

template <class Compiled>
Compiled OnnxTrainer::build(const Batch& batch, bool any_sizes) const {
  constexpr bool kTraining = std::same_as<Compiled, TrainingStep>;
  Tensors inputs = any_sizes ? model_.placeholders() : inputs_like(batch.arguments);
  const nn::Scope net = kTraining ? model_.weights().training() : model_.weights().inference();
  const Logits logits = logits_behind(batch.output);
  const Tensor scores = (kTraining ? trainee_ : model_).apply(net, inputs, {logits.name})[0];
  const Tensor output = logits.axis == -1 ? scores : moveaxis(scores, logits.axis, -1);
  const Tensor& given = batch.targets;
  const bool has_axis = given.rank() == scores.rank();
  const Tensor targets = inputs.emplace_back(input(
      "targets", any_sizes ? target_shape(has_axis ? scores : output, given.rank()) : given.shape(),
      given.dtype()));
  const Tensor loss = loss_.of(
      output, has_axis && logits.axis != -1 ? moveaxis(targets, logits.axis, -1) : targets);
  if constexpr (kTraining) {
    return {inputs, loss, compile_options(device_, adam_.minimize(loss, net, step_options_))};
  } else {
    return compile(inputs, {loss}, compile_options(device_));
  }
}

/// Models made for prediction often end in probabilities, and the loss would squash those again.
OnnxTrainer::Logits OnnxTrainer::logits_behind(const std::string& output) const {
  std::string name = output;
  for (const onnx::format::Node& node : std::views::reverse(model_.file().graph.nodes)) {
    if (node.inputs.empty() || node.outputs.empty() || node.outputs[0] != name) continue;
    if (node.op == loss_.includes)
      return {node.inputs[0], static_cast<int>(attribute_of<std::int64_t>(node, "axis", -1))};
    if (node.op != "Identity") break;
    name = node.inputs[0];
  }
  return {output};
}

}  // namespace ingot::tasks
