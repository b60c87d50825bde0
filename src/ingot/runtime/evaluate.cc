// Reading tensors goes through the compiler. Plans are cached by the structure of the graph: its
// data, its variables and most of its numbers are arguments.

#include <cmath>
#include <set>

#include "ingot/base/format.h"
#include "ingot/base/immortal.h"
#include "ingot/base/lock.h"
#include "ingot/compiler/passes.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/key.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/movement.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/graph/walk.h"
#include "ingot/runtime/executable.h"
#include "ingot/runtime/timing.h"

namespace ingot {
namespace {

constexpr std::size_t kMostPlans = 256;
/// Larger graphs are seldom seen twice, and would make the cache large.
constexpr std::size_t kLongestKey = 1 << 16;
constexpr std::int64_t kLargestIdleArena = 1 << 20;

/// The numbers that rewrites look for stay in the plan.
bool shapes_the_plan(const Scalar& number) {
  const double size = std::abs(number.real());
  return size == 0 || size == 0.5 || size == 1 || size == 2 || size == 3;
}

Tensor holding(const Scalar& number) {
  Memory memory = allocate(size_of(number.dtype()));
  number.store(memory.get());
  return from_memory(std::move(memory), {}, number.dtype());
}

/// Tensors as a function of their leaves, and the arguments that give them back.
struct Reading {
  explicit Reading(const Tensors& tensors) {
    std::map<std::string, Tensor> numbers;  // so that equal numbers stay equal subexpressions
    // Stabilizing looks at any number, so it comes before they turn into arguments.
    static const auto& stabilizers = immortal<RewriteSet>(stabilizing_rewrites(), RewriteOptions());
    graph.results = transform(rewrite(tensors, stabilizers), [&](const NodePtr& node) -> Tensors {
      const Attributes& leaf = node->attributes;
      switch (node->op) {
        case Op::input:
          node->was_read = true;
          throw Error(
              fmt::format("This tensor cannot be read: it depends on the input '{}'.", leaf.text),
              "Compile it, and call the function with a value for that input.", caller);
        case Op::parameter:
          throw Error("This tensor cannot be read: it has a value only inside its loop or branch.",
                      "", caller);
        case Op::size:
          if (leaf.dims[0].is_constant()) return results_of(node);
          throw Error(fmt::format("This tensor cannot be read: it depends on the size '{}', which "
                                  "each call decides.",
                                  leaf.dims[0]),
                      "To choose by a size, use where() or cond().", caller);
        case Op::collective_start:
          throw Error("This tensor cannot be read: it depends on other ranks.",
                      "Compile it, and call the function on every rank.", caller);
        case Op::data:
          if (device == nullptr) device = home_of(*node);
          return {pass(Tensor(node))};
        case Op::variable: {
          variables.add(leaf.state.get(), false);
          const Tensor x =
              pass(from_storage({leaf.state, &leaf.state->storage}, leaf.dims, leaf.dtype));
          if (leaf.state->advances) generators.insert(x.id());
          reads_weights |= !leaf.state->advances;
          return {x};
        }
        case Op::constant: {
          if (shapes_the_plan(leaf.value)) return results_of(node);
          Tensor& number = numbers[fmt::format("{} {}", leaf.dtype, leaf.value)];
          if (!number.defined()) number = pass(holding(leaf.value));
          return {broadcast_to(number, leaf.dims)};
        }
        case Op::check:
          return {make(Op::check, node->operands, {.dims = leaf.dims, .text = leaf.text})};
        default: return results_of(at_first_step(node));
      }
    });
    // What comes from draws alone is data. In a model with weights, they are its noise.
    if (!generators.empty() && !reads_weights) {
      for_each_node(tensors, [](const Node& node) {
        if (node.op == Op::random) node.was_read = true;
      });
    }
  }

  /// A draw is read at its generator's first step, so that it stays as it is when a function has
  /// advanced the generator. Its stream tells it apart from other draws.
  NodePtr at_first_step(const NodePtr& node) {
    const bool draws = node->op == Op::random || node->op == Op::attention ||
                       node->op == Op::attention_backward || !node->attributes.bodies.empty();
    if (!draws) return node;
    Tensors operands = node->operands;
    for (Tensor& x : operands) {
      if (generators.contains(x.id())) x = where(prim::iota(3) == 1, 0, x);
    }
    return with_operands(node, operands);
  }

  Tensor pass(const Tensor& value) {
    arguments.push_back(value);
    return graph.parameters.emplace_back(input("", value.shape(), value.dtype()));
  }

  std::string device_name() const { return device != nullptr ? device->name() : "cpu"; }

  std::shared_ptr<Executable> compile() const {
    return std::make_shared<Executable>(graph, std::vector<Variable>(),
                                        open_backend({device_name()}), PlanOptions{.fold = false});
  }

  Tensors run(Executable& executable) {
    Tensors values = executable.run(arguments, &variables);
    executable.shrink_to(kLargestIdleArena);
    return values;
  }

  Site caller = Site::current();
  /// That of the first data that has one.
  Accelerator* device = nullptr;
  Graph graph;

  Tensors arguments;
  VariableLocks variables;
  /// The parameters that stand for the states of generators.
  std::set<std::uint64_t> generators;
  bool reads_weights = false;
};

Tensors compute(const Tensors& tensors) {
  const CriticalSection section;  // the first reading fills tables, which a fork must not halve
  static std::mutex mutex;
  static auto& plans = immortal<LruCache<std::string, std::shared_ptr<Executable>>>(kMostPlans);

  Reading reading(tensors);
  std::string key = reading.device_name();
  append_key(key, reading.graph);
  if (profiling()) {
    // A profile names lines, so equal graphs from different lines must not share a plan.
    for_each_node(reading.graph.results, [&](const Node& node) { key += to_string(node.site); });
  }
  std::shared_ptr<Executable> executable;
  {
    const Lock lock(mutex);
    if (const auto* const found = plans.find(key)) executable = *found;
  }
  if (executable) {
    try {
      return reading.run(*executable);
    } catch (const Error&) {
      // The cached plan would blame the lines of whoever made it first. A fresh one blames ours.
      return reading.run(*reading.compile());
    }
  }
  executable = reading.compile();
  // A cached plan that fails is run again, which must not print again.
  if (key.size() <= kLongestKey && !executable->prints()) {
    const Lock lock(mutex);
    plans.insert(std::move(key), executable);
  }
  return reading.run(*executable);
}

}  // namespace

Tensors evaluate(const Tensors& tensors) {
  Tensors values = tensors;
  Tensors formulas;
  for (Tensor& x : values) {
    if (x.node().op == Op::constant && x.rank() == 0) x = holding(x.node().attributes.value);
    if (x.node().op != Op::data) formulas.push_back(x);
  }
  if (formulas.empty()) return values;
  const Tensors computed = compute(formulas);
  auto next = computed.begin();
  for (Tensor& x : values) {
    if (x.node().op != Op::data) x = *next++;
  }
  return values;
}

}  // namespace ingot
