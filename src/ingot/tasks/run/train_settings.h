#pragma once

// The settings of `ingot train`. Each also has a row in setting_table.cc.

#include <filesystem>
#include <optional>
#include <string>

#include "ingot/distributed/options.h"
#include "ingot/runtime/function.h"
#include "ingot/tasks/parts/records.h"
#include "ingot/tasks/pretrained/options.h"

namespace ingot::tasks {

/// An empty setting is taken from the model file, or else chosen to suit the data.
struct TrainSettings {
  std::filesystem::path data;
  std::filesystem::path out;
  /// By default, the test files in `data`, if it has any.
  std::optional<std::filesystem::path> test;
  /// How to read the data. It includes the task, and the rule for the validation split.
  ReadOptions read;
  /// A preset, a model file, or an ONNX file to fine-tune.
  std::string model;
  PretrainedOptions pretrained;
  /// The layers and parameters that are not trained.
  Strings freeze;
  /// The height and width to which images are brought.
  std::optional<std::int64_t> size;
  /// An earlier run, whose preprocessing, network and weights this one starts from.
  std::optional<std::filesystem::path> init;

  std::optional<std::int64_t> epochs;
  std::optional<std::int64_t> steps;
  std::optional<std::int64_t> batch;
  std::optional<double> lr;
  bool balance = false;
  /// The share of the examples that is held out.
  std::optional<double> validation;
  std::optional<std::int64_t> patience;
  /// The decay of a moving average of the weights; 0 for none.
  std::optional<double> average;
  /// Whether to end with the last epoch's weights, and not the best one's.
  bool last_weights = false;
  /// The MiB of a file that are shuffled together. A larger file streams.
  std::optional<double> window;
  std::uint64_t seed = 0;
  distributed::ExchangeOptions exchange;

  // The rest do not change the trained weights, except that kinds of device round differently.

  bool resume = false;
  std::optional<std::int64_t> checkpoint_every;
  /// Each of these two runs before the first step, and sends the observer a table as a notice.
  bool check_gradients = false;
  bool profile = false;
  Device device;
};

}  // namespace ingot::tasks
