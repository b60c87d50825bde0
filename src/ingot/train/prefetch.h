#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "ingot/graph/tensor.h"

namespace ingot {

/// Gives `make(begin)` to `make(end - 1)` in order, of which a thread keeps `ahead` ready.
class Prefetcher {
 public:
  Prefetcher(std::function<Tensors(std::int64_t)> make, std::int64_t begin, std::int64_t end,
             std::int64_t ahead);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  /// Waits for the batch that is being made.
  ~Prefetcher();

  /// What `make` threw is thrown here, in that batch's turn.
  Tensors next();

 private:
  void work();

  std::function<Tensors(std::int64_t)> make_;
  std::int64_t index_;
  std::int64_t end_;
  std::int64_t ahead_;

  std::mutex mutex_;  // for the three below
  std::deque<Tensors> ready_;
  std::exception_ptr error_;
  bool closing_ = false;
  std::condition_variable changed_;
  std::thread worker_;
};

}  // namespace ingot
