// In the order of a depth-first walk, the gradients of weights come last. Every layer's output
// gradient would then live to the end of the step, and be read again from main memory. So a step
// that condenses large operands runs as soon as they exist, while they are still in cache.

#include <algorithm>
#include <set>

#include "ingot/compiler/passes.h"

namespace ingot {
namespace {

/// A plan serves all sizes, so this guesses at the named ones.
double likely_bytes(const Type& type) {
  constexpr std::int64_t kUsualSize = 32;
  double bytes = size_of(type.dtype);
  for (const Dim& dim : type.shape) {
    std::set<std::string> names;
    dim.collect_names(names);
    Sizes sizes;
    for (const std::string& name : names) sizes[name] = kUsualSize;
    bytes *= static_cast<double>(dim.evaluate(sizes));
  }
  return bytes;
}

}  // namespace

bool condenses(const Node& node) {
  constexpr double kBeyondCache = 512 << 10;
  constexpr double kLeastRatio = 4;
  if (node.op != Op::matmul && node.op != Op::convolution_filter && node.op != Op::reduce)
    return false;
  double read = 0;
  for (const Tensor& x : node.operands) read += likely_bytes(type_of(x));
  return read > std::max(kBeyondCache, kLeastRatio * likely_bytes(node.results[0]));
}

void schedule_early(Plan& plan) {
  // Steps are sorted by the last step that stays in place and is not after them.
  std::vector<std::int64_t> places(plan.steps.size());
  std::vector<std::int64_t> filled(plan.buffers.size(), -1);
  for (std::int64_t i = 0; i < std::ssize(plan.steps); ++i) {
    const Step& step = plan.steps[i];
    places[i] = i;
    if (condenses(*step.node)) {
      places[i] = -1;
      for (const View& x : step.operands) places[i] = std::max(places[i], filled[x.buffer]);
    }
    for (const View& y : step.results) filled[y.buffer] = places[i];
  }
  plan.sort_steps(places);
}

}  // namespace ingot
