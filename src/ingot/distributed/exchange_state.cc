#include "ingot/distributed/exchange_state.h"

#include "ingot/base/text.h"
#include "ingot/distributed/group.h"
#include "ingot/distributed/messages.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"
#include "ingot/ops/reduction.h"

namespace ingot::distributed {
namespace {

std::map<std::string, Variable> named(const std::string& group,
                                      const std::vector<Variable>& variables) {
  std::map<std::string, Variable> all;
  for (const Variable& variable : variables)
    all.emplace(unused_key(all, "exchange/" + group + "/" + variable.name()), variable);
  return all;
}

Shape stacked_shape(const Dim& ranks, const Variable& residual) {
  Shape shape = residual.shape();
  shape.insert(shape.begin(), ranks);
  return shape;
}

std::vector<std::string> parts_for_ranks(const Tensor& stacked, const Variable& residual) {
  const int ranks = size();
  const bool fits = stacked.defined() && stacked.rank() > 0 &&
                    stacked.dtype() == residual.dtype() &&
                    stacked.shape() == stacked_shape(stacked.dim(0), residual);
  std::vector<std::string> parts;
  if (!fits || stacked.dim(0) != ranks) {
    const Tensor each = eval(fits ? sum(stacked, 0) / ranks : zeros_like(residual));
    parts.assign(ranks, std::string(chars_of(each)));
    return parts;
  }
  const std::string_view all = chars_of(stacked);
  const std::size_t each = all.size() / ranks;
  while (std::ssize(parts) < ranks) parts.emplace_back(all.substr(parts.size() * each, each));
  return parts;
}

}  // namespace

NamedTensors ExchangeState::gather() const {
  NamedTensors tensors;
  for (const auto& [name, momentum] : named("momentum", momenta)) {
    if (rank() == 0) tensors[name] = momentum.value();
  }
  for (const auto& [name, residual] : named("residual", residuals)) {
    std::string all;
    for (const std::string& part : gather_bytes(std::string(chars_of(residual.value()))))
      all += part;
    if (rank() > 0) continue;
    tensors[name] = from_bytes(std::as_bytes(std::span(all)), stacked_shape(size(), residual),
                               residual.dtype());
  }
  return tensors;
}

void ExchangeState::restore(NamedTensors saved) const {
  for (const auto& [name, momentum] : named("momentum", momenta)) {
    const Tensor& value = saved[name];
    if (value.defined() && type_of(value) == type_of(momentum)) momentum.assign(value);
  }
  broadcast_variables(momenta);
  for (const auto& [name, residual] : named("residual", residuals)) {
    const std::string mine = scatter_bytes(rank() == 0 ? parts_for_ranks(saved[name], residual)
                                                       : std::vector<std::string>());
    residual.assign(from_bytes(std::as_bytes(std::span(mine)), residual.shape(), residual.dtype()));
  }
}

}  // namespace ingot::distributed
