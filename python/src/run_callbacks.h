#pragma once

// Python's part in a training loop that runs without the GIL.

#include <chrono>

#include "bind.h"
#include "held_signals.h"
#include "ingot/base/log.h"
#include "ingot/distributed/messages.h"
#include "ingot/train/history.h"

namespace ingot::python {

/// It stops the run by returning False.
template <class State>
using RunCallback = std::optional<nb::typed<nb::callable, nb::object(State)>>;

/// Calls callbacks, and Python's signal handlers, on the thread that released the GIL.
class RunCallbacks : Signals {
 public:
  /// If the run `saves` checkpoints, then after the first callback SIGTERM waits until one is
  /// saved.
  RunCallbacks(const WithoutGil& unlocked, bool saves) : unlocked_(unlocked), saves_(saves) {}
  ~RunCallbacks() override { pass_on_interrupt(); }

  /// Whether to continue. A Python exception, such as KeyboardInterrupt, is kept while the run
  /// stops and saves a checkpoint. `run` then raises it.
  template <class State>
  bool goes_on(const RunCallback<State>& callback, const State& state) {
    started_ = true;
    if (saves_ && !signals_) signals_.emplace();
    try {
      return consult(callback, state) && !HeldSignals::pending();
    } catch (const nb::python_error&) {
      raised_ = std::current_exception();
      return false;
    }
  }

  /// Runs the loop. An error in it or in a callback is raised on every rank.
  void run(const std::function<void()>& loop) const {
    distributed::propagate_errors([&] {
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
  /// How long Ctrl-C waits for the step to end, in a run that saves no checkpoints.
  static constexpr std::chrono::seconds kGrace{1};

  /// A first Ctrl-C is held for the next callback, and a second ends the run wherever it is.
  bool pending() override {
    if (!started_) return Signals::pending();
    const auto now = std::chrono::steady_clock::now();
    if (take_interrupt()) {
      insists_ = held_since_ || raised_;
      held_since_ = now;
    }
    return insists_ || (!saves_ && held_since_ && now > *held_since_ + kGrace);
  }

  void handle() override {
    if (started_ && !pending()) return;
    pass_on_interrupt();
    Signals::handle();
  }

  void pass_on_interrupt() {
    if (std::exchange(held_since_, {})) PyErr_SetInterrupt();
    insists_ = false;
  }

  template <class State>
  bool consult(const RunCallback<State>& callback, const State& state) {
    const auto now = std::chrono::steady_clock::now();
    if (!callback && !held_since_ && now < due_) return true;
    due_ = now + kSignalPeriod;
    return unlocked_.locked([&] {
      pass_on_interrupt();
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (!callback) return true;
      const nb::object answer = (*callback)(State(state));
      return answer.is_none() || static_cast<bool>(nb::bool_(answer));
    });
  }

  const WithoutGil& unlocked_;
  bool saves_;
  bool started_ = false;
  std::optional<std::chrono::steady_clock::time_point> held_since_;
  bool insists_ = false;
  std::optional<HeldSignals> signals_;
  std::chrono::steady_clock::time_point due_;
  std::exception_ptr raised_;
};

}  // namespace ingot::python
