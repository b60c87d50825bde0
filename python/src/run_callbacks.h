#pragma once

// Python's part in a training loop that runs without the GIL.

#include <chrono>

#include "bind.h"
#include "held_signals.h"
#include "ingot/base/log.h"
#include "ingot/distributed/meeting.h"
#include "ingot/train/history.h"

namespace ingot::python {

/// It stops the run by returning False.
template <class State>
using RunCallback = std::optional<nb::typed<nb::callable, nb::object(State)>>;

/// Calls callbacks, and Python's signal handlers, on the thread that released the GIL.
class RunCallbacks {
 public:
  /// If the run `saves` checkpoints, SIGTERM waits for one, from the first callback on.
  RunCallbacks(const WithoutGil& unlocked, bool saves) : unlocked_(unlocked), saves_(saves) {}

  /// What Python raises, KeyboardInterrupt above all, first stops the run in good order, with a
  /// checkpoint. `run` then raises it.
  template <class State>
  bool goes_on(const RunCallback<State>& callback, const State& state) {
    if (saves_ && !signals_) signals_.emplace();
    try {
      return consult(callback, state) && !HeldSignals::pending();
    } catch (const nb::python_error&) {
      raised_ = std::current_exception();
      return false;
    }
  }

  /// Runs the loop. What it or a callback raises, the other ranks raise too.
  void run(const std::function<void()>& loop) const {
    distributed::together([&] {
      try {
        loop();
      } catch (const Error& error) {
        if (!raised_) throw;
        log_message(LogLevel::warning, error.what());  // it came second, and may be a consequence
      }
      if (raised_) std::rethrow_exception(raised_);
      if (HeldSignals::pending()) throw Error("A signal has stopped the run.");
    });
  }

 private:
  /// Taking the GIL after every step would slow short steps, and stall them behind other threads.
  static constexpr std::chrono::milliseconds kSignalPeriod{50};

  template <class State>
  bool consult(const RunCallback<State>& callback, const State& state) {
    const auto now = std::chrono::steady_clock::now();
    if (!callback && now < due_) return true;
    due_ = now + kSignalPeriod;
    return unlocked_.locked([&] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (!callback) return true;
      const nb::object answer = (*callback)(State(state));
      return answer.is_none() || static_cast<bool>(nb::bool_(answer));
    });
  }

  const WithoutGil& unlocked_;
  bool saves_;
  std::optional<HeldSignals> signals_;
  std::chrono::steady_clock::time_point due_;
  std::exception_ptr raised_;
};

}  // namespace ingot::python
