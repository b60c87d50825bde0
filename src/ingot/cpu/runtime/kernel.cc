#include "ingot/cpu/runtime/kernel.h"

namespace ingot::cpu {

void Status::fail(const Node& node, std::int64_t position,
                  const std::function<std::string()>& cause) {
  const std::scoped_lock lock(mutex_);
  if (node_ != nullptr && std::pair(node_->id, position_) <= std::pair(node.id, position)) return;
  node_ = &node;
  position_ = position;
  cause_ = cause();
  failed_ = true;
}

void Status::report(const StepRun& run) {
  const std::scoped_lock lock(mutex_);
  if (failed()) return;
  try {
    observer_->ran(run);
  } catch (...) {
    // The other workers are waiting for this one, so it cannot unwind yet.
    observer_error_ = std::current_exception();
    failed_ = true;
  }
}

std::optional<Failure> Status::outcome() const {
  if (!failed()) return {};
  if (observer_error_) std::rethrow_exception(observer_error_);
  return Failure{node_, cause_};
}

}  // namespace ingot::cpu
