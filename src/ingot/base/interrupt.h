#pragma once

// How a host, such as Python at a Ctrl-C, ends a long call. Any loop that can run for seconds calls
// `check_interrupt`, which costs a few nanoseconds.

#include <chrono>

namespace ingot {

/// While one lives, this thread's calls consult it, from when they have run for a fifth of a
/// second. The newest counts. This one never interrupts, and so shields a call from those around
/// it.
class Interrupter {
 public:
  Interrupter();
  Interrupter(const Interrupter&) = delete;
  Interrupter& operator=(const Interrupter&) = delete;
  virtual ~Interrupter();

  /// Whether the call should back out. It holds locks, so none of the user's code may run.
  virtual bool pending() { return false; }
  /// Throws to end the call, which otherwise goes on.
  virtual void handle() {}

  /// Whether it is time to consult it again.
  bool is_due();

 private:
  Interrupter* outer_;
  std::chrono::nanoseconds due_{};
};

/// Throws whatever the host ends the call with.
void check_interrupt();

// A compiled call backs out before its commits, drops its locks, and only then lets the host
// decide.

/// Thrown to back out.
struct Interrupted {};
bool interrupt_pending();
void handle_interrupt();

}  // namespace ingot
