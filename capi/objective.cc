#include "objective.h"

#include <fnmatch.h>

#include <ranges>

#include "call.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"
#include "ingot/nn/losses.h"
#include "ingot/ops/manipulation.h"

namespace ingot::capi {

struct Objective::Loss {
  std::string_view name;
  /// The operator that it includes, and so must not get the result of.
  std::string_view includes;
  Tensor (*of)(const Tensor& output, const Tensor& targets);
};

namespace {

constexpr double kOnnxRate = 1e-4;

constexpr Objective::Loss kLosses[] = {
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

const Objective::Loss& loss_named(const std::string& name) {
  const auto* const loss = std::ranges::find(kLosses, name, &Objective::Loss::name);
  if (loss != std::end(kLosses)) return *loss;
  refuse("`loss` should be one of {}, but is '{}'.",
         join(kLosses, ", ", [](const Objective::Loss& known) { return known.name; }),
         printable(name));
}

/// A pattern that starts with "!" makes an exception.
std::vector<optim::Group> frozen_groups(const std::vector<std::string>& patterns,
                                        const nn::Weights& weights) {
  std::vector<optim::Group> groups;
  for (std::string pattern : patterns) {
    pattern.erase(0, pattern.find_first_not_of(' '));
    const bool exception = pattern.starts_with('!');
    if (exception) pattern.erase(0, 1);
    const auto matches = [&](const nn::Weights::Entry& weight) {
      return fnmatch((pattern + ".*").c_str(), (weight.first + '.').c_str(), 0) == 0;
    };
    if (std::ranges::none_of(weights.training().parameters(), matches))
      refuse("in `freeze`, '{}' matches no weight that can be trained.", printable(pattern));
    groups.push_back({.pattern = pattern, .frozen = !exception});
  }
  return groups;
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

Objective::Objective(onnx::Model model, const ingot_load_options& options, CompileOptions device)
    : model_(std::move(model)),
      loss_(loss_named(text_or(options.loss, "cross_entropy"))),
      adam_({.lr = unless_zero(options.lr, 1e30, "lr").value_or(kOnnxRate)}),
      step_options_{.groups = frozen_groups(list_from(options.freeze), model_.weights())},
      device_(std::move(device)) {}

double Objective::run(const Batch& batch, bool training) {
  Tensors arguments = batch.arguments;
  arguments.push_back(batch.targets);
  const std::scoped_lock lock(mutex_);
  const TrainingStep step = step_for(batch, training);
  if (!training) return step.function().call(arguments)[0].item<double>();
  const double loss = step.run(arguments, steps_taken_ + 1);
  ++steps_taken_;
  return loss;
}

TrainingStep Objective::step_for(const Batch& batch, bool training) {
  std::string key = fmt::format("{} {} {} {}", training, batch.targets.dtype(),
                                batch.targets.rank(), batch.output);
  if (steps_.find(key) == nullptr) {
    try {
      steps_.insert(key, build(batch, training, true));
    } catch (const Error&) {  // if the sizes are not the cause, it comes again below
      steps_.insert(key, std::nullopt);
    }
  }
  if (const std::optional<TrainingStep>& general = *steps_.find(key)) return *general;
  for (const Tensor& argument : batch.arguments) key += to_string(argument.shape());
  key += to_string(batch.targets.shape());
  if (const auto* const known = steps_.find(key)) return **known;
  return *steps_.insert(key, build(batch, training, false));
}

TrainingStep Objective::build(const Batch& batch, bool training, bool any_sizes) const {
  Tensors inputs = any_sizes ? model_.placeholders() : Tensors();
  for (std::size_t i = inputs.size(); i < batch.arguments.size(); ++i) {
    const Tensor& argument = batch.arguments[i];
    inputs.push_back(input(model_.inputs()[i].name, argument.shape(), argument.dtype()));
  }
  const nn::Scope net = training ? model_.weights().training() : model_.weights().inference();
  const Logits logits = logits_behind(batch.output);
  const Tensor scores = model_.apply(net, inputs, {logits.name})[0];
  const Tensor output = logits.axis == -1 ? scores : moveaxis(scores, logits.axis, -1);
  const Tensor& given = batch.targets;
  const bool has_axis = given.rank() == scores.rank();
  const Tensor targets = inputs.emplace_back(input(
      "targets", any_sizes ? target_shape(has_axis ? scores : output, given.rank()) : given.shape(),
      given.dtype()));
  const Tensor loss = loss_.of(
      output, has_axis && logits.axis != -1 ? moveaxis(targets, logits.axis, -1) : targets);
  if (!training) return compile(inputs, {loss}, device_);
  CompileOptions options = device_;
  options.updates = adam_.minimize(loss, net, step_options_);
  return {inputs, loss, options};
}

/// Models made for prediction often end in probabilities, and the loss would squash those again.
Objective::Logits Objective::logits_behind(const std::string& output) const {
  std::string name = output;
  for (const onnx::format::Node& node : std::views::reverse(model_.file().graph.nodes)) {
    if (node.inputs.empty() || node.outputs.empty() || node.outputs[0] != name) continue;
    if (node.op == loss_.includes) {
      const auto axis = node.attributes.find("axis");
      const auto* given =
          axis == node.attributes.end() ? nullptr : get_if<std::int64_t>(&axis->second);
      return {node.inputs[0], given == nullptr ? -1 : static_cast<int>(*given)};
    }
    if (node.op != "Identity") break;
    name = node.inputs[0];
  }
  return {output};
}

}  // namespace ingot::capi
