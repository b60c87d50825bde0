#pragma once

// Plans that communicate.

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "ingot/compiler/backend.h"
#include "ingot/graph/collective.h"

namespace ingot {

/// Whom the plan communicates with; or null.
std::shared_ptr<Communicator> ranks_of(const Plan& plan);

/// Orders the steps so that each transfer starts as early as its turn allows. What no transfer
/// needs comes after them all, so waits are late. Throws if a body communicates.
void overlap(Plan& plan);

/// Adds a step before the commits, in which any rank's failure becomes every rank's.
void share_failures(Plan& plan);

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
