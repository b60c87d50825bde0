#pragma once

// How ranks open every call and every meeting: with the largest of each of four numbers. A rank
// that has ended goes on answering until all have, so that nobody waits for it in vain.

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace ingot {

/// A living rank's first number is at most the number of ranks, and its second is not `kNoNumber`.
using RollCall = std::array<std::int64_t, 4>;

inline constexpr std::int64_t kNoNumber = INT64_MIN;

inline RollCall answer_of_ended(int rank, int ranks) {
  return {2 * std::int64_t{ranks} - rank, kNoNumber, kNoNumber, kNoNumber};
}

inline bool all_have_ended(const RollCall& largest) { return largest[1] == kNoNumber; }

/// What to say if a rank has ended.
inline std::optional<std::string> absence_in(const RollCall& largest, int ranks) {
  if (largest[0] <= ranks) return {};
  return "Rank " + std::to_string(2 * std::int64_t{ranks} - largest[0]) +
         " has ended, while this one waits for it.\n  Every rank must make each call of fit, of "
         "train, and of a function that holds a collective.";
}

}  // namespace ingot
