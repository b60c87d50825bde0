#pragma once

// Serializes a `FitState`, for checkpoints and for the other processes of a run.

#include <nlohmann/json_fwd.hpp>

#include "ingot/train/history.h"

namespace ingot {

nlohmann::json state_to_json(const FitState& state);
/// Throws a `nlohmann::json::exception` if the record is damaged.
FitState state_from_json(const nlohmann::json& record);

/// The same record in binary, which keeps every number exactly.
std::string state_to_bytes(const FitState& state);
FitState state_from_bytes(const std::string& bytes);

}  // namespace ingot
