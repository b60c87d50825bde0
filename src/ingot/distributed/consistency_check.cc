#include "ingot/distributed/consistency_check.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/distributed/messages.h"
#include "ingot/graph/node.h"

namespace ingot::distributed {
namespace {

using Digests = std::vector<std::uint64_t>;

std::uint64_t digest_of(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

/// The places at which rank 0 has another digest, or none.
std::vector<std::size_t> differences_from_rank_0(const Digests& own) {
  const std::string bytes(reinterpret_cast<const char*>(own.data()), std::span(own).size_bytes());
  const std::string first = broadcast_bytes(bytes);
  constexpr std::size_t kWidth = sizeof(std::uint64_t);
  std::vector<std::size_t> places;
  for (std::size_t i = 0, at = 0; i < own.size(); ++i, at += kWidth) {
    if (at >= first.size() || first.compare(at, kWidth, bytes, at, kWidth) != 0)
      places.push_back(i);
  }
  return places;
}

}  // namespace

void check_same_data(std::int64_t size, std::optional<std::uint32_t> checksum) {
  propagate_errors([&] {
    if (differences_from_rank_0({static_cast<std::uint64_t>(size), checksum.value_or(0)}).empty())
      return;
    throw InputError(
        "fit: the examples are not the same as on rank 0.",
        "Give every rank all the data, in the same order, and do not shard it: fit divides each "
        "batch.");
  });
}

void check_same_values(const std::vector<Variable>& variables, std::int64_t step) {
  propagate_errors([&] {
    Digests digests;
    for (const Variable& variable : variables)
      digests.push_back(digest_of(variable.value().bytes()));
    const std::vector<std::size_t> places = differences_from_rank_0(digests);
    if (places.empty()) return;
    // The smallest, such as a learning rate, is the likeliest to have spoiled the others.
    const Variable& smallest = variables[std::ranges::min(
        places, {}, [&](std::size_t i) { return variables[i].size().value(); })];
    throw Error(
        fmt::format(
            "fit: the ranks have drifted apart: after step {}, the {} variable '{}' is not the "
            "same as on rank 0{}.",
            step, to_string(type_of(smallest)), printable(smallest.name()),
            places.size() > 1 ? fmt::format(", along with {} more", places.size() - 1) : ""),
        "What a callback sets, it must set alike on every rank. Hosts with unlike processors need "
        "the same INGOT_ISA.");
  });
}

}  // namespace ingot::distributed
