#pragma once

#include "ingot/gpu/runtime/sequence.h"

namespace ingot::gpu {

/// Some consecutive steps of a sequence. From their second call on, runs of them go into the queue
/// as recordings, in which steps that touch different memory may overlap.
class Replay {
 public:
  Replay(const Sequence& sequence, std::size_t begin, std::size_t end);

  /// Makes the recordings that are due. One holds addresses, so it goes when a buffer moves.
  void prepare(const Context& context);
  void run(const Context& context) const;

 private:
  struct Run {
    std::size_t begin;
    std::size_t end;
    bool recordable;
    std::int64_t launches = 0;
    Recording recording;
  };

  Recording record(const Run& run, const Context& context) const;

  const Sequence& sequence_;
  std::vector<Run> runs_;
  // Those of the last call.
  std::vector<Address> buffers_;
  Address arena_;
};

}  // namespace ingot::gpu
