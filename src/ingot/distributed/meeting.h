#pragma once

// How ranks decide alike between steps, and fail alike.
//
// Each function here is a meeting, which every rank must come to. A rank that has failed comes to
// the others' next meeting with its error, whatever that meeting was for, and they throw too, as
// they do if a rank has ended. In a process that is alone, nobody is waited for.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/graph/variable.h"

namespace ingot::distributed {

/// Runs `work`, which may hold meetings, and then meets. If it throws on any rank, this throws on
/// all. A rank that cannot reach the others within some seconds throws alone.
void together(const std::function<void()>& work);
/// After `together` has thrown: whether it did so on other ranks too.
bool failed_together();

/// Returns the highest of all ranks' votes.
std::uint8_t meet(std::uint8_t vote = 0);

/// Rank 0's bytes.
std::string from_first(std::string bytes);
/// Whether it is true on rank 0.
bool holds_on_first(bool fact);
/// Every rank's bytes, in order.
std::vector<std::string> from_each(std::string mine);
/// Throws an `InputError` unless `value` is the same as on rank 0.
void check_alike(std::string_view name, const std::string& value);
/// Gives variables the values that they have on rank 0.
void copy_from_first(const std::vector<Variable>& variables);

/// On rank 0, each rank's bytes; on the others, nothing.
std::vector<std::string> collect(std::string mine);
/// The reverse: this rank's part of those on rank 0.
std::string deal(std::vector<std::string> parts);

}  // namespace ingot::distributed
