#include "ingot/runtime/cross_check.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/base/text.h"
#include "ingot/compiler/pipeline.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/walk.h"

namespace ingot {
namespace {

/// How far rounding may take two orders of the same arithmetic apart.
double tolerance_of(DType dtype) {
  if (!is_floating(dtype)) return 0;
  return dtype == float64 ? 1e-9 : dtype == float32 ? 1e-4 : 3e-2;
}

bool agree(const Scalar& actual, const Scalar& expected, double tolerance) {
  if (!is_floating(expected.dtype())) return actual == expected;
  // To make such a value finite is what the stabilizing rewrites are for.
  if (!std::isfinite(expected.real())) return true;
  return std::abs(actual.real() - expected.real()) <= tolerance * (1 + std::abs(expected.real()));
}

Scalar element(const Tensor& x, std::int64_t position) {
  return Scalar::load(x.dtype(), host_memory(x.node()).get() + position * size_of(x.dtype()));
}

/// A tensor over the variable's own memory.
Tensor live(const Variable& variable) {
  return from_memory(host_memory(variable.node()), variable.shape(), variable.dtype());
}

}  // namespace

CrossCheck::CrossCheck(const Graph& graph, std::vector<Variable> targets, const Backend& backend,
                       const Signature& signature)
    : targets_(std::move(targets)),
      unoptimized_(make_plan(graph, {}, backend, {.optimize = false}), backend, signature) {
  for (const Tensor& result : graph.results) sites_.push_back(result.node().site);
  // A result is only as exact as the narrowest float on the way to it.
  for_each_node(graph.results, [&](const Node& node) {
    for (const Type& type : node.results)
      tolerance_ = std::max(tolerance_, tolerance_of(type.dtype));
  });
}

Tensors CrossCheck::run(Runner& optimized, std::span<const Tensor> arguments,
                        const std::vector<std::int64_t>& sizes, Observer* observer) {
  const Tensors expected = unoptimized_.run(arguments, sizes, nullptr);
  Tensors old_values;
  for (const Variable& target : targets_) {
    old_values.push_back(from_bytes(live(target).bytes(), target.shape(), target.dtype()));
  }
  const Tensors results = optimized.run(arguments, sizes, observer);
  Tensors actual = results;
  for (const Variable& target : targets_) actual.push_back(live(target));
  try {
    compare(actual, expected);
  } catch (const Error&) {
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      storage_of(targets_[i].node())->assign(old_values[i].bytes());
    }
    throw;
  }
  return results;
}

void CrossCheck::compare(const Tensors& actual, const Tensors& expected) const {
  const std::size_t first_update = actual.size() - targets_.size();
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const std::int64_t count = expected[i].size().value();
    for (std::int64_t position = 0; position < count; ++position) {
      const Scalar got = element(actual[i], position);
      const Scalar wanted = element(expected[i], position);
      if (agree(got, wanted, tolerance_)) continue;
      const std::string which = i < first_update
                                    ? fmt::format("result {}", i)
                                    : fmt::format("update {} ('{}')", i - first_update,
                                                  printable(targets_[i - first_update].name()));
      throw Error(
          fmt::format("check_optimized: {} is {} at {}, but {} in the graph as written.", which,
                      got, index_text(position, evaluate(expected[i].shape(), {})), wanted),
          "If the written form loses precision, a stabilizing rewrite explains this. Disable "
          "rewrites by tag or by name to find which one is responsible.",
          sites_[i]);
    }
  }
}

}  // namespace ingot
