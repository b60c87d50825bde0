#pragma once

#include "ingot/tasks/parts.h"
#include "ingot/tasks/presets.h"

namespace ingot::tasks {

/// All that takes records to predictions: an encoder for each input, a network, a goal, and
/// weights.
class Model {
 public:
  /// The description of a new model. Its encoders learn from `rows` alone.
  static Description learn(const Records& records, const RowIds& rows, const Format& format,
                           const Goal::Kind& task, const Preset& preset);
  Model(Description description, nn::Weights weights);

  const Description& description() const { return description_; }
  const nn::Weights& weights() const { return weights_; }
  const Goal& goal() const { return *goal_; }
  /// A line for each input, one for the task and one for the network.
  std::vector<std::pair<std::string, std::string>> summary() const;

  /// Reads more data as the training data was read, but where `options` say otherwise.
  Records read(const std::filesystem::path& path, ReadOptions options, Purpose purpose) const;

  struct Examples {
    Dataset columns;
    /// How many of the columns belong to each input. One more holds the targets, if they are there.
    std::vector<std::size_t> input_columns;
    Strings targets;

    Examples select(const RowIds& rows) const;
  };
  Examples encode(const Records& records, Purpose purpose) const;

  struct Graph {
    /// Placeholders for `Dataset::tensors`.
    Tensors inputs;
    Padded outputs;
    /// Defined if the examples have targets.
    Loss loss;
  };
  /// For batches of examples like these.
  Graph graph(const nn::Scope& scope, const Examples& examples, double smoothing = 0) const;

 private:
  struct Input {
    std::string name;
    std::string kind;
    std::shared_ptr<const Encoder> encoder;
  };

  Description description_;
  nn::Weights weights_;
  std::vector<Input> inputs_;
  Network network_;
  const Goal::Kind* task_;
  std::shared_ptr<const Goal> goal_;
};

/// Throws an `InputError` if the source has no examples, unless it is for a prediction.
Records read_records(const Source& source, const Format& format);

}  // namespace ingot::tasks
