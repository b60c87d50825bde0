#pragma once

// A run's model in a program: what `ingot predict` and `ingot eval` do, on data in memory too.

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "ingot/nn/weights.h"
#include "ingot/runtime/function.h"
#include "ingot/tasks/generate_options.h"
#include "ingot/tasks/model/example.h"

namespace ingot {

struct Prediction {
  /// As `ingot predict` prints it: a class, a number, tags or a transcript.
  std::string text;
  /// For the task "regress".
  std::optional<double> value;
  /// For the task "classify": the probability of this class, and that of each of the model's.
  std::optional<double> confidence;
  std::vector<double> probabilities;
};

struct ModelOptions {
  Device device;
  /// For `train_step`. By default a tenth of the model file's, since the weights are trained.
  std::optional<double> lr;
  /// Above 1, the width of a beam search for transcripts.
  std::int64_t beam = 1;
};

/// Preprocessing, network and weights. Copies share them, and any thread may call one. A bad
/// example is an `InputError` that gives its number.
class Model {
 public:
  /// From a folder that `ingot train` or `save` wrote.
  static Model load(const std::filesystem::path& folder, const ModelOptions& options = {});
  /// Into a new or empty folder, or over this model's own last `save`.
  void save(const std::filesystem::path& folder) const;
  /// As `ingot export` does: one file that runs without Ingot.
  void export_onnx(const std::filesystem::path& file) const;
  /// With weights of its own, and an optimizer that starts afresh.
  Model clone() const;

  Prediction predict(const Example& example) const;
  /// A template, so that a row in braces is never taken for several examples.
  template <std::convertible_to<std::span<const Example>> Examples>
  std::vector<Prediction> predict(const Examples& examples) const {
    return predict_all(examples);
  }
  /// For each example in a file or folder of the format that it was trained on.
  std::vector<Prediction> predict_file(const std::filesystem::path& data) const;

  /// For the task "language": what it writes after the prompt.
  std::string generate(const std::string& prompt, const GenerateOptions& options = {}) const;

  /// "loss", and the task's metrics.
  using Scores = std::map<std::string, double>;
  Scores evaluate(std::span<const Example> examples, std::span<const Value> targets) const;
  Scores evaluate_file(const std::filesystem::path& data) const;

  /// One step of the model file's optimizer on these examples, at a constant rate. Returns their
  /// loss before it. The preprocessing and the classes stay as they are.
  double train_step(std::span<const Example> examples, std::span<const Value> targets) const;

  /// As --task has it.
  std::string task() const;
  std::vector<std::string> inputs() const;
  /// In the order of a prediction's probabilities.
  std::vector<std::string> classes() const;
  const nn::Weights& weights() const;
  /// What `ingot inspect` prints.
  std::string inspect() const;

 private:
  struct State;
  explicit Model(std::shared_ptr<State> state) : state_(std::move(state)) {}
  std::vector<Prediction> predict_all(std::span<const Example> examples) const;

  std::shared_ptr<State> state_;
};

}  // namespace ingot
