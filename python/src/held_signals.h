#pragma once

namespace ingot::python {

/// While one lives, SIGTERM and a hang-up wait, if they would have killed the process. They kill it
/// when the last is destroyed. A program's own handlers stay as they are.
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
