#include "ingot/base/interrupt.h"

#include <utility>

#include "ingot/base/lock.h"
#include "ingot/base/os/process.h"

namespace ingot {
namespace {

/// Python takes 5 ms to answer while another of its threads is busy.
constexpr std::chrono::milliseconds kInterruptPeriod{200};

thread_local Interrupter* interrupter = nullptr;

/// Wherever a call can be stopped, its data is consistent, so that is a safe point for forks too.
bool time_to_poll() {
  yield_to_fork();
  return interrupter != nullptr && interrupter->is_due();
}

}  // namespace

Interrupter::Interrupter() : outer_(std::exchange(interrupter, this)) {}

Interrupter::~Interrupter() { interrupter = outer_; }

bool Interrupter::is_due() {
  const std::chrono::nanoseconds now = coarse_time();
  if (now < due_) return false;
  return std::exchange(due_, now + kInterruptPeriod).count() != 0;
}

void check_interrupt() {
  if (time_to_poll() && (!in_critical_section() || interrupter->pending())) handle_interrupt();
}

bool interrupt_pending() { return time_to_poll() && interrupter->pending(); }

void handle_interrupt() { interrupter->handle(); }

}  // namespace ingot
