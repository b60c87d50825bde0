#pragma once

// The part of a model that came from an ONNX file. It stands between the encoders and the layers.

#include <filesystem>

#include "ingot/onnx/model.h"
#include "ingot/tasks/parts/parts.h"

namespace ingot::tasks {

class Pretrained {
 public:
  /// Its one output is the features.
  explicit Pretrained(onnx::Model network);
  /// From a file that holds a `skeleton`, and the weights of the whole model.
  Pretrained(const std::filesystem::path& path, std::string_view checksum,
             const nn::Weights& weights);

  /// An ONNX file of the graph alone: the weights have become inputs.
  const std::string& skeleton() const { return skeleton_; }
  std::string checksum() const;
  const onnx::format::Graph& graph() const { return network_.file().graph; }

  /// What one encoder made, and the name of the input that it is for.
  struct Argument {
    std::string input;
    bool is_image = false;
    Padded features;
  };
  /// The features, with their channels last. Arguments for one input stand side by side.
  Padded apply(const nn::Scope& scope, const std::vector<Argument>& arguments) const;

 private:
  std::string skeleton_;
  onnx::Model network_;
};

// ONNX does not say what an input is for, so these functions guess from exporters' conventions.
// Stored runs depend on them: decide any new convention at training, and store it in the config.

/// The size of an axis, if the file fixes it.
std::optional<std::int64_t> fixed_size(const onnx::format::Value& input, std::size_t axis);
bool has_channels_last(const onnx::format::Value& input);
/// [batch, time]: 1 for a token, and 0 for padding.
bool is_padding_mask(const onnx::format::Value& input);
/// Which of two texts each token belongs to. With one text, they are all 0.
bool is_token_types(const onnx::format::Value& input);

}  // namespace ingot::tasks
