#include "ingot/runtime/agreement.h"

#include "ingot/base/philox.h"
#include "ingot/compiler/collectives.h"
#include "ingot/runtime/function.h"

namespace ingot {

std::int64_t digest_of_transfers(const Plan& plan, const Sizes& sizes) {
  std::uint64_t digest = 0;
  for (const Step& step : plan.steps) {
    if (!is_collective(step.node->op)) continue;
    digest = derive_key(digest, step.visits_host ? 1 : 0);  // which tells the kinds of device apart
    if (step.node->op != Op::collective_start) continue;
    const Transfer transfer = Collective::transfer_of(*step.node, sizes);
    digest = derive_key(digest, static_cast<int>(transfer.pattern));
    digest = derive_key(digest, static_cast<int>(transfer.dtype));
    digest = derive_key(derive_key(digest, transfer.count), transfer.root);
  }
  return static_cast<std::int64_t>(digest >> 1);
}

bool agree_to_call(Communicator& ranks, std::int64_t digest, bool observed) {
  std::int64_t largest[] = {digest, -digest, observed ? 1 : 0};
  if (const auto complaint = first_complaint(ranks, {}, largest)) throw FailedElsewhere(*complaint);
  if (largest[0] != -largest[1]) {
    throw Error("call: the ranks' collectives differ.",
                "Every rank must call the same function, on the same kind of device, and give each "
                "collective the same number of elements.");
  }
  return largest[2] != 0;
}

void refuse_to_call(Communicator& ranks, const Error& error) {
  first_complaint(ranks, error.what());
}

}  // namespace ingot
