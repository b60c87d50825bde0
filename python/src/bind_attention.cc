// Attention, positions, blocks and generation.

#include "ingot/nn/attention.h"
#include "ingot/nn/generation.h"
#include "ingot/nn/positions.h"
#include "ingot/nn/residual.h"
#include "ingot/nn/transformer.h"
#include "nn_options.h"

namespace ingot::python {
namespace {

using MaybeActivation = std::optional<std::function<Tensor(const Tensor&)>>;
using nn::KeyValueCache;

void bind_attention_layers(nb::module_& m) {
  def(
      m, "attention",
      [](const Operand& query, const Operand& key, const Operand& value, bool causal,
         const MaybeTensor& start, const MaybeTensor& lengths, const MaybeTensor& mask,
         std::optional<double> scale, double dropout, std::optional<random::Generator> generator) {
        return nn::attention(query, key, value,
                             {causal, or_empty(start), or_empty(lengths), or_empty(mask), scale,
                              dropout, std::move(generator)});
      },
      "softmax(query times key) times value, on [batch, time, heads, width], in linear memory.",
      "query"_a, "key"_a, "value"_a, nb::kw_only(), "causal"_a = false, "start"_a = nb::none(),
      "lengths"_a = nb::none(), "mask"_a = nb::none(), "scale"_a = nb::none(), "dropout"_a = 0.0,
      "generator"_a = nb::none());
  def(
      m, "multi_head_attention",
      [](const nn::Scope& scope, const Operand& x, std::int64_t heads, double dropout, bool causal,
         const MaybeTensor& lengths, const MaybeTensor& mask, const MaybeTensor& memory,
         bool rotary, bool bias, KeyValueCache* cache) {
        return nn::multi_head_attention(scope, x,
                                        {heads, dropout, causal, or_empty(lengths), or_empty(mask),
                                         or_empty(memory), rotary, bias, cache});
      },
      "PyTorch's MultiheadAttention, from x to itself or to `memory`.", "scope"_a, "x"_a,
      nb::kw_only(), "heads"_a = 1, "dropout"_a = 0.0, "causal"_a = false, "lengths"_a = nb::none(),
      "mask"_a = nb::none(), "memory"_a = nb::none(), "rotary"_a = false, "bias"_a = true,
      "cache"_a = nb::none());
  def(
      m, "transformer_block",
      [](const nn::Scope& scope, const Operand& x, std::int64_t heads, std::int64_t hidden,
         double dropout, bool causal, const MaybeTensor& lengths, const MaybeTensor& mask,
         bool rotary, bool norm_first, const MaybeActivation& activation, bool bias,
         const MaybeTensor& memory, const MaybeTensor& memory_lengths, KeyValueCache* cache) {
        return nn::transformer_block(
            scope, x,
            {heads, hidden, dropout, causal, or_empty(lengths), or_empty(mask), rotary, norm_first,
             activation.value_or(nullptr), bias, or_empty(memory), or_empty(memory_lengths),
             cache});
      },
      "Self-attention, attention to any `memory`, and a feed-forward network, each added to x.",
      "scope"_a, "x"_a, nb::kw_only(), "heads"_a = 1, "hidden"_a = 0, "dropout"_a = 0.0,
      "causal"_a = false, "lengths"_a = nb::none(), "mask"_a = nb::none(), "rotary"_a = false,
      "norm_first"_a = true, "activation"_a = nb::none(), "bias"_a = true, "memory"_a = nb::none(),
      "memory_lengths"_a = nb::none(), "cache"_a = nb::none());
  def(
      m, "residual_block",
      [](const nn::Scope& scope, const Operand& x, std::int64_t filters, std::int64_t stride,
         const MaybeActivation& activation) {
        return nn::residual_block(scope, x, filters, {stride, activation.value_or(nullptr)});
      },
      "A ResNet's basic block, with torchvision's parameters.", "scope"_a, "x"_a, "filters"_a,
      nb::kw_only(), "stride"_a = 1, "activation"_a = nb::none());
}

void bind_positions(nb::module_& m) {
  def(m, "learned_positions", nn::learned_positions, "x plus a row of `weight` for each step.",
      "scope"_a, "x"_a, "rows"_a, "start"_a = 0);
  def(m, "sinusoidal_positions", nn::sinusoidal_positions,
      "x plus the sines and cosines of each step's position.", "x"_a, "start"_a = 0,
      "base"_a = 10'000.0);
  def(m, "rotary_positions", nn::rotary_positions,
      "Queries or keys [batch, time, heads, width], turned by their positions.", "x"_a,
      "start"_a = 0, "base"_a = 10'000.0);
}

void bind_generation(nb::module_& m) {
  def(
      m, "sample",
      [](const Operand& logits, double temperature, std::int64_t top_k,
         std::optional<random::Generator> generator) {
        return nn::sample(logits, {temperature, top_k, std::move(generator)});
      },
      "Positions along the last axis, drawn by the softmax of the logits.", "logits"_a,
      nb::kw_only(), "temperature"_a = 1.0, "top_k"_a = 0, "generator"_a = nb::none());
  using PyModel = nb::typed<nb::callable, nb::object(Tensor, std::optional<KeyValueCache>)>;
  def(
      m, "generate",
      [](const PyModel& model, const Operand& prompt, std::int64_t length, std::int64_t context,
         double temperature, std::int64_t top_k, std::uint64_t seed, bool cache,
         const std::string& device, int threads) {
        const WithoutGil unlocked;
        const auto logits = [&](const Tensor& ids, KeyValueCache* own) {
          const auto handle = own != nullptr ? std::optional(*own) : std::nullopt;
          return unlocked.locked([&] { return Tensor(to_operand(model(ids, handle))); });
        };
        return nn::generate(
            logits, prompt, length,
            {context, temperature, top_k, seed, cache, {.device = device, .threads = threads}});
      },
      "The `length` ids that follow `prompt` [batch, time]. `model(ids, cache)` gives the logits.",
      "model"_a, "prompt"_a, "length"_a, nb::kw_only(), "context"_a = 0, "temperature"_a = 1.0,
      "top_k"_a = 0, "seed"_a = 0, "cache"_a = true, "device"_a = "cpu", "threads"_a = 0);
}

void bind_attention(nb::module_& root) {
  nb::module_ m = root.def_submodule("nn");
  nb::class_<KeyValueCache> cache(m, "KeyValueCache",
                                  "The keys and values of the steps that a causal model has read.");
  def(
      cache, "__init__",
      [](KeyValueCache* self, std::int64_t batch, std::int64_t capacity) {
        const WithoutGil unlocked;
        new (self) KeyValueCache(batch, capacity, Site());
      },
      "For `batch` sequences of up to `capacity` steps.", "batch"_a, "capacity"_a);
  cache.def("length", &KeyValueCache::length, "The steps that earlier calls have read.");
  def(
      cache, "append",
      [](KeyValueCache& self, const Operand& keys, const Operand& values) {
        return self.append(keys, values);
      },
      "A layer's earlier keys and values, followed by these.", "keys"_a, "values"_a);
  def(cache, "updates", &KeyValueCache::updates, "What makes a call keep its steps.");
  cache.def("clear", &KeyValueCache::clear, nb::call_guard<WithoutGil>(), "Starts new sequences.");
  bind_attention_layers(m);
  bind_positions(m);
  bind_generation(m);
}

const Bindings kAttentionBindings(bind_attention);

}  // namespace
}  // namespace ingot::python
