#pragma once

// Messages between the ranks of a launch, outside compiled functions.
//
// Every rank must make the same calls here, in the same order. Each call opens with a handshake
// (base/handshake.h), so it throws if another rank has failed or ended, and does not wait for it.
// In a single process, each returns at once.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/graph/variable.h"

namespace ingot::distributed {

/// Runs `work`, and then a barrier. If `work` throws on any rank, this throws on all. A rank that
/// cannot reach the others within a few seconds throws alone.
void propagate_errors(const std::function<void()>& work);
/// After `propagate_errors` has thrown: whether it threw on the other ranks too.
bool error_was_propagated();

/// Waits until every rank has called it.
void barrier();
/// The largest of all ranks' values.
std::uint8_t all_reduce_max(std::uint8_t value);

/// The bytes of a tensor that holds a value, for as long as it lives.
inline std::string_view chars_of(const Tensor& value) {
  return {reinterpret_cast<const char*>(value.bytes().data()), value.bytes().size()};
}

/// Every rank gets what rank 0 passed.
std::string broadcast_bytes(std::string bytes);
bool broadcast_flag(bool flag);
/// Gives the variables the values that they have on rank 0.
void broadcast_variables(const std::vector<Variable>& variables);
/// Throws an `InputError` unless `value` is the same as on rank 0.
void check_consistent(std::string_view name, const std::string& value);

/// Every rank gets all ranks' bytes, in the order of the ranks.
std::vector<std::string> all_gather_bytes(std::string mine);
/// The same on rank 0. The others get an empty list.
std::vector<std::string> gather_bytes(std::string mine);
/// Rank 0 passes a part for each rank, and every rank gets its own.
std::string scatter_bytes(std::vector<std::string> parts);

}  // namespace ingot::distributed
