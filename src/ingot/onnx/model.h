#pragma once

// A model from an ONNX file: to run as it is, or to build into a graph and train.

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/nn/weights.h"
#include "ingot/onnx/format.h"

namespace ingot::onnx {

/// As in `CompileOptions`.
struct RunOptions {
  std::string device = "cpu";
  int threads = 0;
};

/// Copies share their weights and their compiled functions. Any thread may run one.
class Model {
 public:
  /// A damaged file is an `InputError`. So is one that Ingot cannot run, and the error lists all
  /// the operators and types that are missing.
  static Model load(const std::filesystem::path& path);
  /// `origin` names the bytes, or the file, in errors.
  static Model from_bytes(std::string_view bytes, std::string_view origin = "ONNX model");
  explicit Model(format::File file, std::string_view origin = "ONNX model");

  /// As the file declares them. Each input has a dtype, and none is an initializer.
  const std::vector<format::Value>& inputs() const;
  const std::vector<format::Value>& outputs() const;
  const std::map<std::string, std::string>& metadata() const;
  /// The parsed file, with its functions inlined. This is for Ingot's own use: in format.h, only
  /// `Value` and `Extent` are a stable interface.
  const format::File& file() const;

  /// The initializers of floats, under the file's names. Running statistics and PyTorch's buffers
  /// are state, and the others are parameters. Constants, such as Resize's scales, are not here.
  const nn::Weights& weights() const;

  /// An `input` for each of `inputs()`. An axis of no fixed size is a named dimension.
  Tensors placeholders() const;

  /// Builds the model on `inputs`, as a layer does, and returns its outputs. If `names` is not
  /// empty, it returns the values of those names instead, from anywhere in the graph. Only what
  /// they depend on is built, and an input that they do not need may be an empty `Tensor`.
  ///
  /// Weights are found under `scope`, or else made there with the file's values. So the scope may
  /// be a root of `weights()`, or any part of a larger model. In a training scope, dropout drops
  /// and batch normalization uses and updates its statistics.
  Tensors apply(const nn::Scope& scope, const Tensors& inputs,
                const std::vector<std::string>& names = {}) const;

  /// The outputs for these arguments, at the current `weights()`. The first call compiles for all
  /// sizes. A model whose structure depends on sizes, or whose shapes depend on values, is compiled
  /// again for each new set of them, and the most recent functions are cached.
  Tensors run(const Tensors& arguments, const RunOptions& options = {}) const;

  /// Writes `file()` with the current `weights()`, atomically.
  void save(const std::filesystem::path& path) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

inline Model load(const std::filesystem::path& path) { return Model::load(path); }

}  // namespace ingot::onnx
