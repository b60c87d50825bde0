#include "ingot/tasks/classifier.h"

#include <cmath>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/nn/layers.h"
#include "ingot/nn/losses.h"
#include "ingot/ops/activations.h"
#include "ingot/ops/reduction.h"
#include "ingot/train/fit.h"

namespace ingot::tasks {
namespace {

std::vector<std::int64_t> example_shape(const Dataset& examples) {
  const Shape& shape = examples.columns()[0].shape();
  return ingot::evaluate({shape.begin() + 1, shape.end()}, {});
}

}  // namespace

std::string layer_name(const ClassifierSpec& spec, std::size_t depth) {
  return depth == spec.hidden.size() ? "head" : fmt::format("hidden{}", depth + 1);
}

ClassifierGraph::ClassifierGraph(const ClassifierSpec& spec, const nn::Scope& scope,
                                 DType input_dtype) {
  Shape shape = {"batch"};
  shape.insert(shape.end(), spec.input_shape.begin(), spec.input_shape.end());
  const Tensor examples = input("examples", shape, input_dtype);
  const Tensor labels = input("labels", {"batch"}, int64);

  Tensor x = (astype(reshape(examples, {"batch", -1}), float32) - spec.mean) * (1 / spec.stddev);
  for (std::size_t i = 0; i < spec.hidden.size(); ++i) {
    x = relu(nn::linear(scope / layer_name(spec, i), x, spec.hidden[i]));
  }
  const Tensor logits = nn::linear(scope / layer_name(spec, spec.hidden.size()), x, spec.classes);
  inputs = {examples, labels};
  loss = nn::cross_entropy(logits, labels);
  accuracy = mean(argmax(logits, -1) == labels);
}

ClassifierSpec mlp_preset(const Dataset& examples, std::int64_t classes) {
  const Tensor values = astype(examples.columns()[0], float64);
  const auto average = mean(values).item<double>();
  const double stddev = std::sqrt(mean(square(values - average)).item<double>());
  return {example_shape(examples), average, stddev > 0 ? stddev : 1, {256, 128}, classes};
}

Dataset read_examples(const IdxPair& files, std::int64_t classes) {
  Dataset examples = files.read();
  const Tensor& values = examples.columns()[0];
  const Tensor& labels = examples.columns()[1];
  if (is_floating(values.dtype()) &&
      !std::isfinite(max(abs(astype(values, float32))).item<float>())) {
    throw InputError(
        fmt::format("{}: it holds NaN, or values too large for float32.", files.images.string()));
  }
  for (const Tensor& extreme : {min(labels), max(labels)}) {
    if (const auto label = extreme.item<std::int64_t>(); label < 0 || label >= classes) {
      throw InputError(fmt::format("{}: it has the label {}, but labels must be from 0 to {}.",
                                   files.labels.string(), label, classes - 1));
    }
  }
  return examples;
}

Dataset read_examples(const IdxPair& files, const ClassifierSpec& spec) {
  Dataset examples = read_examples(files, spec.classes);
  if (example_shape(examples) != spec.input_shape) {
    throw InputError(fmt::format("{}: its images are {}, but the model takes {}.",
                                 files.images.string(), join(example_shape(examples), " x "),
                                 join(spec.input_shape, " x ")));
  }
  return examples;
}

Scores evaluate(const ClassifierSpec& spec, const nn::Weights& weights, const Dataset& examples,
                const CompileOptions& options) {
  const ClassifierGraph graph(spec, weights.inference(), examples.columns()[0].dtype());
  const std::vector<double> means =
      score(compile(graph.inputs, {graph.loss, graph.accuracy}, options), examples);
  if (!std::isfinite(means[0])) {
    throw Error("The model's loss is not finite: its weights have overflowed or hold NaN.",
                "Train it with a lower learning rate.");
  }
  return {examples.size(), means[0], means[1]};
}

}  // namespace ingot::tasks
