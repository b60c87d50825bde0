#include "ingot/distributed/buckets.h"

#include <map>
#include <utility>

#include "ingot/graph/movement.h"
#include "ingot/graph/primitives/collectives.h"

namespace ingot::distributed {
namespace {

/// A sum gives each rank a stripe, which must be long enough to repay a message's latency.
constexpr std::int64_t kStripeBytes = 128 << 10;

}  // namespace

std::vector<Bucket> fill_buckets(const Tensors& tensors, int ranks) {
  struct Open {
    Bucket members;
    std::int64_t bytes = 0;
  };
  const std::int64_t full = kStripeBytes * ranks;
  std::map<DType, Open> open;
  std::vector<Bucket> buckets;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const std::int64_t bytes = bytes_of(type_of(tensors[i])).value();
    if (bytes >= full) {
      buckets.push_back({i});
      continue;
    }
    Open& bucket = open[tensors[i].dtype()];
    bucket.members.push_back(i);
    bucket.bytes += bytes;
    if (bucket.bytes >= full) buckets.push_back(std::exchange(bucket, {}).members);
  }
  for (const auto& [dtype, rest] : open) {
    if (!rest.members.empty()) buckets.push_back(rest.members);
  }
  return buckets;
}

Tensors sum_in_buckets(const Tensors& tensors, const std::shared_ptr<Communicator>& ranks) {
  Tensors sums(tensors.size());
  for (const Bucket& bucket : fill_buckets(tensors, ranks->size())) {
    Tensors parts;
    for (const std::size_t i : bucket) parts.push_back(reshape(tensors[i], {tensors[i].size()}));
    const Tensor flat =
        prim::collective(Pattern::sum, parts.size() == 1 ? parts[0] : concat(parts), ranks);
    Dim start = 0;
    for (const std::size_t i : bucket) {
      sums[i] = reshape(prim::slice(flat, 0, start, tensors[i].size()), tensors[i].shape());
      start = start + tensors[i].size();
    }
  }
  return sums;
}

}  // namespace ingot::distributed
