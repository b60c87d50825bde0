#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ingot/data/idx.h"
#include "ingot/nn/weights.h"
#include "ingot/runtime/function.h"

namespace ingot::tasks {

inline constexpr std::int64_t kMostClasses = 100'000;

/// All about a classifier but its weights: a stack of linear layers with ReLU between them.
struct ClassifierSpec {
  /// Of one example.
  std::vector<std::int64_t> input_shape;
  /// The training values' statistics, by which inputs are standardized.
  double mean = 0;
  double stddev = 1;
  std::vector<std::int64_t> hidden;
  std::int64_t classes = 0;
};

/// The scope of the linear layer at this depth; the last is the head.
std::string layer_name(const ClassifierSpec& spec, std::size_t depth);

struct Scores {
  std::int64_t examples = 0;
  double loss = 0;
  double accuracy = 0;
};

/// A classifier's graph for one kind of batch.
struct ClassifierGraph {
  ClassifierGraph(const ClassifierSpec& spec, const nn::Scope& scope, DType input_dtype);

  Tensors inputs;  // examples and labels
  Tensor loss;
  Tensor accuracy;
};

/// The `mlp` preset, sized and scaled for the examples.
ClassifierSpec mlp_preset(const Dataset& examples, std::int64_t classes);

/// Reads the files, and checks that their values are finite and their labels below `classes`.
Dataset read_examples(const IdxPair& files, std::int64_t classes = kMostClasses);
/// The same, and that the examples have the model's shape.
Dataset read_examples(const IdxPair& files, const ClassifierSpec& spec);

Scores evaluate(const ClassifierSpec& spec, const nn::Weights& weights, const Dataset& examples,
                const CompileOptions& options);

}  // namespace ingot::tasks
