#include "ingot/train/prefetch.h"

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <tuple>

#include "ingot/base/lock.h"

namespace ingot {

struct Prefetcher::Queue {
  std::mutex mutex;  // for the three below
  std::deque<Tensors> ready;
  std::exception_ptr error;
  bool closing = false;
  std::condition_variable changed;
  std::thread worker;
  int generation = fork_generation();
};

Prefetcher::Prefetcher(std::function<Tensors(std::int64_t)> make, std::int64_t begin,
                       std::int64_t end, std::int64_t ahead)
    : make_(std::move(make)), index_(begin), end_(end), ahead_(ahead) {
  if (ahead <= 0) return;
  queue_ = std::make_unique<Queue>();
  queue_->worker = std::thread(&Prefetcher::work, this, std::ref(*queue_), begin);
}

Prefetcher::~Prefetcher() {
  if (!has_thread()) return;
  std::unique_lock lock(queue_->mutex);
  queue_->closing = true;
  lock.unlock();
  queue_->changed.notify_one();
  queue_->worker.join();
}

bool Prefetcher::has_thread() {
  // Even to destroy the parent's queue would wait for its thread.
  if (queue_ && queue_->generation != fork_generation()) std::ignore = queue_.release();
  return queue_ != nullptr;
}

void Prefetcher::work(Queue& queue, std::int64_t begin) const {
  try {
    for (std::int64_t index = begin; index < end_; ++index) {
      Tensors batch = make_(index);
      std::unique_lock lock(queue.mutex);
      queue.ready.push_back(std::move(batch));
      queue.changed.notify_one();
      queue.changed.wait(lock, [&] { return queue.closing || std::ssize(queue.ready) < ahead_; });
      if (queue.closing) return;
    }
  } catch (...) {
    const std::scoped_lock lock(queue.mutex);
    queue.error = std::current_exception();
    queue.changed.notify_one();
  }
}

Tensors Prefetcher::next() {
  const std::int64_t index = index_++;
  if (!has_thread()) return make_(index);
  Queue& queue = *queue_;
  std::unique_lock lock(queue.mutex);
  queue.changed.wait(lock, [&] { return !queue.ready.empty() || queue.error; });
  if (queue.ready.empty()) std::rethrow_exception(queue.error);
  Tensors batch = std::move(queue.ready.front());
  queue.ready.pop_front();
  // Each waking takes a core from the step's threads, so it should make several batches.
  if (std::ssize(queue.ready) <= ahead_ / 2) queue.changed.notify_one();
  return batch;
}

}  // namespace ingot
