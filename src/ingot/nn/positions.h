#pragma once

// Positional encodings. Each takes [batch, time, ...], and `start` is the position of the first
// step: a number, or an integer scalar such as a cache's `length()`.

#include "ingot/nn/weights.h"

namespace ingot::nn {

/// x [batch, time, features] plus a row of `weight` [rows, features] for each step. The rows start
/// as normal draws with standard deviation 0.02. A position of `rows` or more fails the call.
Tensor learned_positions(const Scope& scope, const Operand& x, std::int64_t rows,
                         const Operand& start = 0);

/// x [batch, time, features] plus sin(p / base^(2i / features)) in feature 2i of position p, and
/// the cosine in the next.
Tensor sinusoidal_positions(const Operand& x, const Operand& start = 0, double base = 10'000);

/// Queries or keys [batch, time, heads, width], with features i and i + width / 2 rotated by the
/// angles of `sinusoidal_positions`. Their products then depend on relative position only.
Tensor rotary_positions(const Operand& x, const Operand& start = 0, double base = 10'000);

}  // namespace ingot::nn
