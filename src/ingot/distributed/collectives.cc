#include "ingot/distributed/collectives.h"

#include <limits>

#include "ingot/base/format.h"
#include "ingot/distributed/group.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/movement.h"
#include "ingot/graph/primitives/collectives.h"
#include "ingot/ops/math.h"

namespace ingot::distributed {
namespace {

/// Null for a rank that is alone.
std::shared_ptr<Communicator> company(std::shared_ptr<Communicator> ranks) {
  if (!ranks) ranks = world();
  return ranks && ranks->size() > 1 ? ranks : nullptr;
}

/// Neither MPI nor NCCL says what its maximum makes of NaN, so that travels apart.
Tensor max_over(const std::shared_ptr<Communicator>& ranks, const Tensor& x) {
  Tensor largest = prim::collective(Pattern::max, x, ranks);
  if (!is_floating(x.dtype())) return largest;
  const Tensor spoiled = prim::collective(Pattern::max, astype(isnan(x), int32), ranks);
  return where(spoiled > 0, std::numeric_limits<double>::quiet_NaN(), largest);
}

}  // namespace

Tensor all_reduce(const Operand& x, Combine combine, std::shared_ptr<Communicator> ranks) {
  ranks = company(std::move(ranks));
  const bool real = is_floating(x.dtype());
  Tensor y = astype(x, real ? working_type(x.dtype()) : int64);
  if (ranks)
    y = combine == Combine::max ? max_over(ranks, y) : prim::collective(Pattern::sum, y, ranks);
  if (combine == Combine::mean)
    return astype(y / (ranks ? ranks->size() : 1), floating_type(x.dtype()));
  return real || combine == Combine::max ? astype(y, x.dtype()) : y;
}

Tensor all_gather(const Operand& x, std::shared_ptr<Communicator> ranks) {
  if (x.rank() == 0) {
    throw Error("all_gather: expected an axis to join along, got a scalar.",
                "Give it one with expand_dims.");
  }
  ranks = company(std::move(ranks));
  if (!ranks) return x;
  Shape joined = x.shape();
  joined[0] = joined[0] * ranks->size();
  return reshape(prim::collective(Pattern::all_gather, x, ranks), joined);
}

Tensor broadcast(const Operand& x, int root, std::shared_ptr<Communicator> ranks) {
  ranks = company(std::move(ranks));
  const int size = ranks ? ranks->size() : 1;
  if (root < 0 || root >= size)
    fail("broadcast: expected a root from 0 to {}, got {}.", size - 1, root);
  return ranks ? prim::collective(Pattern::broadcast, x, ranks, root) : Tensor(x);
}

}  // namespace ingot::distributed
