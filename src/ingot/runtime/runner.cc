#include "ingot/runtime/runner.h"

#include "ingot/base/format.h"
#include "ingot/graph/leaves.h"
#include "ingot/runtime/blame.h"

namespace ingot {

Runner::Runner(Plan plan, const Backend& backend, const Signature& signature)
    : signature_(signature),
      plan_(std::move(plan)),
      program_(backend.load(plan_)),
      buffers_(plan_.buffers.size()) {
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (plan_.buffers[i].role != Buffer::Role::leaf) continue;
    const Attributes& leaf = plan_.buffers[i].source.node().attributes;
    buffers_[i] = leaf.state ? leaf.state->memory.get() : leaf.data.get();
  }
}

Runner::Bound Runner::bind(const Sizes& sizes) const {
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

Tensors Runner::run(std::span<const Tensor> arguments, const std::vector<std::int64_t>& sizes,
                    Observer* observer) {
  const Bound* bound = bindings_.find(sizes);
  if (bound == nullptr) bound = &bindings_.insert(sizes, bind(signature_.sizes(sizes)));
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
  if (const auto failure = bound->binding->run(buffers_, arena_.get(), observer)) {
    throw blame(*failure, plan_, signature_.sizes(sizes));
  }
  return results;
}

void Runner::shrink_to(std::int64_t bytes) {
  if (arena_bytes_ <= bytes) return;
  arena_.reset();
  arena_bytes_ = -1;
}

}  // namespace ingot
