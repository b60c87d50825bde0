#include "ingot/nn/generation.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/graph/checks.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"
#include "ingot/graph/primitives/prim.h"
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

Tensor last_steps(const Tensor& x, const Dim& count) {
  return prim::slice(x, 1, x.dim(1) - count, count);
}

/// Enough to tell two readings of a text apart: the highest logit of each step and its class, as
/// [batch, time, 2].
Tensor peaks_of(const Tensor& logits) {
  return stack({astype(max(logits, -1), float64), astype(argmax(logits, -1), float64)}, -1);
}

/// Draws ids one after another.
class Writer {
 public:
  Writer(const LanguageModel& model, std::int64_t batch, std::int64_t context,
         const GenerateOptions& options)
      : context_(context),
        cache_(batch, context),
        generator_(options.seed),
        first_state_(generator_.state().value()) {
    const Tensor ids = input("ids", {batch, "time"}, int64);
    const Tensor logits = model(ids, options.cache ? &cache_ : nullptr);
    if (logits.rank() != 3)
      fail("generate: expected logits of [batch, time, classes], got {}.", logits.shape());
    tolerance_ = size_of(logits.dtype()) < size_of(float32) ? 2e-2 : 1e-4;
    Tensors results = {sample(squeeze(last_steps(logits, 1), 1),
                              {options.temperature, options.top_k, generator_})};
    if (caches()) results.push_back(peaks_of(logits));
    step_ = compile({ids}, results, options.compile);
  }

  bool caches() const { return cache_.updates().begin() != cache_.updates().end(); }

  /// Adds `length` ids to each row, the first `cached` of them with the cache. The next comes from
  /// reading the whole text, which shows whether the cache has changed any logits, as it does if
  /// the model also looks back by other means. Then this gives nothing.
  std::optional<IdRows> write(IdRows rows, std::int64_t length, std::int64_t cached) const {
    generator_.state().assign(first_state_);
    std::vector<double> seen;
    for (std::int64_t made = 0; made < length; ++made) {
      // The cache cannot slide: what it holds depends on the steps that would leave.
      const bool continues = made > 0 && made < cached;
      if (!continues && caches()) cache_.clear();
      const Tensors results =
          step_(latest_ids(rows, continues ? 1 : std::min(std::ssize(rows[0]), context_)));
      if (continues) {
        const std::vector<double> peaks = results[1].to_vector<double>();
        seen.insert(seen.end(), peaks.begin(), peaks.end());
      } else if (made == cached && cached > 1 && !agrees(seen, results[1], cached - 1)) {
        return {};
      }
      const std::vector<std::int64_t> ids = results[0].to_vector<std::int64_t>();
      for (std::size_t i = 0; i < rows.size(); ++i) rows[i].push_back(ids[i]);
    }
    return rows;
  }

 private:
  /// Whether `seen` has the `peaks` of the `count` steps before the last, step by step.
  bool agrees(const std::vector<double>& seen, const Tensor& peaks, std::int64_t count) const {
    const std::int64_t time = peaks.dim(1).value();
    if (time <= count) return false;
    const Tensor whole = permute_dims(prim::slice(peaks, 1, time - 1 - count, count), {1, 0, 2});
    return std::ranges::equal(seen, whole.to_vector<double>(), [&](double a, double b) {
      return std::abs(a - b) <= tolerance_ * (1 + std::abs(b));
    });
  }

  std::int64_t context_;
  KeyValueCache cache_;
  random::Generator generator_;
  Tensor first_state_;
  double tolerance_;
  Function step_;
};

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
  const Writer writer(model, std::ssize(rows), context, options);
  const std::int64_t cached = writer.caches() ? std::min(length - 1, context - time) : 0;
  std::optional<IdRows> written = writer.write(rows, length, cached);
  if (!written) written = writer.write(rows, length, 0);
  return latest_ids(written.value(), length);
}

}  // namespace ingot::nn
