#pragma once

// Chen and Huo's blockwise model-update filtering (2016), in Nesterov's form.

#include <memory>
#include <vector>

#include "ingot/base/communicator.h"
#include "ingot/runtime/function.h"

namespace ingot::distributed {

/// Ranks train alone for a block of steps, and then average all that the steps changed. An average
/// moves about as far as one rank did, where one process would have moved as far as all of them.
/// So each block starts further along the last one's way, by a momentum of 1 - 1 / ranks.
///
/// The optimizer's state is averaged too, so that between blocks all ranks hold the same bits.
class BlockMomentum {
 public:
  /// `changed` are all variables that a step updates; `trained` are the parameters among them.
  BlockMomentum(const std::vector<Variable>& changed, const std::vector<Variable>& trained,
                const std::shared_ptr<Communicator>& ranks, const Device& device);

  void begin_block() const { begin_(); }
  /// `share` is this rank's part of the block's examples. Returns the mean of the ranks' losses.
  double end_block(double share, double loss) const { return end_(share, loss)[0].item<double>(); }

  /// How far each parameter moved in the last block.
  const std::vector<Variable>& momenta() const { return momenta_; }

 private:
  std::vector<Variable> momenta_;
  Function begin_;
  Function end_;
};

}  // namespace ingot::distributed
