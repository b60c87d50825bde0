#pragma once

// How a host, such as Python at a Ctrl-C, ends a long call. Any loop that can run for seconds calls
// `check_interrupt`, which costs a few nanoseconds.

#include <chrono>

namespace ingot {

/// A host's way to stop this thread's calls while it lives. It is polled five times a second, once
/// a call has run that long. Only the newest one is polled. The base class never interrupts, so an
/// instance of it shields a call from older ones.
class Interrupter {
 public:
  Interrupter();
  Interrupter(const Interrupter&) = delete;
  Interrupter& operator=(const Interrupter&) = delete;
  virtual ~Interrupter();

  /// Whether the call should stop. The caller holds locks, so this must not run the user's code.
  virtual bool pending() { return false; }
  /// Runs with no locks held. Throws to end the call; if it returns, the call goes on.
  virtual void handle() {}

  /// Whether it is time to poll it again.
  bool is_due();

 private:
  Interrupter* outer_;
  std::chrono::nanoseconds due_{};
};

/// Polls the interrupter, and lets through whatever its `handle` throws.
void check_interrupt();

/// A compiled call holds locks, so it stops in two stages. If `interrupt_pending()`, it throws this
/// before changing any variable. Once its locks are released, it calls `handle_interrupt()`.
struct Interrupted {};
bool interrupt_pending();
void handle_interrupt();

}  // namespace ingot
