#include "ingot/base/handshake.h"

#include <cmath>
#include <sstream>

#include "ingot/base/format.h"

namespace ingot {
namespace {

using Last = HandshakeState::Last;

/// How long a rank that has failed waits to tell the others. They may be waiting for its part in a
/// transfer, where only the end of the job can reach them.
constexpr double kSecondsToPropagate = 5;

/// All ranks learn the most serious news, which is the last here, from the first rank that has it.
enum class News : std::uint8_t {
  none,
  call_failed,  // the call throws, and the ranks may go on to another
  echo,         // this rank is giving up because of another's failure
  error,        // this rank is giving up because of its own
  ended,
};

struct Greeting {
  News news = News::none;
  std::string_view message;
  bool input_error = false;
  std::int64_t digest = 0;
  /// Only a rank that has ended sends a negative one.
  std::int64_t value = 0;
  /// None in a call, which spins for the sake of latency, and counts what it sends.
  std::optional<double> seconds;
};

struct Reply {
  News news = News::none;
  /// The news, with the number of the rank that it is from.
  std::string message;
  bool input_error = false;
  bool same_digests = true;
  std::int64_t largest_value = 0;
};

template <class T>
Transfer transfer_of(Pattern pattern, const T* from, T* to, std::int64_t count, int root = 0) {
  return {pattern,
          sizeof(T) == 1 ? uint8 : int64,
          count,
          reinterpret_cast<const std::byte*>(from),
          reinterpret_cast<std::byte*>(to),
          root};
}

Reply shake_hands(Communicator& ranks, const Greeting& own) {
  auto& [last, sent, largest] = ranks.handshakes;
  const int size = ranks.size();
  if (last != Last::timed_out) {
    const int urgency = static_cast<int>(own.news) * size + size - 1 - ranks.rank();
    sent = {2 * urgency + (own.input_error ? 1 : 0), own.digest, -own.digest, own.value};
    const Transfer all_reduce = transfer_of(Pattern::max, sent.data(), largest.data(), 4);
    if (!own.seconds) ranks.count(all_reduce);
    last = ranks.run_control(all_reduce, own.seconds) ? Last::completed : Last::timed_out;
  }
  if (last == Last::timed_out)
    return {News::ended, "This rank has been out of step with the others since its last error."};

  Reply reply{.news = static_cast<News>(largest[0] / 2 / size),
              .input_error = largest[0] % 2 == 1,
              .same_digests = largest[1] == -largest[2],
              .largest_value = largest[3]};
  const int from = size - 1 - static_cast<int>(largest[0] / 2 % size);
  if (reply.news == News::ended) {
    last = Last::rank_ended;
    reply.message = fmt::format(
        "Rank {} has ended, while this one waits for it.\n  Every rank must make each call of fit, "
        "of train, and of a function that holds a collective.",
        from);
  } else if (reply.news == News::call_failed) {
    reply.message =
        fmt::format("Rank {} failed: {}", from, bytes_of_root(ranks, own.message, from));
  } else if (reply.news != News::none) {
    last = Last::propagated;
    reply.message = fmt::format("On rank {}: {}", from, bytes_of_root(ranks, own.message, from));
  }
  return reply;
}

[[noreturn]] void throw_news(const Reply& reply) {
  if (reply.input_error) throw InputError(reply.message);
  throw FailedElsewhere(reply.message);
}

/// Between rank 0 and the first rank that differs from it.
std::string difference_in_transfers(Communicator& ranks, const std::string& own) {
  const auto next = [](std::istream& lines) {
    std::string line;
    return std::getline(lines, line) ? line : "missing";
  };
  const std::string first = bytes_of_root(ranks, own, 0);
  for (int rank = 1; rank < ranks.size(); ++rank) {
    std::istringstream expected(first);
    std::istringstream actual(bytes_of_root(ranks, own, rank));
    for (int number = 1; expected || actual; ++number) {
      const std::string a = next(expected);
      const std::string b = next(actual);
      if (a != b)
        return fmt::format("number {} is {} on rank 0, but {} on rank {}", number, a, b, rank);
    }
  }
  return "they run on different kinds of device";
}

std::int64_t checked_handshake(Communicator& ranks, const Greeting& own,
                               const std::function<std::string()>& describe) {
  const Reply reply = shake_hands(ranks, own);
  if (reply.news != News::none) throw_news(reply);
  if (reply.same_digests) return reply.largest_value;
  throw Error(fmt::format("call: the ranks' collectives differ: {}.",
                          difference_in_transfers(ranks, describe())),
              "Every rank must call the same function, on the same kind of device, and give each "
              "collective the same number of elements.");
}

}  // namespace

std::uint8_t handshake(Communicator& ranks, std::uint8_t value) {
  return static_cast<std::uint8_t>(checked_handshake(ranks, {.value = value, .seconds = HUGE_VAL},
                                                     [] { return std::string(); }));
}

bool handshake_for_call(Communicator& ranks, std::int64_t digest, bool observed,
                        const std::function<std::string()>& describe) {
  return checked_handshake(ranks, {.digest = digest, .value = observed ? 1 : 0}, describe) != 0;
}

std::optional<std::string> share_failure(Communicator& ranks,
                                         const std::optional<std::string>& own) {
  const Reply reply = shake_hands(ranks, own ? Greeting{News::call_failed, *own} : Greeting());
  return reply.news == News::none ? std::nullopt : std::optional(reply.message);
}

void propagate(Communicator& ranks, const std::exception& error) {
  if (ranks.handshakes.last != Last::completed) return;
  const bool echo = dynamic_cast<const FailedElsewhere*>(&error) != nullptr;
  const Reply reply =
      shake_hands(ranks, {.news = echo ? News::echo : News::error,
                          .message = error.what(),
                          .input_error = dynamic_cast<const InputError*>(&error) != nullptr,
                          .seconds = echo ? HUGE_VAL : kSecondsToPropagate});
  if (echo && reply.news == News::error) throw_news(reply);
}

bool answer_until_all_end(Communicator& ranks) {
  if (ranks.handshakes.last == Last::timed_out) return false;
  // The others may catch the error that this gives them, and come again.
  const Greeting ended{.news = News::ended, .value = -1, .seconds = HUGE_VAL};
  while (shake_hands(ranks, ended).largest_value >= 0) {
  }
  return true;
}

std::string bytes_of_root(Communicator& ranks, std::string_view own, int root) {
  const std::int64_t own_length = std::ssize(own);
  std::int64_t length = 0;
  ranks.run_control(transfer_of(Pattern::broadcast, &own_length, &length, 1, root), {});
  std::string bytes(length, '\0');
  ranks.run_control(transfer_of(Pattern::broadcast, own.data(), bytes.data(), length, root), {});
  return bytes;
}

}  // namespace ingot
