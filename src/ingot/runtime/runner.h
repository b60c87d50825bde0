#pragma once

#include <memory>
#include <span>

#include "ingot/base/communicator.h"
#include "ingot/base/error.h"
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

  /// `sizes` comes from `Signature::match`. Throws if a guard or a check fails.
  Tensors run(std::span<const Tensor> arguments, const std::vector<std::int64_t>& sizes,
              Observer* observer);

  /// Tells the other ranks, if the plan has any, that this one will not run it.
  void refuse(const Error& error) const;

  /// Gives the arena back if it is larger than `bytes`.
  void shrink_to(std::int64_t bytes) { program_->shrink_to(bytes); }

  const Plan& plan() const { return plan_; }

 private:
  struct Bound {
    std::unique_ptr<Binding> binding;
    /// A hash of its collectives, which the ranks compare before each call.
    std::int64_t digest;
  };

  Bound bind(const Sizes& sizes) const;
  const Bound& bound_to(const std::vector<std::int64_t>& sizes);

  const Signature& signature_;
  Plan plan_;
  std::shared_ptr<Communicator> ranks_;
  std::unique_ptr<Program> program_;
  LruCache<std::vector<std::int64_t>, Bound> bindings_{64};
};

}  // namespace ingot
