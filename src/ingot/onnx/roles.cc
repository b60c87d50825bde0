// Few files say which of their initializers were trained. For the others, types and uses tell.

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_set>

#include "ingot/onnx/operators/table.h"
#include "ingot/onnx/prepare.h"

namespace ingot::onnx {
namespace {

bool reads_only_sizes(const format::Node& node) { return node.op == "Shape" || node.op == "Size"; }

/// As a mask does: no training leads to such numbers, and none could go on from them.
bool holds_extremes(const Tensor& value) {
  const auto any_in = []<class Real>(const std::vector<Real>& elements) {
    return std::ranges::any_of(
        elements, [](Real x) { return !(std::abs(x) < std::numeric_limits<Real>::max()); });
  };
  return value.dtype() == float64 ? any_in(value.to_vector<double>())
                                  : any_in(value.to_vector<float>());
}

/// PyTorch writes some numbers of a formula, such as attention's scale, with an axis.
bool is_exporters_number(const format::Initializer& initializer) {
  return initializer.name.starts_with("val_") && initializer.value.shape() == Shape{1};
}

Role role_by_origin(format::Origin origin, Role by_use) {
  switch (origin) {
    case format::Origin::parameter: return by_use == Role::state ? Role::state : Role::parameter;
    case format::Origin::buffer: return by_use == Role::constant ? Role::constant : Role::state;
    case format::Origin::constant: return Role::constant;
    default: return by_use == Role::constant ? Role::constant : Role::parameter;
  }
}

class Uses {
 public:
  explicit Uses(const format::Graph& graph) {
    follow_arguments(graph);
    trace_back(graph);
  }

  Role role_of(const format::Initializer& initializer) const {
    const auto& [name, value] = initializer;
    if (!is_floating(value.dtype()) || value.rank() == 0 || value.size() == 0 ||
        settings_.contains(name)) {
      return Role::constant;
    }
    if (statistics_.contains(name)) return Role::state;
    return is_exporters_number(initializer) || holds_extremes(value) ? Role::constant
                                                                     : Role::parameter;
  }

 private:
  void follow_arguments(const format::Graph& graph) {
    for (const format::Value& input : graph.inputs) varying_.insert(input.name);
    for (const format::Node& node : graph.nodes) {
      for_each_body(node, [&](const format::Graph& body) { follow_arguments(body); });
      if (!reads_only_sizes(node) && any_in(varying_, names_read(node)))
        varying_.insert(node.outputs.begin(), node.outputs.end());
    }
  }

  void trace_back(const format::Graph& graph) {
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
      for_each_body(*node, [&](const format::Graph& body) { trace_back(body); });
      const Operator& row = *find_operator(*node);
      mark(*node, row.settings, settings_);
      mark(*node, row.statistics, statistics_);
      // A setting that is computed from the arguments, like a learned scale, may rest on weights.
      const std::vector<std::string_view> made(node->outputs.begin(), node->outputs.end());
      if (any_in(settings_, made) && !any_in(varying_, made) && !reads_only_sizes(*node))
        settings_.insert(node->inputs.begin(), node->inputs.end());
      if (any_in(statistics_, made) && (node->op == "Identity" || node->op == "Cast"))
        mark(*node, {0}, statistics_);
    }
  }

  using Names = std::unordered_set<std::string_view>;

  static bool any_in(const Names& set, const std::vector<std::string_view>& names) {
    return std::ranges::any_of(names,
                               [&](auto name) { return !name.empty() && set.contains(name); });
  }

  static void mark(const format::Node& node, const std::vector<int>& inputs, Names& set) {
    for (const int input : inputs) {
      if (input < std::ssize(node.inputs)) set.insert(node.inputs[input]);
    }
  }

  /// The values that depend on the elements of an input.
  Names varying_;
  Names settings_;
  Names statistics_;
};

}  // namespace

std::vector<Role> find_roles(const format::Graph& graph) {
  const Uses uses(graph);
  std::vector<Role> roles;
  roles.reserve(graph.initializers.size());
  for (const format::Initializer& given : graph.initializers) {
    const auto origin = graph.origins.find(given.name);
    const Role by_use = uses.role_of(given);
    const bool is_told = origin != graph.origins.end() && is_floating(given.value.dtype());
    roles.push_back(is_told ? role_by_origin(origin->second, by_use) : by_use);
  }
  return roles;
}

}  // namespace ingot::onnx
