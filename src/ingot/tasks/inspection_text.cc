#include "ingot/tasks/inspection_text.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ingot/base/format.h"
#include "ingot/graph/node.h"
#include "ingot/tasks/report/page/numbers.h"

namespace ingot::tasks {
namespace {

using InspectionJson = nlohmann::ordered_json;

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

}  // namespace

std::string to_string(const Inspection& inspection) {
  std::string text;
  for (const auto& [topic, line] : inspection.summary)
    text += fmt::format("{:10}{}\n", topic, line);
  std::vector<Strings> rows = {{"layer", "type", "output", "parameters"}};
  for (const LayerTrace& layer : inspection.layers) {
    rows.push_back({layer.name,
                    std::string(2 * static_cast<std::size_t>(layer.depth), ' ') + layer.type,
                    to_string(layer.output),
                    layer.parameters > 0 ? report::count_text(layer.parameters) : ""});
  }
  return text + fmt::format(
                    "\n{}\nparameters  {}\nweights     {}\noptimizer   {}\n"
                    "one step    about {}, for a batch of {}{}\n",
                    aligned(rows), report::count_text(inspection.parameters),
                    memory_text(inspection.weight_bytes), memory_text(inspection.optimizer_bytes),
                    memory_text(inspection.step_bytes), inspection.batch,
                    inspection.steps ? fmt::format(" with {} steps each", *inspection.steps) : "");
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

std::string list_tensors(const NamedTensors& tensors, bool json) {
  std::vector<Strings> rows = {{"tensor", "dtype", "shape", "elements"}};
  InspectionJson list = InspectionJson::array();
  std::int64_t elements = 0;
  std::int64_t bytes = 0;
  for (const auto& [name, x] : tensors) {
    const std::string dtype(to_string(x.dtype()));
    rows.push_back(
        {printable(name), dtype, to_string(x.shape()), report::count_text(x.size().value())});
    list.push_back({{"name", name}, {"dtype", dtype}, {"shape", shape_json(x.shape())}});
    elements += x.size().value();
    bytes += bytes_of(type_of(x)).value();
  }
  if (json) return json_line({{"tensors", list}, {"elements", elements}, {"bytes", bytes}});
  return fmt::format("{}\n{} elements in {}\n", aligned(rows), report::count_text(elements),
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

std::string to_string(const OnnxContents& found) {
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
                     printable(found.features), aligned(rows), report::count_text(count));
}

}  // namespace ingot::tasks
