#pragma once

// Python's part in a training loop that runs without the GIL.

#include <chrono>

#include "bind.h"
#include "ingot/distributed/meeting.h"
#include "ingot/train/history.h"

namespace ingot::python {

/// It stops the run by returning False.
template <class State>
using RunCallback = std::optional<nb::typed<nb::callable, nb::object(State)>>;

/// Calls callbacks, and Python's signal handlers, on the thread that released the GIL.
class RunCallbacks {
 public:
  explicit RunCallbacks(const WithoutGil& unlocked) : unlocked_(unlocked) {}

  /// What Python raises, KeyboardInterrupt above all, first stops the run in good
  /// order, with a checkpoint. `finish` then raises it.
  template <class State>
  bool goes_on(const RunCallback<State>& callback, const State& state) {
    try {
      return consult(callback, state);
    } catch (const nb::python_error&) {
      raised_ = std::current_exception();
      return false;
    }
  }

  /// The other ranks then raise too.
  void finish() const {
    distributed::together([&] {
      if (raised_) std::rethrow_exception(raised_);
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
  std::chrono::steady_clock::time_point due_;
  std::exception_ptr raised_;
};

}  // namespace ingot::python
