#pragma once

#include <memory>
#include <span>

#include "ingot/base/lru.h"
#include "ingot/compiler/backend.h"
#include "ingot/runtime/signature.h"

namespace ingot {

/// A loaded plan, and its bindings for recent sizes. It takes no locks.
class Runner {
 public:
  Runner(Plan plan, const Backend& backend, const Signature& signature);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  /// `sizes` is what the signature made of the arguments. Throws if a guard or a check fails.
  Tensors run(std::span<const Tensor> arguments, const std::vector<std::int64_t>& sizes,
              Observer* observer);

  /// Gives the arena back if it is larger than `bytes`.
  void shrink_to(std::int64_t bytes) { program_->shrink_to(bytes); }

  const Plan& plan() const { return plan_; }

 private:
  std::unique_ptr<Binding> bind(const Sizes& sizes) const;

  const Signature& signature_;
  Plan plan_;
  std::unique_ptr<Program> program_;
  LruCache<std::vector<std::int64_t>, std::unique_ptr<Binding>> bindings_{64};
};

}  // namespace ingot
