#pragma once

// What a launcher, such as mpirun or srun, tells a process through its environment. Nothing here
// loads MPI or waits for anyone. `INGOT_DISTRIBUTED=0` makes a process ignore its launcher.

namespace ingot {

/// How many processes were started together.
int launched_ranks();
/// This one's number among those on its host.
int launched_local_rank();

/// This process's share of the cores that it may use.
int own_cores();
/// Replaces the estimate behind that, once the ranks on a host have compared their affinities.
void set_own_cores(int cores);

}  // namespace ingot
