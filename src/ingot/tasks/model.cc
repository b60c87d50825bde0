#include "ingot/tasks/model.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/movement.h"

namespace ingot::tasks {
namespace {

/// A batch is as long as its longest example, so one stray line could exhaust the memory.
constexpr std::int64_t kMostSteps = 50'000;

void check_task(const Records& records, std::string_view task) {
  if (std::ranges::count(records.tasks, task) > 0) return;
  throw InputError(fmt::format("{}: its labels suit the task {}, and not {}.", records.origin,
                               join(records.tasks, " or "), task));
}

void check_lengths(const Column& column, const Records& records) {
  for (std::int64_t row = 0; row < column.size(); ++row) {
    if (column.length(row) <= kMostSteps) continue;
    records.reject(row,
                   fmt::format("an example may have {} steps, and this has {}", kMostSteps,
                               column.length(row)),
                   "Cut it into shorter ones.");
  }
}

Padded placeholder(const Column& column, const char* time, Tensors& inputs) {
  Shape shape = {"batch"};
  if (column.is_ragged()) shape.emplace_back(time);
  for (const std::int64_t size : column.step_shape()) shape.emplace_back(size);
  const auto add = [&](const Shape& sizes, DType dtype) {
    return inputs.emplace_back(input(fmt::format("column{}", inputs.size()), sizes, dtype));
  };
  return {add(shape, column.values().dtype()),
          column.is_ragged() ? add({"batch"}, int64) : Tensor()};
}

}  // namespace

Records read_records(const Source& source, const Format& format) {
  Records records;
  try {
    records = format.read(source);
  } catch (const InputError& error) {
    if (!source.options.format.empty() || !source.was_read_as_text()) throw;
    throw InputError(
        error.what(),
        fmt::format("It was read in the format '{}'. If it is in another, name that with --format.",
                    format.name));
  }
  if (records.size() == 0 && source.purpose != Purpose::predict)
    throw InputError(fmt::format("{}: it has no examples.", records.origin));
  return records;
}

Description Model::learn(const Records& records, const RowIds& rows, const Format& format,
                         const Goal::Kind& task, const Preset& preset) {
  check_task(records, task.name);
  const Description goal = task.learn(
      Description().with("name", std::string(task.name)).with("target", records.target_name),
      records);
  std::vector<Description> inputs;
  for (const Field& field : records.inputs) {
    const Description named = Description().with("name", field.name).with("kind", field.kind);
    inputs.push_back(encoder_named(field.kind).learn(named, field, rows));
  }
  return Description()
      .with("format", std::string(format.name))
      .with("task", goal)
      .with("network", preset.network.describe())
      .with("inputs", inputs);
}

Model::Model(Description description, nn::Weights weights)
    : description_(std::move(description)),
      weights_(std::move(weights)),
      network_(Network::from(description_.part("network"))),
      task_(&goal_named(description_.part("task").text("name"))),
      goal_(task_->make(description_.part("task"))) {
  for (const Description& settings : description_.parts("inputs")) {
    const std::string kind = settings.text("kind");
    inputs_.push_back({settings.text("name"), kind, encoder_named(kind).make(settings)});
  }
  if (inputs_.empty()) description_.reject("inputs", "a list of at least one");
}

std::vector<std::pair<std::string, std::string>> Model::summary() const {
  std::vector<std::pair<std::string, std::string>> lines;
  for (const Input& input : inputs_)
    lines.emplace_back("input",
                       fmt::format("'{}': {}", printable(input.name), input.encoder->summary()));
  lines.emplace_back("task", fmt::format("{}: {}", task_->name, goal_->summary()));
  std::int64_t parameters = 0;
  for (const auto& [name, weight] : weights_) parameters += weight.size().value();
  lines.emplace_back("model", fmt::format("{}; {} parameters", network_.summary(), parameters));
  return lines;
}

Records Model::read(const std::filesystem::path& path, ReadOptions options, Purpose purpose) const {
  const Format& format =
      format_named(options.format.empty() ? description_.text("format") : options.format);
  options.classes = goal_->classes();
  options.target = description_.part("task").text("target");
  options.inputs.clear();
  for (const Input& input : inputs_) options.inputs.push_back(input.name);
  return read_records(Source(path, options, purpose), format);
}

Model::Examples Model::Examples::select(const RowIds& rows) const {
  Examples result{columns.select(rows), input_columns};
  for (const std::int64_t row : rows) result.targets.push_back(targets[row]);
  return result;
}

Model::Examples Model::encode(const Records& records, Purpose purpose) const {
  if (!std::ranges::equal(records.inputs, inputs_, {}, &Field::kind, &Input::kind)) {
    const auto kind = [](const auto& input) { return input.kind; };
    throw InputError(fmt::format("{}: its inputs are {}, but the model takes {}.", records.origin,
                                 join(records.inputs, ", ", kind), join(inputs_, ", ", kind)));
  }
  Examples examples;
  std::vector<Column> columns;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const std::vector<Column> encoded = inputs_[i].encoder->encode(records.inputs[i], records);
    check_lengths(encoded[0], records);
    columns.insert(columns.end(), encoded.begin(), encoded.end());
    examples.input_columns.push_back(encoded.size());
  }
  if (purpose != Purpose::predict) {
    check_task(records, task_->name);
    columns.push_back(goal_->encode(records, columns[0]));
    check_lengths(columns.back(), records);
    examples.targets = records.targets;
  }
  examples.columns = {columns};
  return examples;
}

Model::Graph Model::graph(const nn::Scope& scope, const Examples& examples,
                          double smoothing) const {
  Graph graph;
  auto column = examples.columns.columns().begin();
  Tensors features;
  Tensor lengths;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    std::vector<Padded> batch;
    while (batch.size() < examples.input_columns[i])
      batch.push_back(placeholder(*column++, "time", graph.inputs));
    const Padded encoded = inputs_[i].encoder->features(scope / fmt::format("input{}", i + 1),
                                                        batch, network_.embedding);
    features.push_back(encoded.values);
    lengths = encoded.lengths;
  }
  graph.outputs =
      network_.apply(scope, {features.size() == 1 ? features[0] : concat(features, -1), lengths},
                     goal_->outputs(), task_->per_step);
  if (column != examples.columns.columns().end())
    graph.loss =
        goal_->loss(graph.outputs, placeholder(*column, "labels", graph.inputs), smoothing);
  return graph;
}

}  // namespace ingot::tasks
