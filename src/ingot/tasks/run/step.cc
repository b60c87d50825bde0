#include "ingot/tasks/run/step.h"

#include <algorithm>

#include "ingot/runtime/profiler.h"

namespace ingot::tasks {
namespace {

/// Each element that is checked costs two passes over the examples in float64.
constexpr std::int64_t kCheckedExamples = 4;
constexpr std::int64_t kCheckedElements = 16;
constexpr std::int64_t kProfiledSteps = 20;

}  // namespace

TrainingStep compile_step(const Pipeline& model, const Pipeline::Examples& examples,
                          const Recipe& recipe, std::int64_t steps, const Device& device) {
  const nn::Scope net = model.weights().training();
  const Pipeline::Graph graph = model.graph(net, examples, recipe.loss);
  const Tensor loss = graph.loss.mean();
  const Updates updates =
      recipe.make_optimizer()->minimize(loss, net, recipe.step_options(net, steps));
  return {graph.inputs, loss, compile_options(device, updates)};
}

GradientReport check_model_gradients(const Pipeline& model, const Pipeline::Examples& examples,
                                     const Recipe& recipe) {
  const nn::Scope net = model.weights().training();
  const Pipeline::Graph graph = model.graph(net, examples, recipe.loss);
  Tensors parameters;
  for (const auto& [name, weight] : net.parameters()) parameters.push_back(weight);
  const RowIds rows = rows_between(0, std::min(kCheckedExamples, examples.columns.size()));
  return check_gradients(graph.loss.mean(), parameters,
                         {.inputs = graph.inputs,
                          .arguments = examples.columns.batch(rows),
                          .most_elements = kCheckedElements});
}

std::string profile_steps(const Pipeline& model, const Pipeline::Examples& examples,
                          const Recipe& recipe, const Device& device) {
  const Pipeline copy = model.clone();
  const Function step = compile_step(copy, examples, recipe, kProfiledSteps, device).function();
  std::vector<RowIds> rows = shuffled_batches(examples.columns, {recipe.batch, recipe.bucket});
  if (rows.size() > 1) rows.pop_back();  // it may be short
  std::vector<Tensors> batches;
  for (std::size_t i = 0; i < kProfiledSteps; ++i)
    batches.push_back(examples.columns.batch(rows[i % rows.size()]));
  step.call(batches[0]);  // the first call also maps memory and starts threads
  const Profiler profiler;
  for (const Tensors& batch : batches) step.call(batch);
  return profiler.report();
}

}  // namespace ingot::tasks
