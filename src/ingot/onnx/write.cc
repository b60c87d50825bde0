// From plain values to the bytes of an ONNX file.

#include <google/protobuf/unknown_field_set.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <climits>
#include <functional>
#include <set>

#include "ingot/base/format.h"
#include "ingot/onnx/element_code.h"
#include "ingot/onnx/format.h"
#include "ingot/runtime/devices.h"

namespace ingot::onnx::format {
namespace {

using ::onnx::AttributeProto;

/// In the order of `Attribute`'s alternatives.
constexpr AttributeProto::AttributeType kWrittenTypes[] = {
    AttributeProto::INT,  AttributeProto::FLOAT,  AttributeProto::STRING,  AttributeProto::TENSOR,
    AttributeProto::INTS, AttributeProto::FLOATS, AttributeProto::STRINGS, AttributeProto::GRAPH};

/// FunctionProto.attribute_proto, which is newer than the oldest libonnx that Ingot builds with.
constexpr int kDefaultsField = 11;

/// The oldest that can hold the file, so that the most runtimes take it.
std::int64_t ir_version_for(const File& file) {
  const auto standard = file.opsets.find("");
  const std::int64_t opset = standard == file.opsets.end() ? 0 : standard->second;
  if (opset > 22) return opset - 12;
  if (opset > 20) return 10;
  const auto has_defaults = [](const Function& function) { return !function.defaults.empty(); };
  return opset > 18 || std::ranges::any_of(file.functions, has_defaults) ? 9 : 8;
}

void for_each_written_node(const Graph& graph, const std::function<void(const Node&)>& visit) {
  for (const Node& node : graph.nodes) {
    visit(node);
    for (const auto& [name, value] : node.attributes) {
      if (const auto* body = std::get_if<std::shared_ptr<const Graph>>(&value))
        for_each_written_node(**body, visit);
    }
  }
}

class Writer {
 public:
  explicit Writer(const File& file) : file_(file) {}

  std::string run() {
    ::onnx::ModelProto model;
    model.set_ir_version(std::max(file_.ir_version, ir_version_for(file_)));
    model.set_producer_name("ingot");
    model.set_producer_version(version());
    put(file_.opsets, *model.mutable_opset_import());
    put(file_.graph, *model.mutable_graph());
    for (const Function& function : file_.functions) put(function, *model.add_functions());
    for (const auto& [key, value] : file_.metadata) {
      auto& entry = *model.add_metadata_props();
      entry.set_key(key);
      entry.set_value(value);
    }
    check_size(model.ByteSizeLong());
    return model.SerializeAsString();
  }

 private:
  static void check_size(std::size_t bytes) {
    if (bytes <= INT_MAX) return;
    throw InputError("The model is larger than 2 GiB, which is the most that an ONNX file holds.",
                     "Save it in parts, or give its largest weights as inputs.");
  }

  static void put(const Opsets& opsets,
                  google::protobuf::RepeatedPtrField<::onnx::OperatorSetIdProto>& out) {
    for (const auto& [domain, number] : opsets) {
      auto& entry = *out.Add();
      entry.set_domain(domain);
      entry.set_version(number);
    }
  }

  void put(const Tensor& tensor, ::onnx::TensorProto& out) {
    check_size(tensor_bytes_ += tensor.size().value() * size_of(tensor.dtype()));
    out.set_data_type(static_cast<int>(element_code(tensor.dtype())));
    for (const Dim& size : tensor.shape()) out.add_dims(size.value());
    const Tensor value = eval(tensor);
    out.set_raw_data(value.bytes().data(), value.bytes().size());
  }

  static void put(const Value& value, ::onnx::ValueInfoProto& out) {
    out.set_name(value.name);
    if (!value.dtype) return;
    auto& type = *out.mutable_type()->mutable_tensor_type();
    type.set_elem_type(static_cast<int>(element_code(*value.dtype)));
    if (!value.shape) return;
    auto& shape = *type.mutable_shape();
    for (const Extent& extent : *value.shape) {
      auto& axis = *shape.add_dim();
      if (const auto* size = std::get_if<std::int64_t>(&extent)) axis.set_dim_value(*size);
      if (const auto* name = std::get_if<std::string>(&extent)) axis.set_dim_param(*name);
    }
  }

  void put(const std::string& name, const Attribute& value, AttributeProto& out) {
    out.set_name(name);
    if (const auto* reference = std::get_if<Reference>(&value)) {
      out.set_ref_attr_name(reference->name);
      out.set_type(type_of_parameter(function_, reference->name));
      return;
    }
    out.set_type(kWrittenTypes[value.index()]);
    if (const auto* number = std::get_if<std::int64_t>(&value)) out.set_i(*number);
    if (const auto* real = std::get_if<float>(&value)) out.set_f(*real);
    if (const auto* text = std::get_if<std::string>(&value)) out.set_s(*text);
    if (const auto* tensor = std::get_if<Tensor>(&value)) put(*tensor, *out.mutable_t());
    if (const auto* numbers = std::get_if<std::vector<std::int64_t>>(&value))
      out.mutable_ints()->Add(numbers->begin(), numbers->end());
    if (const auto* reals = std::get_if<std::vector<float>>(&value))
      out.mutable_floats()->Add(reals->begin(), reals->end());
    if (const auto* texts = std::get_if<std::vector<std::string>>(&value))
      out.mutable_strings()->Add(texts->begin(), texts->end());
    if (const auto* body = std::get_if<std::shared_ptr<const Graph>>(&value))
      put(**body, *out.mutable_g());
  }

  void put(const Node& node, ::onnx::NodeProto& out) {
    out.set_op_type(node.op);
    if (!node.name.empty()) out.set_name(node.name);
    if (!node.domain.empty()) out.set_domain(node.domain);
    for (const std::string& name : node.inputs) out.add_input(name);
    for (const std::string& name : node.outputs) out.add_output(name);
    for (const auto& [name, value] : node.attributes) put(name, value, *out.add_attribute());
  }

  void put(const Graph& graph, ::onnx::GraphProto& out) {
    out.set_name(graph.name.empty() ? "graph" : graph.name);
    for (const Value& value : graph.inputs) put(value, *out.add_input());
    for (const Value& value : graph.outputs) put(value, *out.add_output());
    for (const auto& [name, value] : graph.initializers) {
      auto& tensor = *out.add_initializer();
      tensor.set_name(name);
      put(value, tensor);
    }
    for (const Node& node : graph.nodes) put(node, *out.add_node());
  }

  void put(const Function& function, ::onnx::FunctionProto& out) {
    function_ = &function;
    out.set_domain(function.domain);
    out.set_name(function.name);
    put(function.opsets, *out.mutable_opset_import());
    for (const Value& value : function.body.inputs) out.add_input(value.name);
    for (const Value& value : function.body.outputs) out.add_output(value.name);
    for (const Node& node : function.body.nodes) put(node, *out.add_node());
    std::set<std::string> required;
    for_each_written_node(function.body, [&](const Node& node) {
      for (const auto& [name, value] : node.attributes) {
        if (const auto* reference = std::get_if<Reference>(&value))
          required.insert(reference->name);
      }
    });
    for (const auto& [name, value] : function.defaults) {
      required.erase(name);
      AttributeProto given;
      put(name, value, given);
      out.mutable_unknown_fields()->AddLengthDelimited(kDefaultsField, given.SerializeAsString());
    }
    for (const std::string& name : required) out.add_attribute(name);
  }

  /// A reference must state its type, which its default or any call of the function shows.
  AttributeProto::AttributeType type_of_parameter(const Function* function,
                                                  const std::string& name) {
    if (function == nullptr) return AttributeProto::UNDEFINED;
    const auto [known, is_new] = parameter_types_.try_emplace({function, name});
    if (!is_new) return known->second;
    AttributeProto::AttributeType& type = known->second;
    const auto look_in = [&](const Attributes& attributes, const Function* caller) {
      const auto found = attributes.find(name);
      if (found == attributes.end() || type != AttributeProto::UNDEFINED) return;
      const auto* reference = std::get_if<Reference>(&found->second);
      type = reference != nullptr ? type_of_parameter(caller, reference->name)
                                  : kWrittenTypes[found->second.index()];
    };
    const auto look_at_calls = [&](const Graph& graph, const Function* caller) {
      for_each_written_node(graph, [&](const Node& node) {
        if (node.op == function->name && node.domain == function->domain)
          look_in(node.attributes, caller);
      });
    };
    look_in(function->defaults, nullptr);
    look_at_calls(file_.graph, nullptr);
    for (const Function& caller : file_.functions) look_at_calls(caller.body, &caller);
    return type;
  }

  const File& file_;
  /// The one being written.
  const Function* function_ = nullptr;
  std::map<std::pair<const Function*, std::string>, AttributeProto::AttributeType> parameter_types_;
  std::size_t tensor_bytes_ = 0;
};

}  // namespace

std::string serialize(const File& file) { return Writer(file).run(); }

}  // namespace ingot::onnx::format
