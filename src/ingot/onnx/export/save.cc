#include <set>

#include "ingot/base/format.h"
#include "ingot/base/os/system.h"
#include "ingot/onnx/export.h"
#include "ingot/onnx/export/translation.h"
#include "ingot/runtime/signature.h"

namespace ingot::onnx {
namespace {

/// The oldest with bitwise operators. ONNX Runtime has had it since 1.14.
constexpr std::int64_t kExportedOpset = 18;

void check_names(const exporting::Views& inputs, exporting::Names names) {
  if (names.empty()) fail("onnx.save: expected at least one output.");
  for (const exporting::View& input : inputs) names.push_back(input.name);
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (name.empty()) fail("onnx.save: an input or an output has no name.");
    if (!seen.insert(name).second)
      fail("onnx.save: '{}' names more than one of the inputs and outputs.", printable(name));
  }
}

void check_refusals(const exporting::Refusals& refusals) {
  if (refusals.empty()) return;
  const std::string list = join(refusals, "", [](const auto& refusal) {
    const auto& [op, lines] = refusal;
    return fmt::format("\n  {}{}{}", op, lines.empty() ? "" : ", made at ", join(lines));
  });
  throw Error("onnx.save: ONNX has nothing for these ops:" + list,
              refusals.contains("random")
                  ? "Build the graph with weights.inference(), and give any noise as an input."
                  : "Compute their results outside the graph, and give those as inputs.",
              Site());
}

}  // namespace

void save(const std::filesystem::path& path, const Tensors& inputs, const NamedOutputs& outputs,
          const SaveOptions& options) {
  Graph graph{inputs};
  exporting::Names names;
  for (const auto& [name, tensor] : outputs) {
    names.push_back(name);
    graph.results.push_back(tensor);
  }
  check_inputs("onnx.save", inputs, graph.results);
  exporting::Views arguments;
  for (const Tensor& x : inputs)
    arguments.push_back(exporting::View::of(x.node().attributes.text, x.shape()));
  check_names(arguments, names);

  exporting::Builder out(inputs, names);
  exporting::Refusals refusals;
  const exporting::Names values = exporting::Translation(out, refusals).run(graph, arguments);
  check_refusals(refusals);
  write_file(path, format::serialize({.graph = out.finish(values, graph.results),
                                      .opsets = {{"", kExportedOpset}},
                                      .metadata = options.metadata}));
}

}  // namespace ingot::onnx
