// From the bytes of an ONNX file to plain values.

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <climits>

#include "ingot/base/format.h"
#include "ingot/graph/leaves.h"
#include "ingot/onnx/format.h"
#include "ingot/onnx/newer_fields.h"
#include "ingot/onnx/pytorch.h"
#include "ingot/onnx/read_tensor.h"
#include "ingot/onnx/types.h"

namespace ingot::onnx::format {
namespace {

/// Functions of one name are told apart by their overloads.
std::string overloaded(std::string name, const google::protobuf::Message& message, int field) {
  for (const std::string& overload : newer_field(message, field)) {
    if (!overload.empty()) name += ':' + overload;
  }
  return name;
}

/// PyTorch's older exporter puts the module into a node's name, as in "/qkv/MatMul". The newer one
/// has it in metadata, as in "['', 'qkv', 'linear']", which would not outlast a save.
std::string name_with_module(const ::onnx::NodeProto& node, std::string_view scopes) {
  if (!node.name().starts_with("node_") || node.op_type() == "Constant") return node.name();
  scopes = scopes.substr(0, scopes.rfind("', '"));  // the last is the op itself
  const std::size_t last = scopes.rfind("', '");
  if (last == scopes.npos) return node.name();
  return fmt::format("/{}/{}", scopes.substr(last + 4), node.name());
}

/// From what PyTorch has recorded, or Ingot in saving.
void read_origins(const ::onnx::GraphProto& proto, Graph& graph) {
  std::map<std::string, Metadata> of_values;
  for (const auto& value : proto.value_info()) {
    Metadata& metadata = of_values[value.name()];
    metadata.merge(metadata_of(value, kValueMetadata));
    const auto* const name = std::ranges::find(kOriginNames, metadata[std::string(kOriginKey)]);
    if (name != kOriginNames.end())
      graph.origins[value.name()] = static_cast<Origin>(name - kOriginNames.begin());
  }
  const Metadata of_graph = metadata_of(proto, kGraphMetadata);
  if (!of_graph.empty()) pytorch::find_origins(graph, of_graph, of_values);
}

std::string domain_named(const std::string& name) { return name == "ai.onnx" ? "" : name; }

Opsets opsets_in(const google::protobuf::RepeatedPtrField<::onnx::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const auto& entry : imports) opsets[domain_named(entry.domain())] = entry.version();
  return opsets;
}

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : tensors_(path) {}

  File run(std::string_view bytes) {
    if (bytes.size() > INT_MAX) fail("it is larger than 2 GiB, which no ONNX file is.");
    ::onnx::ModelProto model;
    if (bytes.starts_with("version https://git-lfs"))
      throw Error("this is a Git LFS pointer, and not the model.", "Fetch it with git lfs pull.");
    if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
      fail("this is not an ONNX model, or it is cut short, damaged or nested too deeply.");
    if (!model.has_graph() || model.opset_import().empty()) {
      fail("this is not an ONNX model, or it is cut short: it has no {}.",
           model.has_graph() ? "opset" : "graph");
    }
    has_functions_ = !model.functions().empty();
    file_.ir_version = model.ir_version();
    file_.opsets = opsets_in(model.opset_import());
    file_.graph = get(model.graph());
    read_origins(model.graph(), file_.graph);
    if (model.producer_name() == "pytorch") {
      pytorch::separate_namesakes(file_.graph);
      pytorch::switch_to_prediction(file_.graph);
    }
    for (const auto& function : model.functions()) file_.functions.push_back(get(function));
    for (const auto& entry : model.metadata_props()) file_.metadata[entry.key()] = entry.value();
    return std::move(file_);
  }

 private:
  std::optional<DType> dtype_for(std::int64_t code) {
    const std::optional<DType> dtype = dtype_of_code(code);
    if (!dtype) file_.unsupported.insert("the type " + name_of_code(code));
    return dtype;
  }

  Tensor get(const ::onnx::TensorProto& proto) {
    const std::optional<DType> dtype = dtype_for(proto.data_type());
    try {
      return dtype ? tensors_.read(proto, *dtype) : zeros({});
    } catch (const Error& error) {
      throw error.within(fmt::format("the tensor '{}'", printable(proto.name())));
    }
  }

  Value get(const ::onnx::ValueInfoProto& proto) {
    Value value{.name = proto.name()};
    const ::onnx::TypeProto& type = proto.type();
    if (type.has_sequence_type()) file_.unsupported.insert("sequences");
    if (type.has_map_type()) file_.unsupported.insert("maps");
    if (type.has_optional_type()) file_.unsupported.insert("optional values");
    if (type.has_sparse_tensor_type()) file_.unsupported.insert("sparse tensors");
    if (const int code = type.tensor_type().elem_type(); code != 0) value.dtype = dtype_for(code);
    if (!type.tensor_type().has_shape()) return value;
    value.shape.emplace();
    for (const auto& axis : type.tensor_type().shape().dim()) {
      Extent& extent = value.shape->emplace_back();
      // Some exporters write -1 for a size that they do not know.
      if (axis.has_dim_value() && axis.dim_value() >= 0) extent = axis.dim_value();
      if (!axis.dim_param().empty()) extent = axis.dim_param();
    }
    return value;
  }

  Attribute get(const ::onnx::AttributeProto& proto) {
    using Kind = ::onnx::AttributeProto;
    if (!proto.ref_attr_name().empty()) return Reference{proto.ref_attr_name()};
    switch (proto.type()) {
      case Kind::INT: return proto.i();
      case Kind::FLOAT: return proto.f();
      case Kind::STRING: return proto.s();
      case Kind::TENSOR: return get(proto.t());
      case Kind::INTS: return std::vector(proto.ints().begin(), proto.ints().end());
      case Kind::FLOATS: return std::vector(proto.floats().begin(), proto.floats().end());
      case Kind::STRINGS: return std::vector(proto.strings().begin(), proto.strings().end());
      case Kind::GRAPH: return std::make_shared<const Graph>(get(proto.g()));
      default:
        file_.unsupported.insert("attributes of the kind " +
                                 Kind::AttributeType_Name(proto.type()));
        return {};
    }
  }

  Node get(const ::onnx::NodeProto& proto) {
    Metadata metadata = metadata_of(proto, kNodeMetadata);
    Node node{.op = proto.op_type(),
              .inputs = {proto.input().begin(), proto.input().end()},
              .outputs = {proto.output().begin(), proto.output().end()},
              .name = name_with_module(proto, metadata["pkg.torch.onnx.name_scopes"]),
              .domain = domain_named(proto.domain()),
              .torch_call = metadata[std::string(kTorchCallKey)]};
    if (has_functions_) node.op = overloaded(node.op, proto, kNodeOverload);
    for (const auto& entry : proto.attribute()) node.attributes[entry.name()] = get(entry);
    return node;
  }

  Graph get(const ::onnx::GraphProto& proto) {
    Graph graph{.name = proto.name()};
    if (!proto.sparse_initializer().empty()) file_.unsupported.insert("sparse tensors");
    for (const auto& value : proto.input()) graph.inputs.push_back(get(value));
    for (const auto& value : proto.output()) graph.outputs.push_back(get(value));
    for (const auto& value : proto.initializer())
      graph.initializers.push_back({value.name(), get(value)});
    for (const auto& node : proto.node()) graph.nodes.push_back(get(node));
    return graph;
  }

  Function get(const ::onnx::FunctionProto& proto) {
    Function function{.domain = domain_named(proto.domain()),
                      .name = overloaded(proto.name(), proto, kFunctionOverload),
                      .opsets = opsets_in(proto.opset_import())};
    for (const std::string& bytes : newer_field(proto, kFunctionDefaults)) {
      ::onnx::AttributeProto entry;
      if (!entry.ParseFromString(bytes))
        fail("an attribute of the function '{}' is damaged.", printable(proto.name()));
      function.defaults[entry.name()] = get(entry);
    }
    for (const std::string& name : proto.input()) function.body.inputs.push_back({name});
    for (const std::string& name : proto.output()) function.body.outputs.push_back({name});
    for (const auto& node : proto.node()) function.body.nodes.push_back(get(node));
    return function;
  }

  TensorReader tensors_;
  bool has_functions_ = false;
  File file_;
};

File read_model(std::string_view bytes, std::string_view origin,
                const std::filesystem::path& path) {
  try {
    return Reader(path).run(bytes);
  } catch (const Error& error) {
    throw InputError(error.within(origin));
  }
}

}  // namespace

File read(const std::filesystem::path& path) {
  return read_model(map_file(path).all, path.string(), path);
}

File parse(std::string_view bytes, std::string_view origin) {
  return read_model(bytes, origin, {});
}

}  // namespace ingot::onnx::format
