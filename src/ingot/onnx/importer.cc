#include "ingot/onnx/importer.h"

#include <algorithm>
#include <cctype>

#include "ingot/base/format.h"
#include "ingot/graph/checks.h"
#include "ingot/graph/custom.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitive.h"
#include "ingot/onnx/limits.h"
#include "ingot/onnx/operators/table.h"
#include "ingot/onnx/pytorch.h"

namespace ingot::onnx {
namespace {

/// Reading a value during the import may compute this many elements, and this many more for each
/// element of data or weights that it starts from.
constexpr double kFreeElements = 1 << 24;
constexpr double kElementsPerGiven = 256;
/// Of the names in all graphs, counted each time that one is searched for the nodes it needs.
constexpr std::int64_t kMostNamesSearched = 100 * kMostNodes;

/// Makes errors and profiles point into the file: "model.onnx:12" is its twelfth node.
class NodeTrace : public Trace {
 public:
  NodeTrace(const std::string& origin, const format::Node& node, int number)
      : frame_{origin, number, printable(node.name.empty() ? node.op : node.name)} {}
  std::vector<Frame> frames() const override { return {frame_}; }

 private:
  Frame frame_;
};

void check_limits(const Shape& shape) {
  if (std::ssize(shape) > kMostAxes)
    fail("a tensor would have {} axes, and the limit is {}.", shape.size(), kMostAxes);
  check_brevity(shape);
  double count = 1;
  for (const Dim& size : shape) {
    if (size.is_constant()) count *= static_cast<double>(std::max<std::int64_t>(size.value(), 1));
  }
  if (count > kMostElements)
    fail("a tensor of {} would be past the limit of {} elements.", shape, kMostElements);
}

/// With those in its bodies.
std::int64_t count_names(const format::Graph& graph) {
  std::int64_t count =
      std::ssize(graph.inputs) + std::ssize(graph.outputs) + std::ssize(graph.initializers);
  for (const format::Node& node : graph.nodes) {
    count += 1 + std::ssize(node.inputs) + std::ssize(node.outputs);
    for_each_body(node, [&](const format::Graph& body) { count += count_names(body); });
  }
  return count;
}

/// Marks the nodes that these names depend on, and adds the names that those read.
std::vector<bool> needed_nodes(const format::Graph& graph,
                               std::unordered_set<std::string_view>& names) {
  std::vector<bool> needed(graph.nodes.size());
  for (std::size_t i = graph.nodes.size(); i-- > 0;) {
    const format::Node& node = graph.nodes[i];
    needed[i] = std::ranges::any_of(node.outputs, [&](auto& name) { return names.contains(name); });
    if (!needed[i]) continue;
    for (const std::string_view name : names_read(node)) names.insert(name);
  }
  return needed;
}

/// A file may name an axis anything, such as "past + 1".
std::string as_word(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  name.resize(std::min<std::size_t>(name.size(), 64));
  return std::isdigit(name[0]) != 0 ? '_' + name : name;
}

}  // namespace

Tensors Importer::apply(const Tensors& inputs, const std::vector<std::string>& names) {
  check_arguments(model_, inputs);
  try {
    return build(model_.file.graph, inputs, {names.begin(), names.end()});
  } catch (const Error& error) {
    throw InputError(error.within(model_.origin));
  }
}

Tensors Importer::build(const format::Graph& graph, const Tensors& arguments,
                        std::vector<std::string_view> names) {
  if (arguments.size() != graph.inputs.size())
    fail("a body has {} inputs, but is given {}.", graph.inputs.size(), arguments.size());
  // Nodes that are never built take time too, whenever their graph is.
  searched_ += count_names(graph);
  if (searched_ > kMostNamesSearched) fail("the model's bodies take too many steps to build.");
  if (names.empty()) {
    for (const format::Value& output : graph.outputs) names.emplace_back(output.name);
  }
  std::unordered_set<std::string_view> used(names.begin(), names.end());
  const std::vector<bool> needed = needed_nodes(graph, used);

  values_.emplace_back();
  const std::shared_ptr<void> leave(nullptr, [&](void*) { values_.pop_back(); });
  for (std::size_t i = 0; i < arguments.size(); ++i)
    values_.back()[graph.inputs[i].name] = arguments[i];
  for (std::size_t i = 0; i < graph.initializers.size(); ++i) {
    const format::Initializer& given = graph.initializers[i];
    if (!used.contains(given.name)) continue;
    values_.back()[given.name] =
        &graph == &model_.file.graph ? weight(i) : as_constant(given.value);
  }
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    try {
      if (needed[i]) build(graph.nodes[i], i + 1);
    } catch (const Error& error) {
      throw error.within(describe(graph.nodes[i]));
    }
  }
  Tensors results;
  for (const std::string_view name : names) results.push_back(value_of(name));
  return results;
}

void Importer::build(const format::Node& node, int number) {
  // A body may be built more than once, and so may each one inside it.
  if (++built_ > 2 * kMostNodes) fail("the model takes over {} steps to build.", 2 * kMostNodes);
  const SiteScope scope{Site(std::make_shared<NodeTrace>(model_.origin, node, number))};
  const Operator& row = *find_operator(node);
  Tensors inputs;
  for (const std::string& name : node.inputs) {
    const bool is_sequence = row.sequence == Sequence::reads && inputs.empty();
    inputs.push_back(name.empty() || is_sequence ? Tensor() : value_of(name));
  }
  const Call call(*this, node, std::move(inputs));
  const Tensors outputs = row.rule(call);
  call.check_all_asked();
  if (row.sequence == Sequence::makes) {
    built_ += std::ssize(outputs);
    if (call.wants(0)) values_.back()[node.outputs[0]] = outputs;
    return;
  }
  for (int i = 0; i < call.output_count(); ++i) {
    if (!call.wants(i)) continue;
    if (i >= std::ssize(outputs) || !outputs[i].defined())
      Call::refuse(fmt::format("output {}", i));
    check_limits(outputs[i].shape());
    values_.back()[node.outputs[i]] = sizes_.simplified(outputs[i]);
  }
}

Tensor Importer::weight(std::size_t index) const {
  const format::Graph& graph = model_.file.graph;
  const format::Initializer& given = graph.initializers[index];
  const Tensor x = place(given, model_.roles[index], scope_);
  const auto origin = graph.origins.find(given.name);
  if (!scope_.training() || origin == graph.origins.end() ||
      origin->second != format::Origin::altered)
    return x;
  // It may well be frozen, or lie under a head that is trained alone. So only its gradient fails.
  const auto refuse = [&](const Tensors&, const Tensors&, const Tensors& g) -> Tensors {
    return {assert_that(g[0], zeros({}, bool_), pytorch::refusal_to_train(given.name))};
  };
  return custom_gradient([](const Tensors& same) { return same; }, refuse)(x);
}

const Importer::Value& Importer::find(std::string_view name) const {
  for (auto values = values_.rbegin(); values != values_.rend(); ++values) {
    const auto found = values->find(name);
    if (found != values->end()) return found->second;
  }
  fail("there is no value named '{}'.", printable(name));
}

const Tensor& Importer::value_of(std::string_view name) const {
  const Tensor* const x = std::get_if<Tensor>(&find(name));
  if (x == nullptr) Call::refuse("a sequence that anything but SequenceAt reads");
  if (!x->defined()) fail("the input '{}' is needed, but not given.", printable(name));
  return *x;
}

Tensor Importer::read(const Tensor& x) {
  const std::vector<NodePtr> nodes = topological_order({x});
  std::set<std::string> inputs;
  for (const NodePtr& node : nodes) {
    if (node->op == Op::random || node->op == Op::scan || node->op == Op::parameter)
      Call::refuse("a shape or setting that depends on a loop or on a random draw");
    if (node->op != Op::input) continue;
    wanted_.insert(node->id);
    inputs.insert(printable(node->attributes.text));
  }
  if (!inputs.empty()) {
    throw Error(
        fmt::format("a shape or setting depends on the elements of '{}'.", join(inputs, "', '")),
        "Pass a value for that input, and not a placeholder; or use run().");
  }
  double spare = kFreeElements;
  for (const NodePtr& node : nodes) {
    read_weights_ |= node->op == Op::variable;
    const auto count = static_cast<double>(product(node->results[0].shape).value());
    spare += kind_of(*node) == Kind::leaf ? kElementsPerGiven * count : -count;
  }
  if (spare < 0) fail("a shape or setting would take too much work to compute.");
  return on_host(eval(x));
}

Tensor place(const format::Initializer& initializer, Role role, const nn::Scope& scope) {
  const auto& [name, value] = initializer;
  if (role == Role::constant) return as_constant(value);
  const nn::Initializer first = nn::init::provided(value);
  return role == Role::state ? scope.state(name, value.shape(), first, value.dtype())
                             : scope.parameter(name, value.shape(), first, value.dtype());
}

Tensor as_constant(const Tensor& value) {
  return value.size() == 1 ? full_like(value, value.scalar()) : value;
}

void check_arguments(const Prepared& model, const Tensors& arguments) {
  const std::vector<format::Value>& inputs = model.file.graph.inputs;
  if (arguments.size() != inputs.size()) {
    fail("{}: expected {} inputs ({}), got {}.", model.origin, inputs.size(),
         join(inputs, ", ", [](const format::Value& input) { return printable(input.name); }),
         arguments.size());
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!arguments[i].defined() || fits(arguments[i], inputs[i])) continue;
    fail("{}: the input '{}' is {}, but its argument is {}.", model.origin,
         printable(inputs[i].name), declared_type(inputs[i]), to_string(type_of(arguments[i])));
  }
}

Tensors placeholders_of(const Prepared& model) {
  Tensors placeholders;
  for (const auto& [name, dtype, extents] : model.file.graph.inputs) {
    try {
      if (!extents) fail("the file does not say how many axes it has.");
      Shape shape;
      for (const format::Extent& extent : *extents) {
        const auto* size = std::get_if<std::int64_t>(&extent);
        const auto* word = std::get_if<std::string>(&extent);
        const std::string own = fmt::format("{}_{}", name, shape.size());
        shape.push_back(size != nullptr ? Dim(*size) : Dim(as_word(word != nullptr ? *word : own)));
      }
      check_limits(shape);
      placeholders.push_back(input(name, shape, dtype.value_or(float32)));
    } catch (const Error& error) {
      throw InputError(
          error.within(fmt::format("{}: the input '{}'", model.origin, printable(name))));
    }
  }
  return placeholders;
}

}  // namespace ingot::onnx
