#include "ingot/distributed/messages.h"

#include <cmath>

#include "ingot/base/format.h"
#include "ingot/distributed/group.h"
#include "ingot/distributed/launched.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"
#include "ingot/runtime/function.h"

namespace ingot::distributed {
namespace {

/// How long a rank that has failed waits to tell the others. They may be inside a step, waiting for
/// it, where only the end of the job can reach them.
constexpr double kPatience = 5;

// A failure outranks every vote, and one that began on a rank outranks its echoes. The rank is
// subtracted, so that the first of them speaks.
constexpr std::int64_t kEcho = std::int64_t{1} << 32;
constexpr std::int64_t kFailure = 2 * kEcho;

/// What the others know of the error that is being thrown on this rank.
enum class News : std::uint8_t { untold, told, undeliverable };
News news = News::untold;

int speaker_of(std::int64_t outcome) { return static_cast<int>((kFailure - outcome) % kEcho); }

/// The speaker's error. Its first letter says whether it is an `InputError`.
std::string hear(std::int64_t outcome, std::string mine) {
  launched()->broadcast(mine, speaker_of(outcome));
  news = News::told;
  return mine;
}

[[noreturn]] void repeat(std::int64_t outcome, std::string_view error) {
  const std::string cause = fmt::format("On rank {}: {}", speaker_of(outcome), error.substr(1));
  if (error[0] == 'i') throw InputError(cause);
  throw Error(cause, {}, Site());
}

/// Returns if this rank's own error is the one to throw.
void announce(const std::exception& error) {
  if (news != News::untold) return;
  const bool echo = dynamic_cast<const FailedElsewhere*>(&error) != nullptr;
  const std::optional<RollCall> roll =
      launched()->largest({0, (echo ? kEcho : kFailure) - rank()}, echo ? HUGE_VAL : kPatience);
  if (!roll || absence_in(*roll, size())) {
    news = News::undeliverable;
    return;
  }
  const std::int64_t outcome = (*roll)[1];
  const char* const kind = dynamic_cast<const InputError*>(&error) != nullptr ? "i" : "e";
  const std::string first = hear(outcome, kind + std::string(error.what()));
  if (echo && outcome > kEcho) repeat(outcome, first);
}

}  // namespace

void propagate_errors(const std::function<void()>& work) {
  if (!launched()) return work();
  if (news == News::told) news = News::untold;
  try {
    work();
  } catch (const std::exception& error) {
    announce(error);
    throw;
  }
  barrier();
}

bool error_was_propagated() { return news == News::told; }

std::uint8_t all_reduce_max(std::uint8_t vote) {
  if (!launched()) return vote;
  const std::optional<RollCall> roll = launched()->largest({0, vote}, HUGE_VAL);
  if (!roll) fail("This rank has been out of step with the others since its last error.");
  if (const std::optional<std::string> absence = absence_in(*roll, size())) {
    news = News::undeliverable;
    throw Error(*absence, {}, Site());
  }
  const std::int64_t outcome = (*roll)[1];
  if (outcome > UINT8_MAX) repeat(outcome, hear(outcome, {}));
  news = News::untold;
  return static_cast<std::uint8_t>(outcome);
}

void barrier() { all_reduce_max(0); }

std::string broadcast_bytes(std::string bytes) {
  barrier();
  if (launched()) launched()->broadcast(bytes, 0);
  return bytes;
}

bool broadcast_flag(bool flag) { return all_reduce_max(flag && rank() == 0 ? 1 : 0) != 0; }

std::vector<std::string> all_gather_bytes(std::string mine) {
  barrier();
  std::vector<std::string> all(size());
  all[rank()] = std::move(mine);
  for (int root = 0; launched() && root < size(); ++root) launched()->broadcast(all[root], root);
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
    std::string bytes;
    if (rank() == 0) {
      const Tensor value = variable.value();
      bytes.assign(reinterpret_cast<const char*>(value.bytes().data()), value.bytes().size());
    }
    bytes = broadcast_bytes(std::move(bytes));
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
