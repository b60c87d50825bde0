#include "ingot/distributed/block_momentum.h"

#include "ingot/distributed/buckets.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/collectives.h"
#include "ingot/graph/walk.h"

namespace ingot::distributed {

BlockMomentum::BlockMomentum(const std::vector<Variable>& changed,
                             const std::vector<Variable>& trained,
                             const std::shared_ptr<Communicator>& ranks, const Device& device) {
  const Tensor share = input("share", {}, float64);
  const Tensor loss = input("loss", {}, float64);
  Tensors terms = {share * loss};
  std::vector<Variable> averaged;
  Updates ending;
  for (const Variable& variable : changed) {
    if (is_floating(variable.dtype())) {
      const DType wide = working_type(variable.dtype());
      terms.push_back(astype(share, wide) * astype(variable, wide));
      averaged.push_back(variable);
    } else {  // counters are not averaged: rank 0's stand
      ending.add({variable, prim::collective(Pattern::broadcast, variable, ranks)});
    }
  }
  const Tensors sums = sum_in_buckets(terms, ranks);
  ById<Tensor> means;
  for (std::size_t i = 0; i < averaged.size(); ++i) {
    const Variable& variable = averaged[i];
    means[variable.id()] = astype(sums[i + 1], variable.dtype());
    ending.add({variable, means[variable.id()]});
  }

  // During a block, a momentum's variable holds the parameter as the block before left it.
  Updates beginning;
  for (const Variable& parameter : trained) {
    const Variable& moved =
        momenta_.emplace_back(variable(zeros_like(parameter), parameter.name()));
    beginning |= {{parameter, parameter + (1 - 1.0 / ranks->size()) * moved}, {moved, parameter}};
    ending.add({moved, means.at(parameter.id()) - moved});
  }
  begin_ = compile({}, {}, compile_options(device, beginning));
  end_ = compile({share, loss}, {sums[0]}, compile_options(device, ending));
}

}  // namespace ingot::distributed
