// Devices, tensors on them, and raw kernels.

#include "bind.h"
#include "ingot/graph/raw_kernel.h"
#include "ingot/runtime/devices.h"

namespace ingot::python {
namespace {

Tensor moved(const Operand& x, const std::string& device) {
  const WithoutGil unlocked;
  return to_device(x, device);
}

void bind_raw_kernel(nb::module_& m) {
  nb::class_<RawKernel> type(
      m, "RawKernel",
      "CUDA or OpenCL source as an op. The kernel takes a pointer for each operand, a pointer for "
      "each result, and then a 64-bit integer for each of `sizes`.");
  def(
      type, "__init__",
      [](RawKernel* self, std::string name, std::string source,
         const std::optional<std::filesystem::path>& file) {
        new (self) RawKernel({std::move(name), std::move(source), file.value_or("")});
      },
      "", "name"_a, "source"_a = "", nb::kw_only(), "file"_a = nb::none());
  def(
      type, "__call__",
      [](const RawKernel& kernel, const Tensors& operands,
         const std::vector<std::pair<Shape, DType>>& results, const Dim& threads,
         std::int64_t group, const Shape& sizes) {
        RawLaunch launch{{}, threads, group, sizes};
        for (const auto& [shape, dtype] : results) launch.results.push_back({dtype, shape});
        return kernel(operands, launch);
      },
      "A tensor for each (shape, dtype) in `results`, which start as zeros. At least `threads` "
      "threads run, in groups of `group`.",
      "operands"_a, "results"_a, nb::kw_only(), "threads"_a, "group"_a = 256,
      "sizes"_a = nb::tuple());
}

void bind_devices(nb::module_& m) {
  nb::class_<DeviceInfo>(m, "Device", "Somewhere that functions can run.")
      .def_ro("name", &DeviceInfo::name, "What `compile` takes as `device`.")
      .def_ro("available", &DeviceInfo::available)
      .def_ro("description", &DeviceInfo::description, "What it is, or why it is not available.")
      .def("__repr__", [](const DeviceInfo& device) {
        return fmt::format("<{}: {}>", device.name, device.description);
      });
  m.def("devices", devices, "Every device; and for each back end that has none, why.");
  m.def("version", version, "Ingot's version, such as '0.1.0'.");
  m.def("build_options", build_options, "The compiler, build type and libraries of this build.");

  const char* const doc =
      "A snapshot of the value, without its history, on 'cpu', 'cuda', 'cuda:1', 'opencl' and so "
      "on.";
  def(m, "to_device", moved, doc, "x"_a, "device"_a);
  def(
      tensor_class(), "to_device",
      [](const Tensor& x, const std::string& device) { return moved(x, device); }, doc, "device"_a);
  tensor_class().def_prop_ro("device", &Tensor::device,
                             "Where it holds its value, or would compute it.");
  bind_raw_kernel(m);
}

const Bindings kDevicesBindings(bind_devices);

}  // namespace
}  // namespace ingot::python
