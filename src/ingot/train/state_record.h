#pragma once

// Where a run stands, in the form in which it is saved and sent to other ranks.

#include <nlohmann/json_fwd.hpp>

#include "ingot/train/history.h"

namespace ingot {

nlohmann::json state_to_json(const FitState& state);
/// Throws a `nlohmann::json::exception` if the record is damaged.
FitState state_from_json(const nlohmann::json& record);

/// Rank 0's state, as far as that form holds it. Every rank calls it.
FitState state_of_first_rank(const FitState& state);

}  // namespace ingot
