#pragma once

// What the MPI plugin gives the library.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ingot/base/communicator.h"
#include "ingot/base/handshake.h"

namespace ingot::distributed {

/// The processes of one launch. What they say here never pairs with a transfer of their
/// communicator, so a rank that has dropped out of a step can still be heard.
class Launched {
 public:
  virtual ~Launched() = default;

  virtual Communicator& communicator() = 0;
  virtual int local_rank() const = 0;
  /// The cores that this rank may run on, each divided among all the ranks that may.
  virtual int cores() const = 0;

  /// The largest of all ranks' answers; or nothing, if some have not come within `seconds`. The
  /// ranks are then out of step for good, and this one's exit ends them all.
  virtual std::optional<RollCall> largest(const RollCall& answer, double seconds) = 0;
  virtual void broadcast(std::string& bytes, int root) = 0;
  virtual void send(std::string_view bytes, int to) = 0;
  virtual std::string receive(int from) = 0;
};

/// Loads the plugin and waits for the other ranks, the first time. Null in a process that is alone.
Launched* launched();

}  // namespace ingot::distributed

/// The plugin's one symbol, which reports errors through `fail`. The number changes with this
/// header, communicator.h and roll_call.h.
#define INGOT_MPI_ENTRY ingot_mpi_2
extern "C" [[gnu::visibility("default")]] ingot::distributed::Launched* INGOT_MPI_ENTRY(
    void (*fail)(const std::string& cause));
