#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "ingot/base/lru.h"
#include "ingot/compiler/pipeline.h"
#include "ingot/runtime/function.h"
#include "ingot/runtime/locks.h"
#include "ingot/runtime/signature.h"

namespace ingot {

/// The back end that the options name. Throws an `InputError` if it cannot be had.
std::unique_ptr<Backend> open_backend(const CompileOptions& options);

/// What stands behind a `Function`: a plan, its bindings for recent sizes, and one arena.
class Executable {
 public:
  Executable(const Graph& graph, const std::vector<Variable>& targets,
             std::unique_ptr<Backend> backend, const PlanOptions& options);

  /// The arguments must hold their values.
  Tensors run(std::span<const Tensor> arguments);

  /// Gives the arena back if it is larger than `bytes`.
  void shrink_to(std::int64_t bytes);

  const Tensors& inputs() const { return signature_.inputs(); }
  const Plan& plan() const { return plan_; }

 private:
  struct Bound {
    std::unique_ptr<Binding> binding;
    std::vector<Type> results;
  };

  void check_names(const Graph& graph) const;
  Bound bind(const Sizes& sizes) const;

  Signature signature_;
  std::unique_ptr<Backend> backend_;
  Plan plan_;
  std::unique_ptr<Program> program_;
  VariableLocks variables_;

  std::mutex mutex_;  // for all below
  LruCache<std::vector<std::int64_t>, Bound> bindings_{64};
  std::vector<std::int64_t> sizes_;
  std::vector<std::byte*> buffers_;
  Memory arena_;
  std::int64_t arena_bytes_ = -1;
};

}  // namespace ingot
