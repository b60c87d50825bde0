#pragma once

namespace ingot::python {

/// While one lives, a SIGTERM or SIGHUP that would have killed the process is deferred until the
/// last one is destroyed. A program's own handlers stay as they are.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

  /// Whether one is waiting.
  static bool pending();
};

}  // namespace ingot::python
