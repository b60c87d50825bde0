// Layers over [batch, time, features].

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/nn/convolution.h"
#include "ingot/nn/layers.h"
#include "ingot/nn/positions.h"
#include "ingot/nn/recurrent.h"
#include "ingot/nn/text.h"
#include "ingot/nn/transformer.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/manipulation.h"
#include "ingot/tasks/network/kinds.h"

namespace ingot::tasks {
namespace {

/// Of learned positions, in a file without a `context`.
constexpr std::int64_t kUsualRows = 512;
constexpr std::int64_t kDeepestStack = 100;

/// A layer that takes its input as a sequence.
Layer on_sequence(decltype(Layer::apply) apply) {
  return {
      [apply = std::move(apply)](const nn::Scope& scope, const Padded& x, const Demands& demands) {
        return apply(scope, as_sequence(x), demands);
      }};
}

template <auto kLayer, std::int64_t kGates>
Layer read_recurrent(Section& settings) {
  const std::int64_t size = required_count(settings, "size");
  const bool both = settings.flag("bidirectional").value_or(false);
  const auto depth = static_cast<int>(settings.count("depth", 1, kDeepestStack).value_or(1));
  const double dropout = settings.number("dropout", 0, 1).value_or(0);
  return on_sequence([=](const nn::Scope& scope, const Padded& x, const Demands& demands) {
    check_weight_count({x.values.dim(2) + size, size, kGates, depth});
    const nn::RecurrentOptions options = {
        .lengths = x.lengths,
        .direction = both && !demands.causal ? nn::Direction::both : nn::Direction::forward,
        .layers = depth,
        .dropout = depth > 1 ? dropout : 0};
    return Padded{kLayer(scope, x.values, size, options).outputs, x.lengths};
  });
}

Layer read_text_cnn(Section& settings) {
  nn::TextCnnOptions options;
  options.filters = settings.count("filters").value_or(options.filters);
  options.widths = settings.counts("widths").value_or(options.widths);
  return on_sequence([=](const nn::Scope& scope, const Padded& x, const Demands& demands) {
    Dim all_widths;
    for (const std::int64_t width : options.widths) all_widths = all_widths + width;
    check_weight_count({x.values.dim(2), options.filters, all_widths});
    if (!demands.per_step) return Padded{nn::text_cnn(scope, x.values, x.lengths, options)};
    const nn::Padding padding = demands.causal ? nn::Padding::causal : nn::Padding::same;
    Tensors branches;
    for (const std::int64_t width : options.widths) {
      branches.push_back(nn::conv1d(scope / std::to_string(branches.size()), x.values,
                                    options.filters, width,
                                    {.padding = padding, .lengths = x.lengths}));
    }
    return Padded{relu(concat(branches, -1)), x.lengths};
  });
}

Layer read_positions(Section& settings) {
  const bool learned = settings.choice("kind", {"learned", "sinusoidal"}) != "sinusoidal";
  const std::optional<std::int64_t> given = learned ? settings.count("rows") : std::nullopt;
  return on_sequence([=](const nn::Scope& scope, const Padded& x, const Demands& demands) {
    const nn::KeyValueCache* const cache = demands.hooks.cache;
    const Operand start = cache != nullptr ? Operand(cache->length()) : Operand(0);
    if (!learned) return Padded{nn::sinusoidal_positions(x.values, start), x.lengths};
    const std::int64_t rows = given.value_or(demands.context.value_or(kUsualRows));
    check_weight_count({rows, x.values.dim(2)});
    return Padded{nn::learned_positions(scope, x.values, rows, start), x.lengths};
  });
}

Layer read_transformer(Section& settings) {
  const nn::TransformerOptions given = {.heads = required_count(settings, "heads"),
                                        .hidden = settings.count("hidden").value_or(0),
                                        .dropout = settings.number("dropout", 0, 1).value_or(0),
                                        .rotary = settings.flag("rotary").value_or(false),
                                        .norm_first = settings.flag("norm_first").value_or(true),
                                        .bias = settings.flag("bias").value_or(true)};
  return on_sequence([=](const nn::Scope& scope, const Padded& x, const Demands& demands) {
    // A row of pixels may have any width. Each head needs an equal share, and rotation needs pairs.
    const std::int64_t unit = given.heads * (given.rotary ? 2 : 1);
    const Dim width = (x.values.dim(2) + unit - 1) / unit * unit;
    check_weight_count({width, 4 * width + 2 * (given.hidden > 0 ? given.hidden : 4 * width)});
    nn::TransformerOptions options = given;
    options.causal = demands.causal;
    // Padding comes last, so no causal step sees it.
    if (!demands.causal) options.lengths = x.lengths;
    options.cache = demands.hooks.cache;
    const Tensor steps =
        width == x.values.dim(2) ? x.values : nn::linear(scope / "widen", x.values, width.value());
    return Padded{nn::transformer_block(scope, steps, options), x.lengths};
  });
}

Tensor last_step(const Operand& x, const Tensor& lengths) {
  const Tensor count = reshape(lengths_of({x, lengths}), {x.dim(0), 1, 1});
  const Tensor at = broadcast_to(maximum(count - 1, 0), {x.dim(0), 1, x.dim(2)});
  return squeeze(where(count > 0, take_along_axis(x, at, 1), 0), 1);
}

/// These let one file serve tasks with one answer and tasks with one at every step.
template <Tensor (*kPool)(const Operand&, const Tensor&)>
Layer read_over_time(Section&) {
  return {[](const nn::Scope&, const Padded& x, const Demands& demands) {
    if (demands.per_step || x.values.rank() == 2) return x;
    return Padded{kPool(as_sequence(x).values, x.lengths)};
  }};
}

constexpr LayerKind kSequenceLayers[] = {
    {"rnn", read_recurrent<nn::rnn, 1>, 1, false},
    {"lstm", read_recurrent<nn::lstm, 4>, 1, false},
    {"gru", read_recurrent<nn::gru, 3>, 1, false},
    {"text_cnn", read_text_cnn, 1, false},
    {"positions", read_positions, 1},
    {"transformer", read_transformer, 1},
    {"max_over_time", read_over_time<nn::max_over_time>, 1},
    {"mean_over_time", read_over_time<nn::mean_over_time>},
    {"last_step", read_over_time<last_step>, 1},
};

}  // namespace

std::span<const LayerKind> sequence_layers() { return kSequenceLayers; }

}  // namespace ingot::tasks
