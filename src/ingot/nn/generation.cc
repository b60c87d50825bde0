#include "ingot/nn/generation.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/graph/checks.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/reduction.h"
#include "ingot/ops/sorting.h"

namespace ingot::nn {
namespace {

using IdRows = std::vector<std::vector<std::int64_t>>;

/// The last `count` ids of each row.
Tensor latest_ids(const IdRows& rows, std::int64_t count) {
  std::vector<std::int64_t> ids;
  for (const auto& row : rows) ids.insert(ids.end(), row.end() - count, row.end());
  return asarray(ids, {rows.size(), count});
}

/// The id that follows each row of `ids`.
Tensor next_ids(const LanguageModel& model, const Tensor& ids, KeyValueCache* cache,
                const GenerateOptions& options) {
  const Tensor logits = model(ids, cache);
  if (logits.rank() != 3)
    fail("generate: expected logits of [batch, time, classes], got {}.", logits.shape());
  const Tensor last = squeeze(prim::slice(logits, 1, logits.dim(1) - 1, 1), 1);
  return sample(last, {options.temperature, options.top_k, random::Generator(options.seed)});
}

}  // namespace

Tensor sample(const Operand& logits, const SampleOptions& options) {
  if (logits.rank() == 0 || !is_floating(logits.dtype()))
    fail("sample: expected floats of [..., classes], got {}.", to_string(type_of(logits)));
  if (!(options.temperature >= 0 && std::isfinite(options.temperature)) || options.top_k < 0) {
    fail("sample: expected a temperature and a top_k of at least 0, got {} and {}.",
         options.temperature, options.top_k);
  }
  const Tensor highest = max(logits, -1, {.keepdims = true});
  const Tensor checked =
      assert_that(logits, abs(highest) < HUGE_VAL, "the largest logit is not finite");
  if (options.temperature == 0) return argmax(checked, -1);
  // Shifted and wide, so that no temperature is small enough to overflow.
  const Tensor scaled = astype(checked - highest, float64) / options.temperature;
  if (options.top_k == 0) return random::categorical(scaled, {.generator = options.generator});
  const TopK best = top_k(scaled, min(Dim(options.top_k), logits.dim(-1)));
  const Tensor rank = random::categorical(best.values, {.generator = options.generator});
  return squeeze(take_along_axis(best.indices, expand_dims(rank, -1)), -1);
}

Tensor generate(const LanguageModel& model, const Operand& prompt, std::int64_t length,
                const GenerateOptions& options) {
  if (prompt.rank() != 2 || !is_integer(prompt.dtype()) || prompt.size() == 0) {
    fail("generate: expected a prompt of integers [batch, time], with at least one, got {}.",
         to_string(type_of(prompt)));
  }
  if (length < 0 || options.context < 0) {
    fail("generate: expected a length and a context of at least 0, got {} and {}.", length,
         options.context);
  }
  const std::vector<std::int64_t> given = prompt.to_vector<std::int64_t>();
  const std::int64_t time = prompt.dim(1).value();
  IdRows rows;
  for (auto row = given.begin(); row != given.end(); row += time)
    rows.emplace_back(row, row + time);

  const std::int64_t context =
      options.context > 0 ? std::min(options.context, time + length) : time + length;
  KeyValueCache cache(std::ssize(rows), context);
  const Tensor latest = input("ids", {rows.size(), "time"}, int64);
  const Tensor drawn = next_ids(model, latest, options.cache ? &cache : nullptr, options);
  // A model that keeps nothing but the length must read its whole context each time.
  const Updates kept = cache.updates();
  const bool caches = std::distance(kept.begin(), kept.end()) > 1;
  CompileOptions how = options.compile;
  if (caches) how.updates |= kept;
  const Function next = compile({latest}, {drawn}, how);
  for (std::int64_t made = 0, cached = 0; made < length; ++made) {
    std::int64_t fresh = caches && made > 0 ? 1 : std::min(time + made, context);
    if (caches && cached == context) {
      // The cache cannot slide: what it holds depends on the steps that would leave.
      cache.clear();
      cached = 0;
      fresh = (context + 1) / 2;
    }
    const auto ids = next(latest_ids(rows, fresh))[0].to_vector<std::int64_t>();
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i].push_back(ids[i]);
    cached += fresh;
  }
  return latest_ids(rows, length);
}

}  // namespace ingot::nn
