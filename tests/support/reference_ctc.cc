#include "support/reference_ctc.h"

#include <algorithm>
#include <cmath>

#include "ingot/graph/layers/ctc.h"
#include "ingot/graph/node.h"

namespace ingot::testing {

Index ctc_spelling(const Index& path, std::int64_t blank) {
  Index labels = path;
  labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  std::erase(labels, blank);
  return labels;
}

Arrays reference_ctc(const Node& node, const Arrays& x, Arrays y) {
  for (std::int64_t b = 0; b < x[0].shape[0]; ++b) {
    const auto frames = static_cast<std::int64_t>(x[2][{b}]);
    Index target(static_cast<std::size_t>(x[3][{b}]));
    for (std::int64_t i = 0; i < std::ssize(target); ++i)
      target[i] = static_cast<std::int64_t>(x[1][{b, i}]);

    double total = 0;
    for (const Index& path : indices_of(Index(frames, x[0].shape[2]))) {
      if (ctc_spelling(path, node.attributes.as<prim::Ctc>().blank) != target) continue;
      double probability = 1;
      for (std::int64_t t = 0; t < frames; ++t) probability *= std::exp(x[0][{b, t, path[t]}]);
      for (std::int64_t t = 0; t < frames; ++t) y[1][{b, t, path[t]}] += probability;
      total += probability;
    }
    y[0][{b}] = -std::log(total);
    for (const Index& i : indices_of({frames, x[0].shape[2]}))
      y[1][{b, i[0], i[1]}] /= total > 0 ? total : 1;
  }
  return y;
}

}  // namespace ingot::testing
