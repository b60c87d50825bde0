#pragma once

// MPI's own handler stays in place, so a broken connection ends the job, and no call returns an
// error.

#include <mpi.h>

#include <cstdint>

namespace ingot::mpi {

/// MPI counts in `int`, so more elements than this go in pieces.
inline constexpr std::int64_t kPiece = 1 << 30;

/// A copy of MPI_COMM_WORLD, on which a host program's messages never meet Ingot's.
inline MPI_Comm new_world() {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_ARE_FATAL);  // mpi4py's world has another
  return copy;
}

inline int ask(int (*question)(MPI_Comm, int*), MPI_Comm comm) {
  int answer = 0;
  question(comm, &answer);
  return answer;
}

}  // namespace ingot::mpi
