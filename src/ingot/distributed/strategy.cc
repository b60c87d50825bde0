#include "ingot/distributed/strategy.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "ingot/base/format.h"
#include "ingot/distributed/group.h"
#include "ingot/distributed/messages.h"

namespace ingot {

using distributed::Exchange;
using distributed::Share;

Stepper::Stepper(TrainingStep step, std::int64_t batch, const distributed::ExchangeOptions& options)
    : step_(std::move(step)),
      // Batch norm cannot normalize one example, so a short batch leaves some ranks idle instead.
      least_(batch / distributed::size() >= 2 ? 2 : 1),
      block_steps_(options.block_momentum.value_or(1)) {
  // A block of one step would send more than no blocks do. It is what `true` converts to.
  if (options.block_momentum && block_steps_ < 2)
    fail("fit: block momentum is the steps in a block, such as 32: expected at least 2, got {}.",
         block_steps_);
  if (options.one_bit && options.block_momentum)
    fail("fit: block momentum sends no gradients, so it cannot go with 1-bit gradients.");
  if (distributed::size() == 1) return;
  const Exchange exchange = options.block_momentum ? Exchange::none
                            : options.one_bit      ? Exchange::one_bit
                                                   : Exchange::exact;
  parallel_.emplace(step_.function_.inputs(), step_.loss_, step_.options_, distributed::world(),
                    exchange);
  if (!options.block_momentum) return;
  std::vector<Variable> changed;
  for (const Update& update : step_.options_.updates) changed.push_back(update.variable);
  momentum_.emplace(changed, parallel_->trained(), distributed::world(), step_.device());
}

Share Stepper::share_of(std::int64_t total) const {
  const std::int64_t rank = distributed::rank();
  const std::int64_t busy = std::clamp<std::int64_t>(total / least_, 1, distributed::size());
  if (rank >= busy) return {0, 0, total};
  return {rank * (total / busy) + std::min(rank, total % busy),
          total / busy + (rank < total % busy ? 1 : 0), total};
}

Stepper::Part Stepper::part_of(std::int64_t total) const {
  const Share share = share_of(total);
  return {share.first, share.count > 0 ? share.count : std::min<std::int64_t>(total, 2)};
}

double Stepper::run_share(const Tensors& part, const Share& share) const {
  try {
    return parallel_->run(part, share);
  } catch (const Error& error) {
    if (share.count != 1 || error.kind() != ErrorKind::too_few_values) throw;
    throw error.with_remedy(
        fmt::format("The batch of {} is divided among {} ranks, which leaves this one a "
                    "single example. Raise the batch to at least {}.",
                    share.total, distributed::size(), 2 * distributed::size()));
  }
}

std::optional<double> Stepper::take(const Tensors& part, std::int64_t total, std::int64_t number,
                                    bool last) {
  if (!parallel_) return step_.run(part, number);
  if (momentum_ && block_.steps == 0) momentum_->begin_block();
  const Share share = share_of(total);
  const double loss = step_.watch(part, number, [&] { return run_share(part, share); });
  if (!momentum_) return loss;

  block_.examples += total;
  block_.own_examples += share.count;
  block_.own_loss += loss * static_cast<double>(share.count);
  if (++block_.steps < block_steps_ && !last) return std::nullopt;
  const Block block = std::exchange(block_, {});
  const auto own = static_cast<double>(block.own_examples);
  distributed::barrier();
  return momentum_->end_block(own / static_cast<double>(block.examples),
                              block.own_loss / std::max(own, 1.0));
}

double Stepper::loss_in_block() const {
  double total = 0;
  for (const std::string& bytes : distributed::all_gather_bytes(
           {reinterpret_cast<const char*>(&block_.own_loss), sizeof(double)})) {
    double loss = 0;
    std::memcpy(&loss, bytes.data(), sizeof(loss));
    total += loss;
  }
  return total / static_cast<double>(block_.examples);
}

std::vector<Variable> Stepper::momenta() const {
  return momentum_ ? momentum_->momenta() : std::vector<Variable>();
}

std::vector<Variable> Stepper::residuals() const {
  return parallel_ ? parallel_->residuals() : std::vector<Variable>();
}

}  // namespace ingot
