#pragma once

#include "ingot/runtime/function.h"
#include "ingot/tasks/model.h"

namespace ingot::tasks {

struct Scores {
  std::int64_t examples = 0;
  double loss = 0;
  std::vector<Metric> metrics;
};

struct PredictOptions {
  CompileOptions device;
  /// Above 1, the width of a beam search for transcripts.
  std::int64_t beam = 1;
};

/// A model compiled for some examples. Each call uses the weights as they then are.
class Predictor {
 public:
  /// The model must outlive it.
  Predictor(const Model& model, Model::Examples examples, const PredictOptions& options);

  /// In the order of the examples.
  Strings predict() const { return run().predictions; }
  /// The examples must have targets.
  Scores score() const;

 private:
  struct Outcome {
    Strings predictions;
    double loss = 0;
  };
  Outcome run() const;

  const Goal& goal_;
  Model::Examples examples_;
  std::int64_t beam_;
  Function function_;
};

}  // namespace ingot::tasks
