#include "ingot/distributed/block_momentum.h"

#include <map>

#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/movement.h"

namespace ingot::distributed {
namespace {

/// The type in which a variable is summed.
DType summed_as(DType dtype) { return is_floating(dtype) ? working_type(dtype) : int64; }

Function compile_updates(const Tensors& inputs, Updates updates, CompileOptions device) {
  device.updates = std::move(updates);
  return compile(inputs, {}, device);
}

Tensor summed_over(Communicator& ranks, const Tensor& mine) {
  const std::int64_t count = mine.size().value();
  Memory total = allocate(count * size_of(mine.dtype()));
  ranks.run({Pattern::sum, mine.dtype(), count, mine.bytes().data(), total.get()});
  return from_memory(std::move(total), mine.shape(), mine.dtype());
}

}  // namespace

BlockMomentum::BlockMomentum(const std::vector<Variable>& changed,
                             const std::vector<Variable>& trained,
                             std::shared_ptr<Communicator> ranks, const CompileOptions& device)
    : ranks_(std::move(ranks)) {
  std::map<DType, std::vector<Variable>> by_type;
  for (const Variable& variable : changed) by_type[summed_as(variable.dtype())].push_back(variable);

  const Tensor share = input("share", {}, float64);
  Tensors packed;
  Tensors sums;
  Updates ending;
  std::map<std::uint64_t, Tensor> means;
  for (const auto& [dtype, variables] : by_type) {
    Tensors pieces;
    for (const Variable& variable : variables)
      pieces.push_back(reshape(astype(variable, dtype), {variable.size()}));
    // Counters are not averaged: rank 0's stand.
    const Tensor factor = dtype == int64 ? full({}, ranks_->rank() == 0 ? 1 : 0, int64) : share;
    packed.push_back(concat(pieces, 0) * astype(factor, dtype));
    sums.push_back(input("sum", packed.back().shape(), dtype));
    Dim first = 0;
    for (const Variable& variable : variables) {
      const Tensor piece = prim::slice(sums.back(), 0, first, variable.size());
      means[variable.id()] = astype(reshape(piece, variable.shape()), variable.dtype());
      ending.add({variable, means[variable.id()]});
      first = first + variable.size();
    }
  }

  // During a block, a momentum's variable holds the parameter as the block before left it.
  Updates beginning;
  for (const Variable& parameter : trained) {
    const Variable& moved =
        momenta_.emplace_back(variable(zeros_like(parameter), parameter.name()));
    beginning |= {{parameter, parameter + (1 - 1.0 / ranks_->size()) * moved}, {moved, parameter}};
    ending.add({moved, means.at(parameter.id()) - moved});
  }
  begin_ = compile_updates({}, beginning, device);
  pack_ = compile({share}, packed, device);
  unpack_ = compile_updates(sums, ending, device);
}

double BlockMomentum::end_block(double share, double loss) const {
  Tensors values = pack_(share);
  for (Tensor& value : values) value = summed_over(*ranks_, on_host(value));
  unpack_.call(values);
  return summed_over(*ranks_, asarray({share * loss})).item<double>();
}

}  // namespace ingot::distributed
