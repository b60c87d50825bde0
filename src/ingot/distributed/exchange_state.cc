#include "ingot/distributed/exchange_state.h"

#include "ingot/distributed/group.h"
#include "ingot/distributed/messages.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/ops/reduction.h"

namespace ingot {
namespace {

std::string bytes_of(const Tensor& value) {
  const std::span<const std::byte> bytes = value.bytes();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Shape stacked_shape(const Dim& ranks, const Variable& residual) {
  Shape shape = residual.shape();
  shape.insert(shape.begin(), ranks);
  return shape;
}

std::vector<std::string> parts_for_ranks(const Tensor& stacked, const Variable& residual) {
  const int ranks = distributed::size();
  const bool fits = stacked.defined() && stacked.rank() > 0 &&
                    stacked.dtype() == residual.dtype() &&
                    stacked.shape() == stacked_shape(stacked.dim(0), residual);
  std::vector<std::string> parts;
  if (!fits || stacked.dim(0) != ranks) {
    parts.assign(ranks, bytes_of(eval(fits ? sum(stacked, 0) / ranks : zeros_like(residual))));
    return parts;
  }
  const std::string all = bytes_of(stacked);
  const std::size_t each = all.size() / ranks;
  while (std::ssize(parts) < ranks) parts.push_back(all.substr(parts.size() * each, each));
  return parts;
}

}  // namespace

Tensor collect_residual(const Variable& residual) {
  std::string all;
  for (const std::string& part : distributed::gather_bytes(bytes_of(residual.value()))) all += part;
  if (distributed::rank() > 0) return {};
  return from_bytes(std::as_bytes(std::span(all)), stacked_shape(distributed::size(), residual),
                    residual.dtype());
}

void deal_residual(const Tensor& stacked, const Variable& residual) {
  const std::string mine = distributed::scatter_bytes(
      distributed::rank() == 0 ? parts_for_ranks(stacked, residual) : std::vector<std::string>());
  residual.assign(from_bytes(std::as_bytes(std::span(mine)), residual.shape(), residual.dtype()));
}

}  // namespace ingot
