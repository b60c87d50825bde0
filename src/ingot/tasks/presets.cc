#include "ingot/tasks/presets.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/nn/convolution.h"
#include "ingot/nn/layers.h"
#include "ingot/nn/recurrent.h"
#include "ingot/nn/text.h"
#include "ingot/ops/manipulation.h"

namespace ingot::tasks {
namespace {

/// An array is read as a sequence of its rows.
Padded as_sequences(const Padded& x) {
  if (x.lengths.defined()) return x;
  const Dim batch = x.values.dim(0);
  const Dim time = x.values.dim(1);
  return {reshape(x.values, {batch, time, -1}), full({batch}, time.value(), int64)};
}

Tensor perceptron(const Network& network, const nn::Scope& scope, const Padded& x, bool per_step) {
  Tensor y = x.lengths.defined() ? x.values : reshape(x.values, {x.values.dim(0), -1});
  for (std::size_t i = 0; i < network.hidden.size(); ++i)
    y = relu(nn::linear(scope / fmt::format("hidden{}", i + 1), y, network.hidden[i]));
  return per_step || !x.lengths.defined() ? y : nn::mean_over_time(y, x.lengths);
}

Tensor convolutional(const Network& network, const nn::Scope& scope, const Padded& x,
                     bool per_step) {
  auto [y, lengths] = as_sequences(x);
  for (std::size_t i = 0; i < network.hidden.size(); ++i) {
    const nn::Scope layer = scope / fmt::format("conv{}", i + 1);
    if (i + 1 == network.hidden.size() && !per_step)
      return nn::text_cnn(layer, y, lengths,
                          {.widths = network.widths, .filters = network.hidden[i]});
    Tensors branches;
    for (const std::int64_t width : network.widths) {
      branches.push_back(nn::conv1d(layer / std::to_string(branches.size()), y, network.hidden[i],
                                    width, {.padding = nn::Padding::same, .lengths = lengths}));
    }
    y = relu(concat(branches, -1));
  }
  return y;
}

template <auto kLayer>
Tensor recurrent(const Network& network, const nn::Scope& scope, const Padded& x, bool per_step) {
  auto [y, lengths] = as_sequences(x);
  for (std::size_t i = 0; i < network.hidden.size(); ++i) {
    y = kLayer(scope / fmt::format("{}{}", network.body, i + 1), y, network.hidden[i],
               {.lengths = lengths, .direction = nn::Direction::both})
            .outputs;
  }
  // Unlike the last state, the maximum gives every step a short path to the loss.
  return per_step ? y : nn::max_over_time(y, lengths);
}

struct Entry {
  Preset preset;
  Tensor (*body)(const Network& network, const nn::Scope& scope, const Padded& x, bool per_step);
};

Preset recurrent_preset(const char* name, double lr) {
  return {.network = {.body = name, .hidden = {128}, .input_dropout = 0.2, .output_dropout = 0.2},
          .epochs = 10,
          .batch = 32,
          .lr = lr,
          .clip_norm = 1,
          .smoothing = 0.1};
}

Entry entry_named(std::string_view name) {
  const Preset mlp = {
      .network = {.body = "mlp", .hidden = {256, 128}}, .epochs = 10, .batch = 64, .lr = 1e-3};
  const Preset textcnn = {.network = {.body = "textcnn",
                                      .hidden = {100},
                                      .widths = {2, 3, 4},
                                      .input_dropout = 0.25,
                                      .output_dropout = 0.5},
                          .epochs = 20,
                          .batch = 32,
                          .lr = 2e-3,
                          .smoothing = 0.2};
  const Entry entries[] = {
      {mlp, perceptron},
      {textcnn, convolutional},
      {recurrent_preset("rnn", 2e-3), recurrent<nn::rnn>},
      {recurrent_preset("lstm", 4e-3), recurrent<nn::lstm>},
      {recurrent_preset("gru", 4e-3), recurrent<nn::gru>},
  };
  const auto name_of = [](const Entry& entry) { return entry.preset.network.body; };
  for (const Entry& entry : entries) {
    if (name_of(entry) == name) return entry;
  }
  throw InputError(fmt::format("There is no preset named '{}'.", printable(name)),
                   fmt::format("Choose from: {}.", join(entries, ", ", name_of)));
}

}  // namespace

Network Network::from(const Description& settings) {
  Network network{settings.text("body"),
                  settings.count("embedding"),
                  settings.counts("hidden"),
                  settings.counts("widths"),
                  settings.number("input_dropout"),
                  settings.number("output_dropout")};
  if (network.hidden.empty()) settings.reject("hidden", "a list of at least one");
  if (network.widths.empty() != preset_named(network.body).network.widths.empty())
    settings.reject("widths", "empty unless the body has filters");
  return network;
}

Description Network::describe() const {
  return Description()
      .with("body", body)
      .with("embedding", embedding)
      .with("hidden", hidden)
      .with("widths", widths)
      .with("input_dropout", input_dropout)
      .with("output_dropout", output_dropout);
}

std::string Network::summary() const {
  return fmt::format("{} of {}{}", body, join(hidden, " and "),
                     widths.empty() ? "" : " filters of widths " + join(widths));
}

Padded Network::apply(const nn::Scope& scope, const Padded& features, std::int64_t outputs,
                      bool per_step) const {
  const Padded x = {nn::dropout(scope / "input", features.values, input_dropout), features.lengths};
  const Tensor y = entry_named(body).body(*this, scope, x, per_step);
  return {nn::linear(scope / "head", nn::dropout(scope / "head", y, output_dropout), outputs),
          per_step ? features.lengths : Tensor()};
}

Preset preset_named(std::string_view name) { return entry_named(name).preset; }

}  // namespace ingot::tasks
