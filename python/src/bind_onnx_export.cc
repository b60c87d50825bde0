// `ingot.onnx.save`.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>

#include "bind.h"
#include "ingot/onnx/export.h"

namespace ingot::python {
namespace {

void bind_onnx_export(nb::module_& m) {
  def(
      m.def_submodule("onnx"), "save",
      [](const std::filesystem::path& path, const Tensors& inputs,
         const nb::typed<nb::dict, nb::str, Tensor>& outputs,
         const std::optional<std::map<std::string, std::string>>& metadata) {
        onnx::NamedOutputs named;
        for (const auto [name, value] : outputs)
          named.emplace_back(nb::str(name).c_str(), to_tensor(value));
        onnx::SaveOptions options;
        if (metadata) options.metadata = *metadata;
        const WithoutGil unlocked;
        onnx::save(path, inputs, named, options);
      },
      "Writes the function from `inputs` to the named `outputs` as an ONNX file, with each "
      "variable "
      "at its current value. Named dimensions stay free.",
      "path"_a, "inputs"_a, "outputs"_a, nb::kw_only(), "metadata"_a = nb::none());
}

const Bindings kOnnxExportBindings(bind_onnx_export);

}  // namespace
}  // namespace ingot::python
