#pragma once

#include <cstdint>
#include <optional>

namespace ingot::distributed {

/// Two ways to send less over a slow network, of which a run may take one. A process that is alone
/// ignores them.
struct ExchangeOptions {
  /// Gradients travel as their signs, and what that loses is added to the next step's.
  bool one_bit = false;
  /// If set, ranks train alone for this many steps, and then combine their changes.
  std::optional<std::int64_t> block_momentum;
};

}  // namespace ingot::distributed
