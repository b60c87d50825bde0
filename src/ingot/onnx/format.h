#pragma once

// An ONNX file as plain values. Only the reader and the writer know of protobuf.

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ingot/graph/tensor.h"

namespace ingot::onnx::format {

struct Graph;

/// In a function's body: the calling node's attribute of this name.
struct Reference {
  std::string name;
};

using Attribute = std::variant<std::int64_t, float, std::string, Tensor, std::vector<std::int64_t>,
                               std::vector<float>, std::vector<std::string>,
                               std::shared_ptr<const Graph>, Reference>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

using Metadata = std::map<std::string, std::string, std::less<>>;

struct Node {
  std::string op;
  /// An empty name leaves an optional input or output out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes attributes;
  std::string name;
  /// Empty for the standard operators.
  std::string domain;
  /// The call in PyTorch that it is a part of, as the exporter has recorded it; or empty.
  std::string torch_call;
};

/// An axis: unknown, a number, or a name.
using Extent = std::variant<std::monostate, std::int64_t, std::string>;

/// An input or output of a graph. A body's may leave its type out.
struct Value {
  std::string name;
  std::optional<DType> dtype;
  std::optional<std::vector<Extent>> shape;
};

/// "float32[batch, 3]", with "?" for what the file leaves open.
std::string declared_type(const Value& value);
/// Whether `x` has the declared dtype, and no size that contradicts the declared shape.
bool fits(const Tensor& x, const Value& value);

struct Initializer {
  std::string name;
  Tensor value;
};

/// What a weight was before it was exported. `altered` means that the exporter changed it, as by
/// folding or untying parameters, so training it would not match training the original.
enum class Origin : std::uint8_t { parameter, buffer, constant, altered };
/// In a file that Ingot writes, a value's metadata has one of these names under this key.
inline constexpr std::string_view kOriginKey = "ingot.origin";
inline constexpr std::array kOriginNames = {"parameter", "buffer", "constant", "altered"};

struct Graph {
  std::string name;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::vector<Initializer> initializers;
  /// Each follows the nodes that it reads.
  std::vector<Node> nodes;
  /// By name, as far as the file tells.
  std::map<std::string, Origin> origins;
};

/// For each domain, the version of its operators.
using Opsets = std::map<std::string, std::int64_t, std::less<>>;

/// An operator that the file defines.
struct Function {
  std::string domain;
  std::string name;
  Opsets opsets;
  Attributes defaults;
  Graph body;
};

struct File {
  Graph graph;
  Opsets opsets;
  std::vector<Function> functions;
  std::map<std::string, std::string> metadata;
  /// The version of the format itself. It must be recent enough for the opsets.
  std::int64_t ir_version = 8;
  /// What the reader left out, as Ingot has nothing like it: "the type uint32", "sequences".
  std::set<std::string> unsupported;
};

/// A damaged file is an `InputError` that names the file and the cause.
File read(const std::filesystem::path& path);
/// The same from memory, where there can be no external data. `origin` names the bytes in errors.
File parse(std::string_view bytes, std::string_view origin);

/// The bytes depend on `file` alone, and not on Ingot's version: a run stores their checksum.
std::string serialize(const File& file);

}  // namespace ingot::onnx::format
