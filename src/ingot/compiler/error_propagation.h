#pragma once

// How ranks tell each other why a call has failed. Back ends and the runtime share it.

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "ingot/base/communicator.h"
#include "ingot/compiler/backend.h"

namespace ingot {

/// What other ranks are told of a call so far. `outcome` may throw an observer's objection.
std::optional<std::string> complaint_about(const std::function<std::optional<Failure>()>& outcome);

/// Every rank calls this, and gets the text of rank `root`.
std::string text_of_root(Communicator& ranks, const std::string& own, int root);

/// Every rank calls this with its own complaint, if it has one, and gets that of the first rank
/// that has, or hears of one that has ended. Up to three `numbers` travel along, and each becomes
/// the largest that any rank gave.
std::optional<std::string> first_complaint(Communicator& ranks,
                                           const std::optional<std::string>& own,
                                           std::span<std::int64_t> numbers = {});

}  // namespace ingot
