// From plain values to the bytes of an ONNX file.

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>
#include <climits>

#include "ingot/base/format.h"
#include "ingot/onnx/format.h"
#include "ingot/onnx/newer_fields.h"
#include "ingot/onnx/types.h"

namespace ingot::onnx::format {
namespace {

using ::onnx::AttributeProto;

/// In the order of `Attribute`'s alternatives. A reference occurs only in a function.
constexpr std::array kWrittenTypes = {
    AttributeProto::INT,  AttributeProto::FLOAT,  AttributeProto::STRING,  AttributeProto::TENSOR,
    AttributeProto::INTS, AttributeProto::FLOATS, AttributeProto::STRINGS, AttributeProto::GRAPH};

/// The oldest in which an initializer need not be among the inputs too.
constexpr std::int64_t kOldestIrVersion = 4;

class Writer {
 public:
  std::string run(const File& file) {
    ::onnx::ModelProto model;
    model.set_ir_version(std::max(file.ir_version, kOldestIrVersion));
    model.set_producer_name("ingot");
    for (const auto& [domain, number] : file.opsets) {
      auto& entry = *model.add_opset_import();
      entry.set_domain(domain);
      entry.set_version(number);
    }
    put(file.graph, *model.mutable_graph());
    for (const auto& [key, value] : file.metadata) {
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
    out.set_type(kWrittenTypes.at(value.index()));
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
    if (!node.torch_call.empty()) add_metadata(out, kNodeMetadata, kTorchCallKey, node.torch_call);
    for (const std::string& name : node.inputs) out.add_input(name);
    for (const std::string& name : node.outputs) out.add_output(name);
    for (const auto& [name, value] : node.attributes) put(name, value, *out.add_attribute());
  }

  void put(const Graph& graph, ::onnx::GraphProto& out) {
    out.set_name(graph.name.empty() ? "graph" : graph.name);
    const auto put_origin = [&](const Value& value) {
      const auto origin = graph.origins.find(value.name);
      if (origin == graph.origins.end()) return;
      auto& described = *out.add_value_info();
      put(value, described);
      add_metadata(described, kValueMetadata, kOriginKey,
                   kOriginNames.at(static_cast<std::size_t>(origin->second)));
    };
    for (const Value& value : graph.inputs) {
      put(value, *out.add_input());
      put_origin(value);
    }
    for (const Value& value : graph.outputs) put(value, *out.add_output());
    for (const auto& [name, value] : graph.initializers) {
      auto& tensor = *out.add_initializer();
      tensor.set_name(name);
      put(value, tensor);
      put_origin({name, value.dtype()});
    }
    for (const Node& node : graph.nodes) put(node, *out.add_node());
  }

  std::size_t tensor_bytes_ = 0;
};

}  // namespace

std::string serialize(const File& file) {
  if (!file.functions.empty())
    fail("serialize: expected a file whose functions are written out where they are called.");
  return Writer().run(file);
}

}  // namespace ingot::onnx::format
