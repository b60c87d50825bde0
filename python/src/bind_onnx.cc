
#include <algorithm>

#include "arrays.h"
#include "calls.h"
#include "ingot/graph/leaves.h"
#include "ingot/onnx/export.h"
#include "ingot/onnx/model.h"

namespace ingot::python {
namespace {

using OnnxValue = onnx::format::Value;
using OnnxInputs = nb::typed<nb::object, nb::any>;

/// An object for each of the model's inputs, from a list, a dict by name, or the only one.
std::vector<nb::object> in_input_order(const onnx::Model& model, nb::handle given) {
  const std::vector<OnnxValue>& inputs = model.inputs();
  std::vector<nb::object> objects;
  if (nb::isinstance<nb::list>(given) || nb::isinstance<nb::tuple>(given)) {
    for (const nb::handle object : given) objects.push_back(nb::borrow(object));
    return objects;
  }
  if (!nb::isinstance<nb::dict>(given)) return {nb::borrow(given)};
  objects.assign(inputs.size(), nb::none());
  for (const auto [key, object] : nb::borrow<nb::dict>(given)) {
    const std::string name = nb::str(key).c_str();
    const auto found = std::ranges::find(inputs, name, &OnnxValue::name);
    if (found == inputs.end()) {
      fail("The model has no input '{}'. It has: {}.", printable(name),
           join(inputs, ", ", [](const OnnxValue& input) { return printable(input.name); }));
    }
    objects[found - inputs.begin()] = nb::borrow(object);
  }
  return objects;
}

/// Converted as the arguments of a compiled function are. None is an empty tensor.
Tensors onnx_arguments(const onnx::Model& model, nb::handle given, Copy copy) {
  Tensors values;
  for (const nb::object& object : in_input_order(model, given)) {
    Tensor& value = values.emplace_back();
    if (object.is_none() || values.size() > model.inputs().size()) continue;
    const OnnxValue& declared = model.inputs()[values.size() - 1];
    value = conform(
        nb::isinstance<Tensor>(object) ? nb::cast<Tensor>(object) : import_array(object, {}, copy),
        input(declared.name, {}, declared.dtype.value_or(float32)));
  }
  return values;
}

void bind_onnx_model(nb::module_& m) {
  nb::class_<OnnxValue>(m, "Value", "An input or output, as the file declares it.")
      .def_ro("name", &OnnxValue::name)
      .def_ro("dtype", &OnnxValue::dtype)
      .def_ro("shape", &OnnxValue::shape, "For each axis a number, a name or None.")
      .def("__repr__", [](const OnnxValue& value) {
        return nb::str("Value({!r}, {}, {})").format(value.name, value.dtype, value.shape);
      });

  nb::class_<onnx::Model> type(
      m, "Model",
      "A model from an ONNX file: to run as it is, or to build into a graph and train.");
  type.def_static(
          "load", &onnx::Model::load, "path"_a, nb::call_guard<WithoutGil>(),
          "The model in a file. If Ingot cannot run it, the error lists all that is missing.")
      .def_static(
          "from_bytes",
          [](const nb::bytes& bytes, std::string_view origin) {
            const std::string_view view(bytes.c_str(), bytes.size());
            const WithoutGil unlocked;
            return onnx::Model::from_bytes(view, origin);
          },
          "bytes"_a, "origin"_a = "ONNX model",
          "The model in these bytes, which errors call `origin`.")
      .def_prop_ro("inputs", [](const onnx::Model& model) { return model.inputs(); })
      .def_prop_ro("outputs", [](const onnx::Model& model) { return model.outputs(); })
      .def_prop_ro("metadata", &onnx::Model::metadata)
      .def_prop_ro(
          "weights", [](const onnx::Model& model) { return model.weights(); },
          "The initializers that are weights, under the file's names.")
      .def("save", &onnx::Model::save, "path"_a, nb::call_guard<WithoutGil>(),
           "Writes the model with its current weights.");
  def(type, "placeholders", &onnx::Model::placeholders,
      "An `input` for each of the model's. An axis of no fixed size is a named dimension.");
  def(
      type, "apply",
      [](const onnx::Model& model, const nn::Scope& scope, const OnnxInputs& inputs,
         const std::vector<std::string>& names) {
        const Tensors arguments = onnx_arguments(model, inputs, Copy::always);
        const WithoutGil unlocked;
        return model.apply(scope, arguments, names);
      },
      "Builds the model on `inputs`, as a layer does, and gives its outputs; or else the values "
      "with these `names`. Weights are found under `scope`, or made there with the file's values.",
      "scope"_a, "inputs"_a, "names"_a = nb::tuple());
  type.def(
      "run",
      [](const onnx::Model& model, const OnnxInputs& inputs, std::string device, int threads) {
        const Tensors arguments = onnx_arguments(model, inputs, Copy::if_needed);
        const WithoutGil unlocked;
        return model.run(arguments, {std::move(device), threads});
      },
      "inputs"_a, nb::kw_only(), "device"_a = "cpu", "threads"_a = 0,
      "The outputs, at the current weights. `inputs` is a list of arrays, a dict by name, or the "
      "only array.");
}

void bind_onnx_export(nb::module_& m) {
  def(
      m, "save",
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
      "variable at its current value. Named dimensions stay free.",
      "path"_a, "inputs"_a, "outputs"_a, nb::kw_only(), "metadata"_a = nb::none());
}

void bind_onnx(nb::module_& root) {
  nb::module_ m = root.def_submodule("onnx", "Models that come in and go out as ONNX files.");
  bind_onnx_model(m);
  bind_onnx_export(m);
  m.def("load", &onnx::load, "path"_a, nb::call_guard<WithoutGil>(), "As `Model.load`.");
  // `Backend` derives from a class of the onnx package, which only those who use it need.
  m.def("__getattr__", [](const std::string& name) -> nb::typed<nb::object, nb::any> {
    if (name == "Backend") return nb::module_::import_("ingot._onnx_backend").attr("Backend");
    throw nb::attribute_error(
        fmt::format("module 'ingot.onnx' has no attribute '{}'", name).c_str());
  });
}

const Bindings kOnnxBindings(bind_onnx);

}  // namespace
}  // namespace ingot::python
