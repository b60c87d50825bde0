#pragma once

// The one protocol by which ranks check on each other and propagate errors.
//
// Whatever ranks do together, be it a compiled call or a message between steps, opens with the same
// handshake: an all-reduce of four numbers on the control channel. So a rank that has failed or
// ended need not know what the others are about to do. It joins their next handshake with its news,
// and they throw instead of waiting for it.

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "ingot/base/communicator.h"

namespace ingot {

/// A handshake outside a call. Returns the largest `value`. Throws if a rank has failed or ended.
std::uint8_t handshake(Communicator& ranks, std::uint8_t value);

/// The handshake that opens a call. It also throws unless all ranks have the same `digest` of their
/// transfers; `describe` then lists those, one a line. Returns whether any rank is `observed`.
bool handshake_for_call(Communicator& ranks, std::int64_t digest, bool observed,
                        const std::function<std::string()>& describe);

/// The handshake before a call commits. Returns the first rank's failure, or nothing if none has
/// failed. A rank that cannot even begin a call makes this one in place of `handshake_for_call`.
std::optional<std::string> share_failure(Communicator& ranks,
                                         const std::optional<std::string>& own);

/// Makes the other ranks throw `error` from their next handshake, unless they know of it already.
/// If it only repeats another rank's failure, this throws that rank's full message in its place.
void propagate(Communicator& ranks, const std::exception& error);

/// For a rank that exits: answers every handshake until all ranks have ended. Returns false if it
/// cannot, and so must abort the job.
bool answer_until_all_end(Communicator& ranks);

/// The bytes of rank `root`. Every rank calls it, after a handshake.
std::string bytes_of_root(Communicator& ranks, std::string_view own, int root);

}  // namespace ingot
