#include "ingot/tasks/pretrained/pretrained.h"

#include "ingot/base/format.h"
#include "ingot/base/os/system.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/onnx/prepare.h"
#include "ingot/ops/manipulation.h"
#include "ingot/tasks/dataset/checksum.h"
#include "ingot/tasks/network/network.h"

namespace ingot::tasks {
namespace {

namespace format = onnx::format;

std::string without_weights(format::File file) {
  format::Graph& graph = file.graph;
  const std::vector<onnx::Role> roles = onnx::find_roles(graph);
  auto role = roles.begin();
  for (const auto& [name, value] : std::exchange(graph.initializers, {})) {
    if (*role++ == onnx::Role::constant) {
      graph.initializers.push_back({name, value});
      continue;
    }
    std::vector<format::Extent> shape;
    for (const Dim& size : value.shape()) shape.emplace_back(size.value());
    graph.inputs.push_back({name, value.dtype(), shape});
  }
  return format::serialize(file);
}

format::File with_weights(format::File file, const nn::Weights& weights) {
  format::Graph& graph = file.graph;
  for (const format::Value& input : std::exchange(graph.inputs, {})) {
    const std::string name = fmt::format("{}.{}", kPretrainedScope, input.name);
    if (weights.contains(name)) {
      graph.initializers.push_back({input.name, weights[name].value()});
    } else {
      graph.inputs.push_back(input);
    }
  }
  return file;
}

std::string read_skeleton(const std::filesystem::path& path, std::string_view checksum) {
  std::string bytes = read_file(path);
  if (checksum_text(bytes) == checksum) return bytes;
  throw InputError(fmt::format("{}: it is damaged, or is not this run's.", path.string()),
                   "Use the files of a folder as one run wrote them.");
}

/// `x` in the dtype and shape that `input` declares. Axes come and go only where all are fixed, as
/// when the pixels of [batch, 28, 28] are wanted as [batch, 784].
Tensor as_declared(const Tensor& x, const format::Value& input) {
  const Tensor values = astype(x, input.dtype.value_or(float32));
  if (!input.shape) return values;
  const bool same_rank = std::ssize(*input.shape) == x.rank();
  Shape wanted = {x.dim(0)};
  for (int axis = 1; axis < std::ssize(*input.shape); ++axis) {
    const std::optional<std::int64_t> size = fixed_size(input, axis);
    wanted.push_back(size ? Dim(*size) : same_rank ? x.dim(axis) : Dim(0));
  }
  if (same_rank ? wanted == x.shape() : product(wanted) == x.size()) return reshape(values, wanted);
  throw InputError(fmt::format("The model's input '{}' is {}, but the data gives it {}.",
                               printable(input.name), declared_type(input), x.shape()),
                   "Of a table, --input or --ignore chooses the columns.");
}

/// Empty if no argument is for this input.
Tensor argument_for(const format::Value& input, const std::vector<Pretrained::Argument>& all) {
  Tensors parts;
  for (const auto& [name, is_image, x] : all) {
    if (name != input.name) continue;
    parts.push_back(is_image && !has_channels_last(input) ? moveaxis(x.values, -1, 1) : x.values);
  }
  if (parts.empty() && is_token_types(input)) parts = {zeros_like(all.at(0).features.values)};
  if (parts.empty()) return {};
  return as_declared(parts.size() == 1 ? parts[0] : concat(parts, -1), input);
}

void check_features(const Tensor& y, const Dim& batch, const std::string& name) {
  if (!is_floating(y.dtype()) || y.rank() == 0) {
    throw InputError(fmt::format("The model's value '{}' is {} {}, and a head needs floats for "
                                 "each example.",
                                 printable(name), y.dtype(), y.shape()),
                     "Name another with --features; `ingot inspect` lists them.");
  }
  if (y.dim(0) == batch) return;
  throw InputError(fmt::format("For a batch of examples, the model's value '{}' is {}, which does "
                               "not start with the batch.",
                               printable(name), y.shape()),
                   "Export the model with a dynamic first axis, or name another with --features.");
}

}  // namespace

Pretrained::Pretrained(onnx::Model network)
    : skeleton_(without_weights(network.file())), network_(std::move(network)) {}

Pretrained::Pretrained(const std::filesystem::path& path, std::string_view checksum,
                       const nn::Weights& weights)
    : skeleton_(read_skeleton(path, checksum)),
      network_(with_weights(format::parse(skeleton_, path.string()), weights), path.string()) {}

std::string Pretrained::checksum() const { return checksum_text(skeleton_); }

Padded Pretrained::apply(const nn::Scope& scope, const std::vector<Argument>& arguments) const {
  Padded steps = arguments.at(0).features;
  Tensors values;
  for (const format::Value& input : network_.inputs()) {
    const Tensor x = values.emplace_back(argument_for(input, arguments));
    if (x.defined() && is_padding_mask(input)) steps = {x, sum(astype(x != 0, int64), 1)};
  }
  Tensor y = network_.apply(scope, values).at(0);
  check_features(y, steps.values.dim(0), network_.outputs()[0].name);
  y = astype(y, float32);
  if (y.rank() == 1) return {expand_dims(y, 1)};
  if (y.rank() > 3) return {has_channels_last(network_.inputs().at(0)) ? y : moveaxis(y, 1, -1)};
  const bool is_padded = y.rank() == 3 && y.dim(1) == steps.values.dim(1);
  return {y, is_padded ? steps.lengths : Tensor()};
}

std::optional<std::int64_t> fixed_size(const format::Value& input, std::size_t axis) {
  if (!input.shape || axis >= input.shape->size()) return std::nullopt;
  const auto* const size = std::get_if<std::int64_t>(&(*input.shape)[axis]);
  return size == nullptr ? std::nullopt : std::optional(*size);
}

bool has_channels_last(const format::Value& input) {
  const auto could_be_channels = [&](std::size_t axis) {
    return fixed_size(input, axis) == 1 || fixed_size(input, axis) == 3;
  };
  return could_be_channels(3) && !could_be_channels(1);
}

bool is_padding_mask(const format::Value& input) {
  return input.name.ends_with("mask") && input.shape && input.shape->size() == 2;
}

bool is_token_types(const format::Value& input) {
  return input.name == "token_type_ids" || input.name == "segment_ids";
}

}  // namespace ingot::tasks
