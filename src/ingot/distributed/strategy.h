#pragma once

// How a training run is spread over processes. `fit` calls this interface, and knows no more about
// ranks. Every process of a run must make the same calls, in the same order.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ingot/distributed/options.h"
#include "ingot/io/files.h"
#include "ingot/runtime/function.h"

namespace ingot::distributed {

/// What a process wants to happen next. The last of these that any asks for wins.
enum class Vote : std::uint8_t { go_on, save, stop };

/// What all processes of a run must have in common.
struct RunDescription {
  std::map<std::string, std::string> settings;
  std::int64_t examples;
  /// Of the examples. It takes time, so only a strategy that needs it asks.
  std::function<std::optional<std::uint32_t>()> checksum;
  std::vector<Variable> variables;
};

/// The base class is the strategy of a single process.
class Strategy {
 public:
  explicit Strategy(Function step) : step_(std::move(step)) {}
  virtual ~Strategy() = default;

  /// Throws if the processes describe different runs, and gives their variables the same values.
  virtual void start(const RunDescription& /*run*/) {}

  struct Part {
    std::int64_t first;
    std::int64_t count;
  };
  /// Which examples this process must load, of a batch of `total`.
  virtual Part part_of(std::int64_t total) const { return {0, total}; }

  /// Takes a step on that part, and returns the mean loss of the steps since it last returned one.
  /// It returns nothing while the processes' variables differ, as in a block of block momentum; the
  /// run cannot stop or be saved then. After a step that `ends_epoch`, they never differ.
  virtual std::optional<double> step(const Tensors& part, std::int64_t /*total*/,
                                     bool /*ends_epoch*/) {
    return step_.call(part)[0].item<double>();
  }
  /// The mean loss of the steps that have returned nothing since then.
  virtual double pending_loss() const { return 0; }

  /// Waits for all processes, and returns the vote that wins. `step` is for the log.
  virtual Vote decide(Vote own, std::int64_t /*step*/) const { return own; }
  /// Runs `work` in one process, the one that has the files, and returns its result in all.
  virtual std::string once(const std::function<std::string()>& work) const { return work(); }

  /// Throws if the processes' variables have drifted apart. Unless `always`, it may skip the check
  /// when the last one was recent.
  virtual void check_consistency(std::int64_t /*step*/, bool /*always*/) {}

  /// The strategy's own tensors for a checkpoint, in the process that `once` uses.
  virtual NamedTensors state_to_save() const { return {}; }
  /// After that process has loaded the `variables` and found the tensors `saved` beside them.
  virtual void restore(const std::vector<Variable>& /*variables*/, const NamedTensors& /*saved*/) {}

 private:
  Function step_;
};

/// The strategy for this launch. `step` was compiled for one process, and its only result is the
/// loss. `batch` is the usual number of examples in a step, on all ranks together.
std::unique_ptr<Strategy> make_strategy(const Function& step, std::int64_t batch,
                                        const ExchangeOptions& options);

}  // namespace ingot::distributed
