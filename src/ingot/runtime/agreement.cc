#include "ingot/runtime/agreement.h"

#include <sstream>

#include "ingot/base/format.h"
#include "ingot/base/philox.h"
#include "ingot/compiler/error_propagation.h"
#include "ingot/graph/primitives/collectives.h"
#include "ingot/runtime/function.h"

namespace ingot {
namespace {

/// Between rank 0 and the first rank that is unlike it.
std::string difference_in_transfers(Communicator& ranks, const std::string& own) {
  const auto next = [](std::istream& lines) {
    std::string line;
    return std::getline(lines, line) ? line : "missing";
  };
  const std::string first = text_of_root(ranks, own, 0);
  for (int rank = 1; rank < ranks.size(); ++rank) {
    std::istringstream expected(first);
    std::istringstream actual(text_of_root(ranks, own, rank));
    for (int number = 1; expected || actual; ++number) {
      const std::string a = next(expected);
      const std::string b = next(actual);
      if (a != b)
        return fmt::format("number {} is {} on rank 0, but {} on rank {}", number, a, b, rank);
    }
  }
  return "they run on different kinds of device";
}

}  // namespace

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

std::string describe_transfers(const Plan& plan, const Sizes& sizes) {
  std::string lines;
  for (const Step& step : plan.steps) {
    if (step.node->op != Op::collective_start) continue;
    const Transfer transfer = Collective::transfer_of(*step.node, sizes);
    lines +=
        fmt::format("a {} of {}[{}]", step.node->attributes.text, transfer.dtype, transfer.count);
    if (transfer.pattern == Pattern::broadcast)
      lines += fmt::format(" from root {}", transfer.root);
    lines += '\n';
  }
  return lines;
}

bool agree_to_call(Communicator& ranks, std::int64_t digest, bool observed,
                   const std::function<std::string()>& describe) {
  std::int64_t largest[] = {digest, -digest, observed ? 1 : 0};
  if (const auto complaint = first_complaint(ranks, {}, largest)) throw FailedElsewhere(*complaint);
  if (largest[0] != -largest[1]) {
    throw Error(fmt::format("call: the ranks' collectives differ: {}.",
                            difference_in_transfers(ranks, describe())),
                "Every rank must call the same function, on the same kind of device, and give each "
                "collective the same number of elements.");
  }
  return largest[2] != 0;
}

void refuse_to_call(Communicator& ranks, const Error& error) {
  first_complaint(ranks, error.what());
}

}  // namespace ingot
