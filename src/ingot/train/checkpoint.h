#pragma once

// One file with all that a run needs to go on. docs/formats.md describes it.

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "ingot/nn/weights.h"
#include "ingot/train/history.h"

namespace ingot {

class Checkpoint {
 public:
  /// By name, what a run must share with the one that it resumes.
  using Settings = std::map<std::string, std::string>;

  Checkpoint(std::filesystem::path path, Settings settings)
      : path_(std::move(path)), settings_(std::move(settings)) {}

  /// Includes variables, as "group/name". One that is included already keeps its first place.
  void add(std::string_view group, const Variable& variable);
  void add(std::string_view group, const nn::Weights& weights);

  /// Replaces the file atomically.
  void save(const FitState& state) const;
  /// Restores the variables, and gives `planned` as far as the saved run had come. If the file is
  /// damaged or from another run, it throws an `InputError` and changes nothing.
  FitState load(const Progress& planned) const;

 private:
  std::filesystem::path path_;
  Settings settings_;
  std::map<std::string, Variable> variables_;
  std::set<std::uint64_t> ids_;
};

/// The weights that the run would have ended with if it had been stopped at this checkpoint.
nn::Weights weights_in_checkpoint(const std::filesystem::path& path);

}  // namespace ingot
