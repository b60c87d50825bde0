#pragma once

// The processes that mpirun or srun started together. Under a launcher, the first call here loads
// the MPI plugin and waits for the other ranks to make theirs; it throws an `InputError` if the
// plugin cannot be had. Otherwise the process is rank 0 of 1.

#include <cstdint>
#include <memory>

#include "ingot/base/communicator.h"

namespace ingot::distributed {

int rank();
int size();
/// This rank's number among those on its host.
int local_rank();
/// What this rank has sent in steps and collective ops, as `Communicator::bytes_sent` counts it.
std::int64_t bytes_sent();

/// Null in a process that is alone.
std::shared_ptr<Communicator> world();

}  // namespace ingot::distributed
