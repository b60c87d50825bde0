#pragma once

#include <optional>

#include "ingot/distributed/block_momentum.h"
#include "ingot/distributed/data_parallel_step.h"
#include "ingot/distributed/options.h"
#include "ingot/train/training_step.h"

namespace ingot {

/// Takes a training step as this process must: alone, or as one of several ranks.
class Stepper {
 public:
  /// `batch` is the usual number of examples in a step, on all ranks together.
  Stepper(TrainingStep step, std::int64_t batch, const distributed::ExchangeOptions& options);

  /// Positions in a batch.
  struct Part {
    std::int64_t first;
    std::int64_t count;
  };
  /// The examples that this rank needs of a batch of `total`.
  Part part_of(std::int64_t total) const;

  /// Takes step `number`, on that part. Returns the mean loss of all steps since the ranks were
  /// last alike; or nothing, inside a block. A step that is `last` ends its block.
  std::optional<double> take(const Tensors& part, std::int64_t total, std::int64_t number,
                             bool last);

  /// Inside a block: the mean loss of its steps so far, for which the ranks meet.
  double loss_in_block() const;

  /// The state of block momentum, which all ranks share, and that of 1-bit gradients, which is
  /// each rank's own.
  std::vector<Variable> momenta() const;
  std::vector<Variable> residuals() const;

 private:
  /// What has been taken of a block, by all ranks and by this one.
  struct Block {
    std::int64_t steps = 0;
    std::int64_t examples = 0;
    std::int64_t own_examples = 0;
    double own_loss = 0;
  };

  distributed::Share share_of(std::int64_t total) const;
  double run_share(const Tensors& part, const distributed::Share& share) const;

  TrainingStep step_;
  /// The fewest examples for which a rank is put to work.
  std::int64_t least_;
  std::int64_t block_steps_;
  std::optional<distributed::DataParallelStep> parallel_;
  std::optional<distributed::BlockMomentum> momentum_;
  Block block_;
};

}  // namespace ingot
