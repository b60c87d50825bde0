#include "ingot/runtime/runner.h"

#include "ingot/base/format.h"
#include "ingot/runtime/blame.h"

namespace ingot {

Runner::Runner(Plan plan, const Backend& backend, const Signature& signature)
    : signature_(signature), plan_(std::move(plan)), program_(backend.load(plan_)) {}

std::unique_ptr<Binding> Runner::bind(const Sizes& sizes) const {
  for (const Guard& guard : plan_.guards) {
    if (guard.holds(sizes)) continue;
    const auto equation = [](const auto& size) {
      return fmt::format("{} = {}", size.first, size.second);
    };
    throw Error(guard.cause, fmt::format("In this call, {}.", join(sizes, ", ", equation)),
                guard.site);
  }
  for (const Buffer& buffer : plan_.buffers) bytes_of(buffer.type).evaluate(sizes);  // may overflow
  return program_->bind(sizes);
}

Tensors Runner::run(std::span<const Tensor> arguments, const std::vector<std::int64_t>& sizes,
                    Observer* observer) {
  const std::unique_ptr<Binding>* binding = bindings_.find(sizes);
  if (binding == nullptr) binding = &bindings_.insert(sizes, bind(signature_.sizes(sizes)));
  Outcome outcome = (*binding)->run(arguments, observer);
  if (outcome.failure) throw blame(*outcome.failure, plan_, signature_.sizes(sizes));
  return std::move(outcome.results);
}

}  // namespace ingot
