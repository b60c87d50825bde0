// Starts MPI, unless the host program has, and sees to it that no rank waits for one that has
// failed or ended.

#include <algorithm>

#include "ingot/base/immortal.h"
#include "ingot/base/os/process.h"
#include "ingot/distributed/launched.h"
#include "ingot/distributed/mpi/transfers.h"

namespace ingot::mpi {
namespace {

bool (*leave_ranks)(Communicator&) = nullptr;
/// The process that started MPI, and not a fork of it.
int starter = 0;

bool holds(int (*question)(int*)) {
  int answer = 0;
  question(&answer);
  return answer != 0;
}

/// MPI_Finalize waits for all ranks, and the others may be waiting for this one elsewhere. So a
/// process that fails leaves without it, which has the launcher end them all.
void finalize_if_sound(int status, void* /*unused*/) {
  if (status == 0 && process_id() == starter && !holds(MPI_Finalized)) MPI_Finalize();
}

void start() {
  if (holds(MPI_Initialized)) return;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  starter = process_id();
  at_exit_with_status(finalize_if_sound);
}

/// The launcher may have bound ranks to cores of their own, to sockets that some share, or not at
/// all. Counting who may run on each core covers all three.
int share_of_cores(MPI_Comm host) {
  const std::vector<int> mine = affinity_mask();
  std::vector<int> users(mine.size());
  MPI_Allreduce(mine.data(), users.data(), static_cast<int>(mine.size()), MPI_INT, MPI_SUM, host);
  double share = 1e-6;  // so that thirds add up to a whole
  for (std::size_t core = 0; core < mine.size(); ++core)
    share += mine[core] == 0 ? 0 : 1.0 / users[core];
  return static_cast<int>(share);
}

int piece_at(std::size_t first, std::size_t bytes) {
  return static_cast<int>(std::min<std::size_t>(kPiece, bytes - first));
}

class Job final : public distributed::Launched {
 public:
  Job() {
    MPI_Comm host = MPI_COMM_NULL;
    MPI_Comm_split_type(control_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    local_rank_ = ask(MPI_Comm_rank, host);
    cores_ = share_of_cores(host);
    MPI_Comm_free(&host);

    // MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, whoever calls it.
    int key = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, this);
  }

  Communicator& communicator() override { return transfers_; }
  int local_rank() const override { return local_rank_; }
  int cores() const override { return cores_; }

  void send(std::string_view bytes, int to) override {
    const std::uint64_t size = bytes.size();
    MPI_Send(&size, 1, MPI_UINT64_T, to, 0, control_);
    for (std::size_t first = 0; first < size; first += kPiece)
      MPI_Send(&bytes[first], piece_at(first, size), MPI_BYTE, to, 0, control_);
  }

  std::string receive(int from) override {
    std::uint64_t size = 0;
    MPI_Recv(&size, 1, MPI_UINT64_T, from, 0, control_, MPI_STATUS_IGNORE);
    std::string bytes(size, '\0');
    for (std::size_t first = 0; first < size; first += kPiece)
      MPI_Recv(&bytes[first], piece_at(first, size), MPI_BYTE, from, 0, control_,
               MPI_STATUS_IGNORE);
    return bytes;
  }

 private:
  static int at_finalize(MPI_Comm /*comm*/, int /*key*/, void* job, void* /*extra*/) {
    return leave_ranks(static_cast<Job*>(job)->transfers_) ? MPI_SUCCESS
                                                           : MPI_Abort(MPI_COMM_WORLD, 1);
  }

  Transfers transfers_;
  MPI_Comm control_ = transfers_.control();
  int local_rank_ = 0;
  int cores_ = 1;
};

}  // namespace
}  // namespace ingot::mpi

ingot::distributed::Launched* INGOT_MPI_ENTRY(void (*fail)(const std::string& cause),
                                              bool (*leave)(ingot::Communicator& ranks)) {
  if (ingot::mpi::holds(MPI_Finalized))
    fail("The ranks cannot be joined, since the program has ended MPI.");
  ingot::mpi::leave_ranks = leave;
  ingot::mpi::start();
  return &ingot::immortal<ingot::mpi::Job>();
}
