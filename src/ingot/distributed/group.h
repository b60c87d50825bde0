#pragma once

// The processes that mpirun or srun started together. Under a launcher, the first call here loads
// the MPI plugin and waits for the other ranks to make theirs; it throws an `InputError` if the
// plugin cannot be had. Otherwise the process is rank 0 of 1.

#include <cstdint>
#include <memory>

namespace ingot {
/// A group of ranks. To a program it is only a handle.
class Communicator;
}  // namespace ingot

namespace ingot::distributed {

int rank();
int size();
/// This rank's number among those on its host.
int local_rank();
/// What this rank has sent in steps and collective ops, without the network's own headers.
std::int64_t bytes_sent();

/// Null in a process that is alone.
std::shared_ptr<Communicator> world();

}  // namespace ingot::distributed
