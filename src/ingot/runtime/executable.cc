#include "ingot/runtime/executable.h"

#include <set>

#include "ingot/base/format.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/walk.h"

namespace ingot {

Executable::Executable(const Graph& graph, const std::vector<Variable>& targets,
                       std::unique_ptr<Backend> backend, const PlanOptions& options)
    : signature_(graph.parameters), backend_(std::move(backend)) {
  check_names(graph);
  plan_ = make_plan(graph, targets, *backend_, options);
  program_ = backend_->load(plan_);

  std::set<const VariableState*> written;
  for (const Variable& target : targets) written.insert(target.node().attributes.state.get());
  buffers_.resize(plan_.buffers.size());
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (plan_.buffers[i].role != Buffer::Role::leaf) continue;
    const Attributes& leaf = plan_.buffers[i].source.node().attributes;
    buffers_[i] = leaf.state ? leaf.state->memory.get() : leaf.data.get();
    if (leaf.state) variables_.add(leaf.state.get(), written.contains(leaf.state.get()));
  }
}

void Executable::check_names(const Graph& graph) const {
  const auto check = [&](const Node& node) {
    std::set<std::string> names;
    for (const Dim& dim : node.attributes.dims) dim.collect_names(names);
    for (const std::string& name : signature_.names()) names.erase(name);
    if (names.empty()) return;
    throw Error(
        fmt::format("{}: no input gives the size '{}'.", to_string(node.op), *names.begin()),
        "A named dimension must stand alone in the shape of some input of the function.",
        node.site);
  };
  for_each_node(graph.parameters, check);
  for_each_node(graph.results, check);
}

Executable::Bound Executable::bind(const Sizes& sizes) const {
  for (const Guard& guard : plan_.guards) {
    if (guard.holds(sizes)) continue;
    const auto equation = [](const auto& size) {
      return fmt::format("{} = {}", size.first, size.second);
    };
    throw Error(guard.cause, fmt::format("In this call, {}.", join(sizes, ", ", equation)),
                guard.site);
  }
  Bound bound;
  for (const Buffer& buffer : plan_.buffers) {
    (product(buffer.type.shape) * size_of(buffer.type.dtype))
        .evaluate(sizes);  // throws on overflow
  }
  for (const int result : plan_.results) {
    const Type& type = plan_.buffers[result].type;
    const std::vector<std::int64_t> shape = evaluate(type.shape, sizes);
    bound.results.push_back({type.dtype, {shape.begin(), shape.end()}});
  }
  bound.binding = program_->bind(sizes);
  return bound;
}

Tensors Executable::run(std::span<const Tensor> arguments) {
  const std::scoped_lock turn(mutex_);
  signature_.match(arguments, sizes_);
  const Bound* bound = bindings_.find(sizes_);
  if (bound == nullptr) bound = &bindings_.insert(sizes_, bind(signature_.sizes(sizes_)));
  if (const std::int64_t needed = bound->binding->arena_bytes(); needed > arena_bytes_) {
    arena_.reset();
    arena_bytes_ = -1;
    arena_ = allocate(needed);
    arena_bytes_ = needed;
  }

  for (std::size_t i = 0; i < arguments.size(); ++i) {
    buffers_[plan_.parameters[i]] = arguments[i].node().attributes.data.get();
  }
  Tensors results;
  results.reserve(bound->results.size());
  for (const auto& [dtype, shape] : bound->results) {
    Memory memory = allocate(product(shape).value() * size_of(dtype));
    buffers_[plan_.results[results.size()]] = memory.get();
    results.push_back(from_memory(std::move(memory), shape, dtype));
  }
  const std::scoped_lock variables(variables_);
  bound->binding->run(buffers_, arena_.get());
  return results;
}

void Executable::shrink_to(std::int64_t bytes) {
  const std::scoped_lock turn(mutex_);
  if (arena_bytes_ <= bytes) return;
  arena_.reset();
  arena_bytes_ = -1;
}

}  // namespace ingot
