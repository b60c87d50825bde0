#pragma once

// One training step, taken by several ranks on their parts of a batch.

#include <cstdint>
#include <memory>
#include <vector>

#include "ingot/base/communicator.h"
#include "ingot/runtime/function.h"

namespace ingot::distributed {

class RowExchange;

/// How the ranks exchange gradients.
enum class Exchange : std::uint8_t {
  exact,    // as they are
  one_bit,  // as signs; what that loses is added to the next step's
  none,     // not at all: each rank trains alone, and only its random draws know of the others
};

/// A rank's examples in a batch of `total`: `count` of them, from number `first` on. A rank with a
/// count of 0 must still pass some examples, which get a weight of zero.
struct Share {
  std::int64_t first;
  std::int64_t count;
  std::int64_t total;
};

/// Compiles a step that was written for one process, with the batch as the first axis of `inputs`,
/// for one rank among several. Variables that start equal on all ranks keep identical bits.
class DataParallelStep {
 public:
  DataParallelStep(const Tensors& inputs, const Tensor& loss, CompileOptions options,
                   std::shared_ptr<Communicator> ranks, Exchange exchange = Exchange::exact);

  /// Every rank calls it, and gets the whole batch's loss; with `Exchange::none`, its own. If it
  /// fails on one rank, it throws on all and changes no variable on any.
  double run(const Tensors& batch, const Share& share) const;

  /// With `Exchange::one_bit`, the quantization error that will be added to each parameter's next
  /// gradient. Each has its parameter's shape and name, and each rank has its own.
  const std::vector<Variable>& residuals() const { return residuals_; }
  /// The variables that an optimizer changes.
  const std::vector<Variable>& trained() const { return trained_; }
  const Function& function() const { return function_; }

 private:
  std::shared_ptr<const RowExchange> rows_;
  std::vector<Variable> trained_;
  std::vector<Variable> residuals_;
  Function function_;
};

}  // namespace ingot::distributed
