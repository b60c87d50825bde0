#include "held_signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include "ingot/base/lock.h"

namespace ingot::python {
namespace {

std::mutex holders_mutex;
int holders = 0;
std::atomic<pid_t> holding_process = 0;
std::atomic<int> held_signal = 0;

void hold_signal(int signal) {
  if (getpid() == holding_process) {
    held_signal = signal;
    return;
  }
  // A fork, such as a worker of multiprocessing, has no run to save.
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void replace_handlers(void (*from)(int), void (*to)(int)) {
  for (const int signal : {SIGTERM, SIGHUP}) {
    struct sigaction current{};
    sigaction(signal, nullptr, &current);
    if (current.sa_handler == from) std::signal(signal, to);
  }
}

}  // namespace

HeldSignals::HeldSignals() {
  const Lock lock(holders_mutex);
  ++holders;
  holding_process = getpid();
  replace_handlers(SIG_DFL, hold_signal);
}

HeldSignals::~HeldSignals() {
  const Lock lock(holders_mutex);
  if (--holders > 0) return;
  replace_handlers(hold_signal, SIG_DFL);
  if (const int signal = held_signal.exchange(0)) std::raise(signal);
}

bool HeldSignals::pending() { return held_signal != 0; }

}  // namespace ingot::python
