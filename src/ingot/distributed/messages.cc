#include "ingot/distributed/messages.h"

#include "ingot/base/format.h"
#include "ingot/base/handshake.h"
#include "ingot/distributed/group.h"
#include "ingot/distributed/launched.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"

namespace ingot::distributed {
namespace {

/// Null until the ranks are joined, since the error to be reported may be that they cannot be.
HandshakeState* handshakes = nullptr;

}  // namespace

void propagate_errors(const std::function<void()>& work) {
  if (!launched()) return work();
  handshakes = &world()->handshakes;
  // What an earlier call propagated has been caught, so the next error is news again.
  if (error_was_propagated()) handshakes->last = HandshakeState::Last::completed;
  try {
    work();
  } catch (const std::exception& error) {
    propagate(*world(), error);
    throw;
  }
  barrier();
}

bool error_was_propagated() {
  return handshakes != nullptr && handshakes->last == HandshakeState::Last::propagated;
}

std::uint8_t all_reduce_max(std::uint8_t value) {
  return launched() ? handshake(*world(), value) : value;
}

void barrier() { all_reduce_max(0); }

std::string broadcast_bytes(std::string bytes) {
  if (!launched()) return bytes;
  barrier();
  return bytes_of_root(*world(), bytes, 0);
}

bool broadcast_flag(bool flag) { return all_reduce_max(flag && rank() == 0 ? 1 : 0) != 0; }

std::vector<std::string> all_gather_bytes(std::string mine) {
  if (!launched()) return {std::move(mine)};
  barrier();
  std::vector<std::string> all(size());
  for (int root = 0; root < size(); ++root) all[root] = bytes_of_root(*world(), mine, root);
  return all;
}

void check_consistent(std::string_view name, const std::string& value) {
  const std::string first = broadcast_bytes(value);
  if (first == value) return;
  throw InputError(fmt::format("The ranks disagree: {} is {}, but on rank 0 it is {}.", name,
                               printable(value), printable(first)),
                   "Give every rank the same data, model and settings.");
}

void broadcast_variables(const std::vector<Variable>& variables) {
  if (!launched()) return;
  check_consistent("the number of variables", std::to_string(variables.size()));
  for (const Variable& variable : variables) {
    check_consistent(fmt::format("'{}'", printable(variable.name())), to_string(type_of(variable)));
    const std::string bytes =
        broadcast_bytes(rank() == 0 ? std::string(chars_of(variable.value())) : "");
    if (rank() > 0) {
      variable.assign(
          from_bytes(std::as_bytes(std::span(bytes)), variable.shape(), variable.dtype()));
    }
  }
}

std::vector<std::string> gather_bytes(std::string mine) {
  barrier();
  std::vector<std::string> all;
  if (rank() > 0) {
    launched()->send(mine, 0);
    return all;
  }
  all.push_back(std::move(mine));
  for (int other = 1; other < size(); ++other) all.push_back(launched()->receive(other));
  return all;
}

std::string scatter_bytes(std::vector<std::string> parts) {
  barrier();
  if (rank() > 0) return launched()->receive(0);
  for (int other = 1; other < size(); ++other) launched()->send(parts[other], other);
  return std::move(parts[0]);
}

}  // namespace ingot::distributed
