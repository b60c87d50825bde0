#pragma once

#include <functional>
#include <memory>

#include "ingot/base/communicator.h"

namespace ingot::testing {

/// Runs `work` on a thread for each rank, with communicators that meet in this process's memory.
/// Values move only when a transfer is waited for, so memory that is reused too early shows.
void on_ranks(int size, const std::function<void(const std::shared_ptr<Communicator>&)>& work);

}  // namespace ingot::testing
