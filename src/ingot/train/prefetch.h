#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "ingot/graph/tensor.h"

namespace ingot {

/// Returns `make(begin)` to `make(end - 1)` in order. A background thread keeps `ahead` of them
/// ready.
class Prefetcher {
 public:
  Prefetcher(std::function<Tensors(std::int64_t)> make, std::int64_t begin, std::int64_t end,
             std::int64_t ahead);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  /// Waits for the batch that is being made.
  ~Prefetcher();

  /// The next batch. If `make` threw while making it, this throws that exception.
  Tensors next();

 private:
  struct Queue;

  void work(Queue& queue, std::int64_t begin) const;
  /// False in a forked child, which makes the remaining batches itself.
  bool has_thread();

  std::function<Tensors(std::int64_t)> make_;
  std::int64_t index_;
  std::int64_t end_;
  std::int64_t ahead_;
  std::unique_ptr<Queue> queue_;
};

}  // namespace ingot
