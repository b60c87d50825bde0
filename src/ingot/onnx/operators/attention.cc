// Attention and RotaryEmbedding. Within this file, tensors are [batch, time, heads, width].

#include "ingot/graph/layers/attention.h"

#include <cmath>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/onnx/operators/layers.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/math.h"
#include "ingot/ops/pad.h"
#include "ingot/ops/products.h"
#include "ingot/ops/reduction.h"

namespace ingot::onnx {
namespace {

Tensor swap_heads(const Tensor& x) { return permute_dims(x, {0, 2, 1, 3}); }

/// From [batch, heads, time, width], or from [batch, time, features] and an attribute's count.
Tensor split_heads(const Call& call, const Tensor& x, std::string_view count) {
  call.ignore(count);
  if (x.rank() == 4) return swap_heads(x);
  const std::int64_t heads = call.integer(count);
  if (x.rank() != 3 || heads < 1)
    fail("expected 4 axes, or 3 and a number of heads; got {} and {}.", x.shape(), heads);
  return reshape(x, {x.dim(0), x.dim(1), heads, x.dim(2) / heads});
}

/// Back into the form and the dtype of `like`.
Tensor join_heads(const Tensor& x, const Tensor& like) {
  const Tensor y = astype(x, like.dtype());
  return like.rank() == 4 ? swap_heads(y) : reshape(y, {y.dim(0), y.dim(1), y.dim(2) * y.dim(3)});
}

/// The keys or the values, after those of earlier steps.
Tensor with_past(const Call& call, int input, int past) {
  const Tensor x = split_heads(call, call[input], "kv_num_heads");
  return call.has(past) ? concat({swap_heads(call[past]), x}, 1) : x;
}

/// Each query sees the keys from `begin` up to `end`, which broadcast to [batch, queries].
struct KeyRange {
  KeyRange(const Call& call, const Dim& queries, const Dim& keys) : end(size_value(keys)) {
    Tensor first_query = size_value(call.has(4) ? call[4].dim(2) : 0);
    if (call.has(6)) {
      const Tensor lengths = expand_dims(astype(call[6], int64), 1);
      end = minimum(end, lengths);
      first_query = lengths - queries;
    }
    const Tensor place = first_query + prim::iota(queries);
    const auto reach = [&](std::string_view name) {
      return std::min<std::int64_t>(call.integer(name, -1), INT32_MAX);
    };
    if (call.flag("is_causal")) end = minimum(end, place + 1);
    if (const auto right = reach("right_window_size"); right >= 0)
      end = minimum(end, place + (right + 1));
    if (const auto left = reach("left_window_size"); left >= 0) begin = place - left;
  }

  /// Empty for the first key.
  Tensor begin;
  Tensor end;
};

Tensor masked_scores(const Call& call, Tensor scores, const KeyRange& range) {
  const Dim keys = scores.dim(3);
  if (call.has(3)) {
    Tensor bias = call[3].dtype() == bool_ ? where(call[3], zeros({}, scores.dtype()), -HUGE_VAL)
                                           : astype(call[3], scores.dtype());
    // From opset 24 on, a short mask hides the keys beyond it.
    if (call.opset() >= 24 && bias.rank() > 0) {
      std::vector<Margins> margins(bias.rank());
      margins.back().after = keys - bias.dim(-1);
      bias = pad(bias, margins, {.value = -HUGE_VAL});
    }
    scores = scores + broadcast_to(bias, scores.shape());
  }
  const auto beside_scores = [&](const Tensor& x) {
    return reshape(broadcast_to(x, {scores.dim(0), scores.dim(2)}),
                   {scores.dim(0), 1, scores.dim(2), 1});
  };
  const Tensor key = prim::iota(keys);
  if (range.begin.defined()) scores = where(key < beside_scores(range.begin), -HUGE_VAL, scores);
  return where(key < beside_scores(range.end), scores, -HUGE_VAL);
}

Outputs attention(const Call& call) {
  call.ignore("softmax_precision");
  const Tensor query = widened(split_heads(call, call[0], "q_num_heads"));
  const Tensor keys = with_past(call, 1, 4);
  const Tensor values = with_past(call, 2, 5);
  const auto for_each_head = [&](const Tensor& x) {
    const Dim group = query.dim(2) / x.dim(2);
    return astype(group == 1 ? x : repeat(x, group, 2), query.dtype());
  };
  const Tensor key = for_each_head(keys);
  const Tensor value = for_each_head(values);
  const KeyRange range(call, query.dim(1), key.dim(1));
  const double scale = call.real("scale", 1 / std::sqrt(static_cast<double>(query.dim(3).value())));
  const double cap = call.real("softcap", 0);
  const std::int64_t shown = call.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3) Call::refuse(fmt::format("the qk_matmul_output_mode {}", shown));

  Outputs outputs = {Tensor(), swap_heads(keys), swap_heads(values)};
  if (!call.has(3) && !call.wants(3) && cap <= 0 && !range.begin.defined()) {
    const Tensor limits = broadcast_to(maximum(range.end, 0), {query.dim(0), query.dim(1)});
    outputs[0] = join_heads(prim::attention(query, key, value, limits, {.scale = scale}), call[0]);
    return outputs;
  }
  Tensors stages = {matmul(swap_heads(query), permute_dims(key, {0, 2, 3, 1})) * scale};
  stages.push_back(cap > 0 ? cap * tanh(stages[0] / cap) : stages[0]);
  stages.push_back(masked_scores(call, stages[1], range));
  stages.push_back(softmax(stages[2]));
  outputs[0] = join_heads(swap_heads(matmul(stages[3], swap_heads(value))), call[0]);
  outputs.push_back(astype(stages[shown], call[0].dtype()));
  return outputs;
}

Outputs rotary_embedding(const Call& call) {
  const Tensor x = widened(split_heads(call, call[0], "num_heads"));
  const std::int64_t given = call.integer("rotary_embedding_dim", 0);
  const Dim width = given == 0 ? x.dim(3) : given;
  const Dim pairs = width / 2;
  const auto table = [&](int input) {
    const Tensor rows = call.has(3)
                            ? prim::take(call[input], call[3], 0, {.function = "RotaryEmbedding"})
                            : call[input];
    return expand_dims(widened(rows), 2);
  };
  const Tensor cosine = table(1);
  const Tensor sine = table(2);
  const bool interleaved = call.flag("interleaved");
  const Tensor a = prim::slice(x, 3, 0, pairs, interleaved ? 2 : 1);
  const Tensor b = interleaved ? prim::slice(x, 3, 1, pairs, 2) : prim::slice(x, 3, pairs, pairs);
  Tensor y = reshape(stack({cosine * a - sine * b, sine * a + cosine * b}, interleaved ? 4 : 3),
                     {x.dim(0), x.dim(1), x.dim(2), width});
  if (width != x.dim(3)) y = concat({y, prim::slice(x, 3, width, x.dim(3) - width)}, 3);
  return join_heads(y, call[0]);
}

}  // namespace

Operators attention_operators() {
  return {{"Attention", attention, {3}}, {"RotaryEmbedding", rotary_embedding, {1, 2}}};
}

}  // namespace ingot::onnx
