#pragma once

// Locks that are safe across `fork`, and that cannot deadlock with Python's interpreter lock.
//
// A fork waits until every other thread has left its critical sections, or is at a safe point,
// where the data under its locks is consistent. The child lacks those threads, so it resets their
// mutexes.

#include <functional>
#include <memory>
#include <mutex>

namespace ingot {

/// While one lives, another thread's fork waits for this thread to reach a safe point.
class CriticalSection {
 public:
  CriticalSection();
  CriticalSection(const CriticalSection&) = delete;
  CriticalSection& operator=(const CriticalSection&) = delete;
  virtual ~CriticalSection();

  /// In a forked child: resets the mutexes of this section and of the sections around it.
  void abandon() const;

 private:
  virtual void renew_lock() const {}

  const CriticalSection* outer_;
};

bool in_critical_section();

/// Runs the blocking `wait` as a safe point: a fork may go ahead, and Python's threads may run.
void wait_at_safe_point(const std::function<void()>& wait);
/// A safe point. If a fork is waiting, this blocks until it is done.
void yield_to_fork();

/// Goes up by one in each forked child. Threads started in an earlier generation do not exist.
int fork_generation();

/// Resets a mutex to unlocked, whoever holds it. A set of mutexes overloads this.
template <class Mutex>
void renew(Mutex& mutex) {
  std::construct_at(&mutex);
}

/// Use this instead of `std::scoped_lock` for any mutex that outlives a call.
template <class Mutex, template <class> class Guard = std::unique_lock>
class Lock : CriticalSection {
 public:
  explicit Lock(Mutex& mutex) : guard_(mutex, std::try_to_lock) {
    if (!guard_) wait_at_safe_point([this] { guard_.lock(); });
  }

 private:
  void renew_lock() const override { renew(*guard_.mutex()); }

  Guard<Mutex> guard_;
};

// For a host with a lock of its own, such as Python.

using WaitWrapper = void (*)(const std::function<void()>& wait);
/// Every wait goes through `wrapper`, which lets go of the host's lock for that time.
void wrap_waits(WaitWrapper wrapper);

/// `fork` calls these itself, but a host may do so earlier, before it takes its own locks. They
/// nest.
void begin_fork();
void end_fork();

}  // namespace ingot
