#include "ingot/base/lock.h"

#include <atomic>
#include <vector>

#include "ingot/base/immortal.h"
#include "ingot/base/os/process.h"

namespace ingot {
namespace {

/// Those in a critical section, less those at a safe point.
std::atomic<int> busy_threads = 0;
std::atomic<bool> fork_is_waiting = false;
std::atomic<WaitWrapper> wait_wrapper{[](const std::function<void()>& wait) { wait(); }};
int generation = 0;

thread_local const CriticalSection* innermost_section = nullptr;
thread_local int own_forks = 0;

/// The innermost section of each thread that is at a safe point. Only busy threads change it.
struct SafePoints {
  std::mutex mutex;
  std::vector<const CriticalSection*> sections;
};

SafePoints& safe_points() {
  static auto& all = immortal<SafePoints>();
  return all;
}

void await_fork() {
  wait_wrapper.load()([] { fork_is_waiting.wait(true); });
}

void become_idle() {
  --busy_threads;
  if (fork_is_waiting) busy_threads.notify_all();
}

void become_busy() {
  for (++busy_threads; fork_is_waiting && own_forks == 0; ++busy_threads) {
    become_idle();
    await_fork();
  }
}

void recover_in_child() {
  ++generation;
  busy_threads = in_critical_section() ? 1 : 0;
  for (const CriticalSection* section : safe_points().sections) section->abandon();
  safe_points().sections.clear();
  end_fork();
}

[[maybe_unused]] const bool kForkHandlers = around_fork(begin_fork, end_fork, recover_in_child);

}  // namespace

CriticalSection::CriticalSection() : outer_(innermost_section) {
  if (outer_ == nullptr) become_busy();
  innermost_section = this;
}

CriticalSection::~CriticalSection() {
  innermost_section = outer_;
  if (outer_ == nullptr) become_idle();
}

void CriticalSection::abandon() const {
  for (const CriticalSection* section = this; section != nullptr; section = section->outer_)
    section->renew_lock();
}

bool in_critical_section() { return innermost_section != nullptr; }

void wait_at_safe_point(const std::function<void()>& wait) {
  const CriticalSection section;
  SafePoints& all = safe_points();
  wait_wrapper.load()([&] {
    std::unique_lock lock(all.mutex);
    all.sections.push_back(&section);
    lock.unlock();
    become_idle();
    const std::shared_ptr<void> come_back(nullptr, [&](void*) {
      become_busy();
      lock.lock();
      std::erase(all.sections, &section);
    });
    wait();
  });
}

void yield_to_fork() {
  if (fork_is_waiting && in_critical_section()) wait_at_safe_point([] {});
}

int fork_generation() { return generation; }

void wrap_waits(WaitWrapper wrapper) { wait_wrapper = wrapper; }

void begin_fork() {
  if (own_forks++ > 0) return;
  while (fork_is_waiting.exchange(true)) await_fork();
  const int own = in_critical_section() ? 1 : 0;
  if (busy_threads == own) return;
  wait_wrapper.load()([&] {
    for (int busy = busy_threads; busy != own; busy = busy_threads) busy_threads.wait(busy);
  });
}

void end_fork() {
  if (--own_forks > 0) return;
  fork_is_waiting = false;
  fork_is_waiting.notify_all();
}

}  // namespace ingot
