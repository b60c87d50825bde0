#pragma once

// One file with all that a run needs to resume. docs/command/formats.md describes it.

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "ingot/nn/weights.h"
#include "ingot/train/history.h"

namespace ingot {

/// What a checkpoint keeps of a state, in a binary form that can be sent to other processes.
std::string state_to_bytes(const FitState& state);
FitState state_from_bytes(const std::string& bytes);

class Checkpoint {
 public:
  /// The settings, by name, that must be the same when the run resumes.
  using Settings = std::map<std::string, std::string>;

  /// `data` is a checksum of the examples, if they have one.
  Checkpoint(std::filesystem::path path, Settings settings, std::optional<std::uint32_t> data = {})
      : path_(std::move(path)), settings_(std::move(settings)), data_(data) {}

  /// Adds variables, under the names "group/name". A variable that was added before keeps its first
  /// name.
  void add(std::string_view group, const Variable& variable);
  void add(std::string_view group, const nn::Weights& weights);
  /// Adds the optimizers' settings. On loading, each must equal the saved one, if the file has it.
  void add_optimizers(std::map<std::string, double> settings) { optimizers_ = std::move(settings); }

  std::vector<Variable> variables() const;

  /// Replaces the file atomically. `exchange` is the state of the run's `distributed::Strategy`.
  void save(const FitState& state, NamedTensors exchange) const;
  /// Restores the variables, and returns how far the saved run had come, which may not be beyond
  /// what is `planned`. The strategy's tensors go to `exchange`. If the file is damaged or from
  /// another run, it throws an `InputError` and changes no variable.
  FitState load(const Progress& planned, NamedTensors& exchange);

 private:
  std::filesystem::path path_;
  Settings settings_;
  std::optional<std::uint32_t> data_;
  /// The optimizers' learning rates when the run began, by the names of their variables.
  std::map<std::string, double> first_rates_;
  std::map<std::string, double> optimizers_;
  std::map<std::string, Variable> variables_;
  std::set<std::uint64_t> ids_;
};

/// The settings of the run that wrote the file. Empty if the file does not exist.
Checkpoint::Settings settings_in_checkpoint(const std::filesystem::path& path);
/// How far the run had come. The file does not hold the planned `epochs` and `steps`.
FitState state_in_checkpoint(const std::filesystem::path& path);

/// The weights that the run would have ended with if it had been stopped at this checkpoint.
nn::Weights weights_in_checkpoint(const std::filesystem::path& path);

}  // namespace ingot
