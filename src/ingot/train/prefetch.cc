#include "ingot/train/prefetch.h"

namespace ingot {

Prefetcher::Prefetcher(std::function<Tensors(std::int64_t)> make, std::int64_t begin,
                       std::int64_t end, std::int64_t ahead)
    : make_(std::move(make)), index_(begin), end_(end), ahead_(ahead) {
  if (ahead > 0) worker_ = std::thread(&Prefetcher::work, this);
}

Prefetcher::~Prefetcher() {
  if (!worker_.joinable()) return;
  std::unique_lock lock(mutex_);
  closing_ = true;
  lock.unlock();
  changed_.notify_one();
  worker_.join();
}

void Prefetcher::work() {
  try {
    while (index_ < end_) {
      Tensors batch = make_(index_++);
      std::unique_lock lock(mutex_);
      ready_.push_back(std::move(batch));
      changed_.notify_one();
      changed_.wait(lock, [&] { return closing_ || std::ssize(ready_) < ahead_; });
      if (closing_) return;
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    error_ = std::current_exception();
    changed_.notify_one();
  }
}

Tensors Prefetcher::next() {
  if (!worker_.joinable()) return make_(index_++);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !ready_.empty() || error_; });
  if (ready_.empty()) std::rethrow_exception(error_);
  Tensors batch = std::move(ready_.front());
  ready_.pop_front();
  // Each waking takes a core from the step's threads, so it should make several batches.
  if (std::ssize(ready_) <= ahead_ / 2) changed_.notify_one();
  return batch;
}

}  // namespace ingot
