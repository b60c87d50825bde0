#include "ingot/tasks/inspection.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "ingot/base/format.h"
#include "ingot/compiler/arena.h"
#include "ingot/data/npz.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"
#include "ingot/ops/reduction.h"
#include "ingot/runtime/executable.h"
#include "ingot/tasks/fine_tuning.h"
#include "ingot/tasks/pretrained/contents.h"
#include "ingot/tasks/pretrained/pretrained.h"
#include "ingot/tasks/run_folder.h"

namespace ingot::tasks {
namespace {

using InspectionJson = nlohmann::ordered_json;

// What is assumed where nothing says otherwise.
constexpr std::int64_t kTypicalSteps = 100;
constexpr std::int64_t kTypicalSide = 32;
constexpr std::int64_t kTypicalFeatures = 100;
constexpr std::int64_t kTypicalClasses = 10;

std::int64_t wished(const ModelFile& file, const std::string& key, std::int64_t otherwise) {
  return file.input.has(key) ? file.input.count(key) : otherwise;
}

std::int64_t bytes_in(const Tensor& x) { return x.size().value() * size_of(x.dtype()); }

std::int64_t bytes_in(const nn::Weights& weights) {
  std::int64_t bytes = 0;
  for (const auto& [name, weight] : weights) bytes += bytes_in(weight);
  return bytes;
}

/// The arena of a step on the CPU, from its plan alone.
std::int64_t arena_bytes(const Tensors& inputs, const Updates& updates, const Sizes& sizes) {
  Graph graph{inputs};
  std::vector<Variable> targets;
  for (const auto& [variable, value] : updates) {
    targets.push_back(variable);
    graph.results.push_back(value);
  }
  const Plan plan = make_plan(graph, targets, *open_backend({}), {});
  return place(plan, sizes, std::vector<std::int64_t>(plan.steps.size())).bytes;
}

/// "time / 4", say, without the terms that round it or provide for short sequences.
Dim roughly(const Dim& size) {
  constexpr std::int64_t kLong = 1 << 24;
  std::set<std::string> names;
  size.collect_names(names);
  if (names.size() != 1) return size;
  const std::string& name = *names.begin();
  const double factor = static_cast<double>(size.evaluate({{name, kLong}})) / kLong;
  if (factor <= 0) return size;
  return factor > 0.75 ? Dim(name) * std::llround(factor) : Dim(name) / std::llround(1 / factor);
}

std::string grouped(std::int64_t count) {
  std::string digits = std::to_string(count);
  for (std::int64_t at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string memory_text(std::int64_t bytes) {
  constexpr const char* kUnits[] = {"KiB", "MiB", "GiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < std::size(kUnits); ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, kUnits[unit]);
}

/// Rows of four cells, the last of which is set to the right.
std::string aligned(const std::vector<Strings>& rows) {
  std::size_t widths[4] = {};
  for (const Strings& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Strings& row : rows) {
    text += fmt::format("{:{}}  {:{}}  {:{}}  {:>{}}", row[0], widths[0], row[1], widths[1], row[2],
                        widths[2], row[3], widths[3]);
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

InspectionJson shape_json(const Shape& shape) {
  InspectionJson sizes = InspectionJson::array();
  for (const Dim& size : shape)
    sizes.push_back(size.is_constant() ? InspectionJson(size.value())
                                       : InspectionJson(to_string(size)));
  return sizes;
}

std::string json_line(const InspectionJson& object) {
  return object.dump(-1, ' ', false, InspectionJson::error_handler_t::replace) + '\n';
}

std::string to_json(const Inspection& found) {
  InspectionJson layers = InspectionJson::array();
  for (const LayerTrace& layer : found.layers) {
    layers.push_back({{"name", layer.name},
                      {"type", layer.type},
                      {"depth", layer.depth},
                      {"output", shape_json(layer.output)},
                      {"parameters", layer.parameters}});
  }
  return json_line({{"layers", layers},
                    {"parameters", found.parameters},
                    {"weight_bytes", found.weight_bytes},
                    {"optimizer_bytes", found.optimizer_bytes},
                    {"step_bytes", found.step_bytes},
                    {"batch", found.batch}});
}

std::string list_tensors(const std::filesystem::path& path, bool json) {
  std::vector<Strings> rows = {{"tensor", "dtype", "shape", "elements"}};
  InspectionJson list = InspectionJson::array();
  std::int64_t elements = 0;
  std::int64_t bytes = 0;
  for (const auto& [name, x] : path.extension() == ".npz" ? load_npz(path) : load(path)) {
    const std::string dtype(to_string(x.dtype()));
    rows.push_back({printable(name), dtype, to_string(x.shape()), grouped(x.size().value())});
    list.push_back({{"name", name}, {"dtype", dtype}, {"shape", shape_json(x.shape())}});
    elements += x.size().value();
    bytes += bytes_in(x);
  }
  if (json) return json_line({{"tensors", list}, {"elements", elements}, {"bytes", bytes}});
  return fmt::format("{}\n{} elements in {}\n", aligned(rows), grouped(elements),
                     memory_text(bytes));
}

std::string to_json(const OnnxContents& found) {
  const auto declared = [](const std::vector<onnx::format::Value>& values) {
    InspectionJson list = InspectionJson::array();
    for (const auto& value : values)
      list.push_back({{"name", value.name}, {"type", declared_type(value)}});
    return list;
  };
  InspectionJson parameters = InspectionJson::array();
  for (const auto& [name, shape, op, value] : found.parameters)
    parameters.push_back(
        {{"name", name}, {"shape", shape_json(shape)}, {"operator", op}, {"value", value}});
  return json_line({{"inputs", declared(found.inputs)},
                    {"outputs", declared(found.outputs)},
                    {"operators", found.operators},
                    {"parameters", parameters},
                    {"features", found.features},
                    {"refusal", found.refusal}});
}

std::string to_text(const OnnxContents& found) {
  std::string text;
  for (const auto& [topic, values] :
       {std::pair("input", &found.inputs), {"output", &found.outputs}}) {
    for (const onnx::format::Value& value : *values)
      text += fmt::format("{:10}'{}': {}\n", topic, printable(value.name), declared_type(value));
  }
  text += fmt::format("operators {}\n", join(found.operators, ", ", [](const auto& entry) {
                        return fmt::format("{} {}", entry.second, printable(entry.first));
                      }));
  if (!found.refusal.empty()) return fmt::format("{}\n{}\n", text, found.refusal);

  std::vector<Strings> rows = {{"parameter", "operator", "which gives", "shape"}};
  std::int64_t count = 0;
  for (const auto& [name, shape, op, value] : found.parameters) {
    rows.push_back({printable(name), op, printable(value), to_string(shape)});
    count += product(shape).value();
  }
  return fmt::format("{}features  '{}', which a new head would read\n\n{}\nparameters  {}\n", text,
                     printable(found.features), aligned(rows), grouped(count));
}

/// Zeros of the kind that the file's layers suggest, twice for each class.
Records typical_records(const ModelFile& file) {
  constexpr std::int64_t kCount = 2 * kTypicalClasses;
  const Shape by_axes[] = {{kCount, kTypicalFeatures},
                           {kCount, file.embedding},
                           {kCount, kTypicalSide, kTypicalSide, 3},
                           {kCount, kTypicalSide, kTypicalSide, kTypicalSide, 1}};
  const int axes = file.network.outline().axes;
  const Tensor values = zeros(by_axes[axes], uint8);
  Records records{.origin = file.name, .tasks = {"classify"}};
  records.inputs = {{.name = "typical",
                     .kind = axes == 2 ? "image" : "numbers",
                     .columns = {axes == 1 ? ragged(values, RowIds(kCount, 1)) : values}}};
  for (std::int64_t i = 0; i < kCount; ++i) records.targets.push_back(std::to_string(i / 2));
  return records;
}

Model new_model(const ModelFile& file, const Records& records, const Format& format,
                const std::string& task) {
  const RowIds rows = rows_between(0, records.size());
  const Goal::Kind& goal = goal_named(task.empty() ? records.tasks[0] : task);
  return start_from(file, records, rows, format, goal, 0).model;
}

Inspection inspect_file(const ModelFile& file, const InspectSettings& settings) {
  if (!settings.data) {
    if (!file.onnx.empty())
      throw InputError(
          fmt::format("{}: what it makes of its ONNX model depends on the data.", file.name),
          "Give --data.");
    Inspection found = inspect(new_model(file, typical_records(file), kIdxFormat, {}));
    found.summary.emplace_back("note", "the input and the task are assumed; give --data for yours");
    return found;
  }
  const ReadOptions options = file.read_options(settings.read);
  const Source source(*settings.data, options, Purpose::train);
  const Format& format = format_of(source);
  return inspect(new_model(file, read_records(source, format), format, options.task));
}

}  // namespace

Inspection inspect(const Model& model) {
  const Recipe& recipe = model.file().recipe;
  Inspection found{.batch = recipe.batch};
  const nn::Scope net = model.weights().training();
  const Model::Graph graph = model.graph(net, model.blank(), {}, {.trace = &found.layers});
  for (LayerTrace& layer : found.layers)
    std::ranges::transform(layer.output, layer.output.begin(), roughly);
  found.summary = model.summary();
  for (const auto& [name, weight] : net.parameters()) found.parameters += weight.size().value();
  found.weight_bytes = bytes_in(model.weights());

  std::set<std::string> names;
  for (const Tensor& column : graph.inputs) {
    for (const Dim& size : column.shape()) size.collect_names(names);
  }
  if (names.size() > 1) found.steps = wished(model.file(), "context", kTypicalSteps);
  Sizes sizes;
  for (const std::string& name : names) sizes[name] = name == "batch" ? found.batch : *found.steps;
  // There are no targets, but any loss takes about the memory that this does.
  const Tensor loss = mean(logsumexp(graph.outputs.values, -1));
  const auto optimizer = recipe.make_optimizer();
  found.step_bytes =
      arena_bytes(graph.inputs, optimizer->minimize(loss, net, recipe.step_options(net, 1)), sizes);
  found.optimizer_bytes = bytes_in(optimizer->state());
  return found;
}

std::string to_string(const Inspection& inspection) {
  std::string text;
  for (const auto& [topic, line] : inspection.summary)
    text += fmt::format("{:10}{}\n", topic, line);
  std::vector<Strings> rows = {{"layer", "type", "output", "parameters"}};
  for (const LayerTrace& layer : inspection.layers) {
    rows.push_back(
        {layer.name, std::string(2 * static_cast<std::size_t>(layer.depth), ' ') + layer.type,
         to_string(layer.output), layer.parameters > 0 ? grouped(layer.parameters) : ""});
  }
  return text + fmt::format(
                    "\n{}\nparameters  {}\nweights     {}\noptimizer   {}\n"
                    "one step    about {}, for a batch of {}{}\n",
                    aligned(rows), grouped(inspection.parameters),
                    memory_text(inspection.weight_bytes), memory_text(inspection.optimizer_bytes),
                    memory_text(inspection.step_bytes), inspection.batch,
                    inspection.steps ? fmt::format(" with {} steps each", *inspection.steps) : "");
}

std::string inspect(const InspectSettings& settings, bool json) {
  const std::filesystem::path path = settings.subject;
  const auto shown = [&](const Inspection& found) {
    return json ? to_json(found) : to_string(found);
  };
  std::error_code unreadable;
  const bool is_run = std::filesystem::is_directory(path, unreadable);
  if (is_run ||
      std::ranges::count(Strings{".safetensors", ".npy", ".npz"}, path.extension().string()) > 0) {
    if (settings.data) {
      throw InputError(fmt::format("{}: its sizes are settled.", printable(settings.subject)),
                       "Leave out --data, which is for model files.");
    }
    if (!is_run) return list_tensors(path, json);
    return shown(inspect(load_run(path)));
  }
  if (names_onnx(settings.subject) && !settings.data) {
    const OnnxContents found = contents_of(path);
    return json ? to_json(found) : to_text(found);
  }
  const ModelFile file = model_file_named(settings.subject);
  const bool is_preset = std::ranges::count(preset_names(), settings.subject) > 0;
  return is_preset && !settings.data && !json ? file.text : shown(inspect_file(file, settings));
}

}  // namespace ingot::tasks
