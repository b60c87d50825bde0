#include "ingot/tasks/fine_tuning/freezing.h"

#include <algorithm>
#include <set>

#include "ingot/base/format.h"
#include "ingot/base/os/system.h"
#include "ingot/tasks/config/suggestion.h"
#include "ingot/tasks/pretrained/pretrained.h"
#include "ingot/tasks/pretrained/surgery.h"
#include "ingot/tasks/pretrained/weight_names.h"

namespace ingot::tasks {
namespace {

struct Freezable {
  /// Among the weights.
  std::string name;
  /// As `ingot inspect` shows it for an ONNX file.
  std::string shown;
  bool is_head = false;
  bool is_frozen = false;
};

/// Whether it names the parameter, or a layer that holds it.
bool names_parameter(const std::string& pattern, const Freezable& parameter) {
  if (pattern == "all") return !parameter.is_head;
  return std::ranges::any_of(
      Strings{parameter.name, parameter.shown}, [&](const std::string& spelling) {
        return spelling == pattern || spelling.starts_with(pattern + '.') ||
               matches_glob(pattern, spelling) || matches_glob(pattern + ".*", spelling);
      });
}

[[noreturn]] void reject_pattern(const std::string& pattern,
                                 const std::vector<Freezable>& parameters) {
  Strings layers = {"all", "none"};
  for (const Freezable& parameter : parameters) {
    const std::string outermost = parameter.shown.substr(0, parameter.shown.find('.'));
    if (std::ranges::count(layers, outermost) == 0) layers.push_back(printable(outermost));
  }
  throw InputError(
      fmt::format("There is no layer or parameter '{}' to freeze.", printable(pattern)),
      suggest(pattern, layers));
}

bool has_initializer(const onnx::format::Graph& graph, const std::string& name) {
  return std::ranges::count(graph.initializers, name, &onnx::format::Initializer::name) > 0;
}

/// `parameters` are in the order of their use. A constant of `graph`, such as a mask, may be named
/// too, since it does stay as it is.
void mark_frozen(std::vector<Freezable>& parameters, const Strings& patterns,
                 const onnx::format::Graph& graph) {
  for (const std::string& given : patterns) {
    std::string pattern = given;
    pattern.erase(0, pattern.find_first_not_of(' '));
    if (pattern == "none") continue;
    const bool is_exception = pattern.starts_with('!');
    if (is_exception) pattern.erase(0, 1);
    if (is_exception && &given == patterns.data()) {
      for (Freezable& parameter : parameters) parameter.is_frozen = !parameter.is_head;
    }
    const bool with_earlier = pattern.starts_with("..");
    if (with_earlier) pattern.erase(0, 2);
    bool found = false;
    for (std::size_t i = parameters.size(); i-- > 0;) {
      if (!(found && with_earlier) && !names_parameter(pattern, parameters[i])) continue;
      parameters[i].is_frozen = !is_exception;
      found = true;
    }
    const bool is_constant = !is_exception && !with_earlier && has_initializer(graph, pattern);
    if (!found && !is_constant && pattern != "all") reject_pattern(pattern, parameters);
  }
  if (!parameters.empty() && std::ranges::all_of(parameters, &Freezable::is_frozen)) {
    throw InputError(
        "Every parameter would be frozen.",
        "'all' leaves a last linear layer to be trained, and '!NAME' makes an exception.");
  }
}

}  // namespace

Pipeline with_frozen(const Pipeline& model, const Strings& patterns) {
  const nn::Scope net = model.weights().training();
  model.graph(net, model.blank());
  const std::string prefix = std::string(kPretrainedScope) + '.';
  std::vector<Freezable> parameters;
  for (const auto& [name, weight] : net.parameters()) {
    parameters.push_back({name, name.starts_with(prefix) ? name.substr(prefix.size()) : name,
                          name.starts_with(std::string(kHeadScope) + '.')});
  }
  mark_frozen(parameters, patterns,
              model.pretrained() ? model.pretrained()->graph() : onnx::format::Graph());
  Strings frozen;
  for (const Freezable& parameter : parameters) {
    if (parameter.is_frozen) frozen.push_back(parameter.name);
  }
  return {model.config().with("frozen", frozen), model.weights(), model.pretrained()};
}

std::vector<optim::Group> frozen_groups(const onnx::Model& model, const Strings& patterns) {
  if (patterns.empty()) return {};
  onnx::format::Graph graph = model.file().graph;
  const std::map<std::string, std::string> former = tidy_weights(graph);
  onnx::format::Graph body = graph;
  if (!graph.outputs.empty()) cut_at(body, ending_of(graph).features);
  std::set<std::string> trained;
  for (const auto& [name, weight] : model.weights().training().parameters()) trained.insert(name);

  std::vector<Freezable> parameters;
  for (const auto& [shown, value] : graph.initializers) {
    const std::string& name = former.contains(shown) ? former.at(shown) : shown;
    if (!trained.contains(name)) continue;
    parameters.push_back({name, shown, !has_initializer(body, shown)});
  }
  mark_frozen(parameters, patterns, graph);
  // The group for "a" also covers "a.b", whose own must therefore come later.
  std::ranges::sort(parameters, {}, &Freezable::name);
  std::vector<optim::Group> groups;
  groups.reserve(parameters.size());
  for (const Freezable& parameter : parameters)
    groups.push_back({.pattern = exact_pattern(parameter.name), .frozen = parameter.is_frozen});
  return groups;
}

}  // namespace ingot::tasks
