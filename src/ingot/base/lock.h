#pragma once

// Locks that a forked child does not find taken, and that cannot deadlock with an interpreter's.
//
// A fork waits until every other thread has either left its critical sections, or stands aside at a
// point where all that it guards is whole. The child then makes the locks of the latter anew.

#include <functional>
#include <memory>
#include <mutex>

namespace ingot {

/// While one lives, another thread's fork waits, unless this thread stands aside.
class CriticalSection {
 public:
  CriticalSection();
  CriticalSection(const CriticalSection&) = delete;
  CriticalSection& operator=(const CriticalSection&) = delete;
  virtual ~CriticalSection();

  /// In a child that lacks the thread: frees the locks of this section and of those around it.
  void abandon() const;

 private:
  virtual void renew_lock() const {}

  const CriticalSection* outer_;
};

bool in_critical_section();

/// Calls `wait`, which blocks. Meanwhile a fork may go ahead, and the host's other threads may run.
void stand_aside(const std::function<void()>& wait);
/// Stands aside until the fork that is waiting, if any, is done.
void yield_to_fork();

/// The forks among this process's ancestors. Threads from another generation are not here.
int fork_generation();

/// Makes a mutex anew, whoever holds it. A set of mutexes overloads this.
template <class Mutex>
void renew(Mutex& mutex) {
  std::construct_at(&mutex);
}

/// In place of `std::scoped_lock`, for any mutex that outlasts a call.
template <class Mutex, template <class> class Guard = std::unique_lock>
class Lock : CriticalSection {
 public:
  explicit Lock(Mutex& mutex) : guard_(mutex, std::try_to_lock) {
    if (!guard_) stand_aside([this] { guard_.lock(); });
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
