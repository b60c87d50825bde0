#include "ingot/cpu/runtime/thread_pool.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <system_error>
#include <thread>

#include "ingot/base/format.h"
#include "ingot/base/interrupt.h"
#include "ingot/base/memory.h"
#include "ingot/base/os/launch.h"
#include "ingot/base/os/process.h"
#include "ingot/base/os/system.h"
#include "ingot/base/text.h"

namespace ingot::cpu {
namespace {

/// A counter that threads wait on: by spinning for a fraction of a millisecond, then asleep.
class alignas(kAlignment) Signal {
 public:
  std::uint32_t value() const { return count_.load(std::memory_order_acquire); }

  void raise() {
    ++count_;
    count_.notify_all();
  }

  void wait_past(std::uint32_t seen) const {
    for (int spins = 1; spins <= 1 << 14; ++spins) {
      if (value() != seen) return;
      // Where threads outnumber cores, the one being waited for may need this core.
      spins % 256 == 0 ? std::this_thread::yield() : hwy::Pause();
    }
    count_.wait(seen);
  }

 private:
  std::atomic<std::uint32_t> count_ = 0;
};

}  // namespace

class Barrier {
 public:
  /// Counts this thread in. Unless it is the last of `count`, it waits for the others if `wait`.
  void arrive(int count, bool wait) {
    const std::uint32_t round = released_.value();
    if (arrived_.fetch_add(1, std::memory_order_acq_rel) + 1 == count) {
      arrived_.store(0, std::memory_order_relaxed);
      released_.raise();
    } else if (wait) {
      // A thread that aborts the barrier after this test also ends the round.
      if (!aborted()) released_.wait_past(round);
    }
  }

  /// Releases all who wait. Until `reset`, nobody waits here.
  void abort() {
    aborted_ = true;
    released_.raise();
  }
  bool aborted() const { return aborted_; }
  void reset() {
    if (!aborted()) return;
    arrived_ = 0;
    aborted_ = false;
  }

 private:
  alignas(kAlignment) std::atomic<bool> aborted_ = false;
  alignas(kAlignment) std::atomic<int> arrived_ = 0;
  Signal released_;
};

namespace {

/// This thread's place in a run that can still be interrupted.
thread_local const Worker* interruptible = nullptr;

class ThreadPool {
 public:
  /// False if another thread is using the pool.
  bool run(int threads, const std::function<void(const Worker&)>& work) {
    if (taken_.exchange(true, std::memory_order_acquire)) return false;
    work_ = &work;
    count_ = start_threads(threads - 1) + 1;
    for (int i = 0; i + 1 < count_; ++i) starts_[i].raise();
    take_part(0);
    barrier_.reset();
    taken_.store(false, std::memory_order_release);
    return true;
  }

 private:
  /// Returns how many of the `wanted` threads exist. Results do not depend on it.
  int start_threads(int wanted) {
    while (std::ssize(starts_) < wanted) {
      const Signal& start = starts_.emplace_back();
      try {
        std::thread([this, &start, index = static_cast<int>(starts_.size())] {
          for (std::uint32_t runs = 0;; ++runs) {
            start.wait_past(runs);
            take_part(index);
          }
        }).detach();
      } catch (const std::system_error&) {
        starts_.pop_back();
        return static_cast<int>(starts_.size());
      }
    }
    return wanted;
  }

  void take_part(int index) {
    const Worker worker{index, count_, &barrier_};
    (*work_)(worker);
    finish_.arrive(worker.count, /*wait=*/index == 0);
  }

  Barrier barrier_;
  Barrier finish_;
  std::deque<Signal> starts_;
  std::atomic<bool> taken_ = false;
  const std::function<void(const Worker&)>* work_ = nullptr;
  int count_ = 1;
};

/// Never destroyed, since its threads outlive `main`. A forked child has none of those threads, so
/// it makes a new pool in the same place.
ThreadPool& thread_pool() {
  alignas(ThreadPool) static std::byte place[sizeof(ThreadPool)];
  static ThreadPool* const instance = [] {
    around_fork(nullptr, nullptr, [] { std::construct_at(reinterpret_cast<ThreadPool*>(place)); });
    return std::construct_at(reinterpret_cast<ThreadPool*>(place));
  }();
  return *instance;
}

}  // namespace

Range part_of(std::int64_t total, std::int64_t index, std::int64_t parts, std::int64_t grain) {
  if (parts == 1) return {0, total};
  const std::int64_t grains = ceil_div(total, grain);
  const auto edge = [&](std::int64_t i) {
    return std::min(total, ceil_div(grains * i, parts) * grain);
  };
  return {edge(index), edge(index + 1)};
}

void Worker::barrier() const {
  if (count == 1) return;
  shared_barrier->arrive(count, /*wait=*/true);
  if (shared_barrier->aborted()) throw Interrupted();
}

void run_parallel(int threads, const std::function<void(const Worker&)>& work) {
  if (threads == 1 || !thread_pool().run(threads, work)) work(Worker());
}

void run_interruptibly(int threads, const std::function<void(const Worker&)>& work) {
  std::atomic<bool> interrupted = false;
  const auto guarded = [&](const Worker& worker) {
    interruptible = &worker;
    try {
      work(worker);
    } catch (const Interrupted&) {
      interrupted = true;
      if (worker.count > 1) worker.shared_barrier->abort();
    }
    interruptible = nullptr;
  };
  run_parallel(threads, std::cref(guarded));
  if (interrupted) throw Interrupted();
}

void interruption_point() {
  const Worker* const worker = interruptible;
  if (worker == nullptr) return;
  if (worker->index == 0 ? interrupt_pending() : worker->shared_barrier->aborted())
    throw Interrupted();
}

void pass_point_of_no_return() { interruptible = nullptr; }

int default_threads() {
  const std::optional<std::string> text = environment("INGOT_THREADS");
  if (!text) return std::min(own_cores(), kMostThreads);
  const int threads = number_from<int>(*text).value_or(0);
  if (threads < 1 || threads > kMostThreads) {
    throw InputError(fmt::format("INGOT_THREADS is '{}'.", printable(*text)),
                     fmt::format("Set it to a whole number from 1 to {}.", kMostThreads));
  }
  return threads;
}

}  // namespace ingot::cpu
