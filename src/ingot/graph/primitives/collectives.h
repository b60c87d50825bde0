#pragma once

// Values that travel between ranks.
//
// collective_start(sent) gives the place that the values will arrive in, and a ticket.
// collective_wait(place, ticket, sent) gives that place once they have, and keeps `sent` alive
// until then. A wait without operands is the point at which the ranks tell each other of failed
// checks; only the compiler makes one.

#include <memory>

#include "ingot/base/communicator.h"
#include "ingot/graph/node.h"

namespace ingot {

inline bool is_collective(Op op) { return op == Op::collective_start || op == Op::collective_wait; }

/// The attributes of either node.
struct Collective {
  explicit Collective(const Attributes& attributes);

  /// For a start or its wait, without the addresses.
  static Transfer transfer_of(const Node& node, const Sizes& sizes);
  /// Whether the node is a wait without operands.
  static bool shares_failures(const Node& node) {
    return node.op == Op::collective_wait && node.operands.empty();
  }

  Pattern pattern;
  int root;
  /// Transfers start in the order in which they were made, which is the same on every rank.
  std::int64_t turn;
  std::shared_ptr<Communicator> ranks;
};

namespace prim {

/// `gather` adds a first axis with an entry for each rank, and `scatter` expects one. The gradient
/// is that of the sum of all ranks' costs.
Tensor collective(Pattern pattern, const Tensor& x, const std::shared_ptr<Communicator>& ranks,
                  int root = 0);

}  // namespace prim
}  // namespace ingot
