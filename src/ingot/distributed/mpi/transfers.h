#pragma once

#include <vector>

#include "ingot/base/communicator.h"
#include "ingot/distributed/mpi/api.h"

namespace ingot::mpi {

/// Transfers as MPI's nonblocking collectives.
class Transfers final : public Communicator {
 public:
  int rank() const override { return rank_; }
  int size() const override { return size_; }
  MPI_Comm control() const { return control_; }
  void progress() noexcept override;
  void wait(Ticket ticket) noexcept override;
  bool run_control(const Transfer& transfer, std::optional<double> seconds) noexcept override;

 private:
  struct Pending {
    Ticket ticket;
    MPI_Request request;
  };

  Ticket begin(const Transfer& transfer) noexcept override;
  /// For the patterns in which pieces are independent.
  void begin_piece(const Transfer& whole, std::int64_t first, MPI_Comm comm,
                   MPI_Request* request) const;
  void begin_parts(const Transfer& transfer);
  MPI_Request* new_request() { return &pending_.emplace_back(Pending{issued_, {}}).request; }

  MPI_Comm comm_ = new_world();
  MPI_Comm control_ = new_world();
  int rank_ = ask(MPI_Comm_rank, comm_);
  int size_ = ask(MPI_Comm_size, comm_);
  std::vector<Pending> pending_;
  Ticket issued_ = 0;
};

}  // namespace ingot::mpi
