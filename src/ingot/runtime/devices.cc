#include "ingot/runtime/devices.h"

#include <hwy/highway.h>

#include "ingot/base/format.h"
#include "ingot/cpu/backend.h"
#include "ingot/cpu/isa.h"
#include "ingot/cpu/simd.h"
#include "ingot/cpu/team.h"
#include "ingot/runtime/executable.h"

namespace ingot {

std::vector<Device> devices() {
  const int threads = cpu::default_threads();
  return {
      {"cpu", true,
       fmt::format("{} thread{}, {} (can run: {})", threads, threads == 1 ? "" : "s",
                   cpu::simd_for("").name, join(cpu::instruction_sets()))},
      {"cuda", false, "this version of Ingot has no CUDA back end"},
      {"opencl", false, "this version of Ingot has no OpenCL back end"},
  };
}

std::unique_ptr<Backend> open_backend(const CompileOptions& options) {
  if (options.device == "cpu") return cpu::make_backend(options.threads, options.isa);
  const std::string kind = options.device.substr(0, options.device.find(':'));
  std::string reason = "there is no such device";
  for (const Device& device : devices()) {
    if (device.name == kind && !device.available) reason = device.description;
  }
  throw InputError(fmt::format("Cannot run on '{}': {}.", printable(options.device), reason),
                   "`ingot devices` lists what can be used.");
}

std::string version() { return INGOT_VERSION; }

std::string build_options() {
  return fmt::format("build: {}\ncompiler: {}\nlibraries: Highway {}.{}.{}, fmt {}.{}.{}",
                     INGOT_BUILD, INGOT_COMPILER, HWY_MAJOR, HWY_MINOR, HWY_PATCH,
                     FMT_VERSION / 10000, FMT_VERSION / 100 % 100, FMT_VERSION % 100);
}

}  // namespace ingot
