#include "ingot/distributed/strategy.h"

#include <algorithm>
#include <set>
#include <utility>

#include "ingot/base/format.h"
#include "ingot/base/log.h"
#include "ingot/base/text.h"
#include "ingot/data/batches.h"
#include "ingot/distributed/block_momentum.h"
#include "ingot/distributed/data_parallel_step.h"
#include "ingot/distributed/exchange_state.h"
#include "ingot/distributed/group.h"
#include "ingot/distributed/messages.h"
#include "ingot/graph/node.h"

namespace ingot::distributed {
namespace {

/// Comparing the ranks' variables takes about as long as a step, and an epoch may be just one.
constexpr std::int64_t kLeastStepsBetweenChecks = 100;

void check_same_data(const std::string& own) {
  if (broadcast_bytes(own) == own) return;
  throw InputError("fit: the examples are not the same as on rank 0.",
                   "Give every rank all the data, in the same order, and do not shard it: fit "
                   "divides each batch.");
}

void check_same_values(const std::vector<Variable>& variables, std::int64_t step) {
  constexpr std::size_t kWidth = 16;
  std::string own;
  for (const Variable& variable : variables)
    own += fmt::format("{:{}x}", std::hash<std::string_view>()(chars_of(variable.value())), kWidth);
  const std::string first = broadcast_bytes(own);
  std::vector<Variable> drifted;
  for (std::size_t at = 0; at < own.size(); at += kWidth) {
    if (first.compare(at, kWidth, own, at, kWidth) != 0) drifted.push_back(variables[at / kWidth]);
  }
  if (drifted.empty()) return;
  // The smallest, such as a learning rate, is the likeliest to have spoiled the others.
  const Variable smallest =
      std::ranges::min(drifted, {}, [](const Variable& x) { return x.size().value(); });
  throw Error(
      fmt::format(
          "fit: the ranks have drifted apart: after step {}, the {} variable '{}' is not "
          "the same as on rank 0{}.",
          step, to_string(type_of(smallest)), printable(smallest.name()),
          drifted.size() > 1 ? fmt::format(", along with {} more", drifted.size() - 1) : ""),
      "What a callback sets, it must set alike on every rank. Hosts with unlike processors need "
      "the same INGOT_ISA.");
}

/// Every rank takes a part of each batch, and they exchange gradients in each step.
class DataParallel : public Strategy {
 public:
  DataParallel(const Function& step, std::int64_t batch, const ExchangeOptions& options)
      : Strategy(step),
        options_(options),
        parallel_(step.inputs(), step.outputs()[0], step.options(), world(),
                  options.block_momentum ? Exchange::none
                  : options.one_bit      ? Exchange::one_bit
                                         : Exchange::exact),
        state_{.residuals = parallel_.residuals()},
        least_(batch / size() >= kSmallestBatch ? kSmallestBatch : 1) {}

  void start(const RunDescription& run) override {
    const std::optional<std::uint32_t> checksum = run.checksum();
    auto settings = run.settings;
    settings["one_bit"] = fmt::format("{}", options_.one_bit);
    settings["block_momentum"] = std::to_string(options_.block_momentum.value_or(0));
    for (const auto& [name, value] : settings) check_consistent("the setting " + name, value);
    check_same_data(fmt::format("{} {}", run.examples, checksum.value_or(0)));
    std::set<std::uint64_t> ids;
    for (const Variable& variable : run.variables) {
      if (ids.insert(variable.id()).second) replicated_.push_back(variable);
    }
    broadcast_variables(replicated_);
  }

  Part part_of(std::int64_t total) const override {
    const Share share = share_of(total);
    return {share.first, share.count > 0 ? share.count : std::min(total, kSmallestBatch)};
  }

  std::optional<double> step(const Tensors& part, std::int64_t total, bool /*ends*/) override {
    return run(part, share_of(total));
  }

  // Only rank 0's clock decides when to save.
  Vote decide(Vote own, std::int64_t step) const override {
    if (own == Vote::save && rank() > 0) own = Vote::go_on;
    const auto vote = static_cast<Vote>(all_reduce_max(static_cast<std::uint8_t>(own)));
    if (vote != Vote::stop) return vote;
    // A rank that did not ask to stop would not know why it does.
    const std::vector<std::string> wishes = all_gather_bytes(own == Vote::stop ? "stop" : "");
    if (rank() == 0 && std::ranges::count(wishes, "stop") < size()) {
      log_message(LogLevel::info,
                  fmt::format("Rank {} stops the run after step {}.",
                              std::ranges::find(wishes, "stop") - wishes.begin(), step));
    }
    return vote;
  }

  std::string once(const std::function<std::string()>& work) const override {
    return broadcast_bytes(rank() == 0 ? work() : "");
  }

  void check_consistency(std::int64_t step, bool always) override {
    if (!always && step - checked_at_ < kLeastStepsBetweenChecks) return;
    // No rank may go on to save until all have passed.
    propagate_errors([&] { check_same_values(replicated_, step); });
    checked_at_ = step;
  }

  NamedTensors state_to_save() const override { return state_.gather(); }

  void restore(const std::vector<Variable>& variables, const NamedTensors& saved) override {
    broadcast_variables(variables);
    state_.restore(saved);
  }

 protected:
  Share share_of(std::int64_t total) const {
    const std::int64_t own = rank();
    const std::int64_t busy = std::clamp<std::int64_t>(total / least_, 1, size());
    if (own >= busy) return {0, 0, total};
    return {own * (total / busy) + std::min(own, total % busy),
            total / busy + (own < total % busy ? 1 : 0), total};
  }

  double run(const Tensors& part, const Share& share) const {
    try {
      return parallel_.run(part, share);
    } catch (const Error& error) {
      if (share.count != 1 || error.kind() != ErrorKind::too_few_values) throw;
      throw error.with_remedy(
          fmt::format("The batch of {} is divided among {} ranks, which leaves this one a "
                      "single example. Raise the batch to at least {}.",
                      share.total, size(), kSmallestBatch * size()));
    }
  }

  ExchangeOptions options_;
  DataParallelStep parallel_;
  ExchangeState state_;

 private:
  /// The fewest examples for which a rank is put to work. A short batch leaves the others idle.
  std::int64_t least_;
  /// The variables that must hold the same bits on all ranks.
  std::vector<Variable> replicated_;
  std::int64_t checked_at_ = 0;
};

/// Ranks train alone for a block of steps, and then combine their changes.
class Blockwise final : public DataParallel {
 public:
  Blockwise(const Function& step, std::int64_t batch, const ExchangeOptions& options)
      : DataParallel(step, batch, options),
        momentum_(updated_by(step), parallel_.trained(), world(), device_of(step.options())) {
    state_.momenta = momentum_.momenta();
  }

  std::optional<double> step(const Tensors& part, std::int64_t total, bool ends_epoch) override {
    if (block_.steps == 0) momentum_.begin_block();
    const Share share = share_of(total);
    block_.own_loss += run(part, share) * static_cast<double>(share.count);
    block_.own_examples += share.count;
    block_.examples += total;
    if (++block_.steps < options_.block_momentum && !ends_epoch) return std::nullopt;
    const Block block = std::exchange(block_, {});
    const auto own = static_cast<double>(block.own_examples);
    return momentum_.end_block(own / static_cast<double>(block.examples),
                               block.own_loss / std::max(own, 1.0));
  }

  double pending_loss() const override {
    double total = 0;
    for (const std::string& loss : all_gather_bytes(fmt::format("{}", block_.own_loss)))
      total += number_from<double>(loss).value_or(0);
    return total / static_cast<double>(block_.examples);
  }

 private:
  /// What has been taken of a block, by all ranks and by this one.
  struct Block {
    std::int64_t steps = 0;
    std::int64_t examples = 0;
    std::int64_t own_examples = 0;
    double own_loss = 0;
  };

  static std::vector<Variable> updated_by(const Function& step) {
    std::vector<Variable> variables;
    for (const Update& update : step.options().updates) variables.push_back(update.variable);
    return variables;
  }

  BlockMomentum momentum_;
  Block block_;
};

}  // namespace

std::unique_ptr<Strategy> make_strategy(const Function& step, std::int64_t batch,
                                        const ExchangeOptions& options) {
  // A block of one step would send more than no blocks do. It is what `true` converts to.
  if (const std::int64_t steps = options.block_momentum.value_or(2); steps < 2)
    fail("fit: block momentum is the steps in a block, such as 32: expected at least 2, got {}.",
         steps);
  if (options.one_bit && options.block_momentum)
    fail("fit: block momentum sends no gradients, so it cannot go with 1-bit gradients.");
  if (size() == 1) return std::make_unique<Strategy>(step);
  if (options.block_momentum) return std::make_unique<Blockwise>(step, batch, options);
  return std::make_unique<DataParallel>(step, batch, options);
}

}  // namespace ingot::distributed
