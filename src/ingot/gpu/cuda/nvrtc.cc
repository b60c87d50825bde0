#include "ingot/gpu/cuda/nvrtc.h"

#include <fmt/format.h>
#include <nvrtc.h>

#include <filesystem>
#include <vector>

#include "ingot/base/os/process.h"

namespace ingot::gpu::cuda {
namespace {

/// Those beside the compiler that was loaded, which need not be the one that Ingot was built with.
std::string toolkit_headers() {
  const std::filesystem::path library = library_holding(reinterpret_cast<void*>(&nvrtcVersion));
  return library.parent_path() / "../include";
}

std::vector<std::string> options_for(int architecture) {
  return {fmt::format("--gpu-architecture=sm_{}", architecture),
          "--fmad=false",  // fused multiply-adds only where the source asks for them
          "--disable-warnings",
          "--include-path=" + toolkit_headers()};  // for a user's <cuda_fp16.h> and the like
}

std::string output(nvrtcProgram program, nvrtcResult (*measure)(nvrtcProgram, std::size_t*),
                   nvrtcResult (*read)(nvrtcProgram, char*)) {
  std::size_t size = 0;
  if (measure(program, &size) != NVRTC_SUCCESS) return {};
  std::string bytes(size, '\0');
  return read(program, bytes.data()) == NVRTC_SUCCESS ? bytes : std::string();
}

}  // namespace

std::string compiler_key(int architecture) {
  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  return fmt::format("NVRTC {}.{} {}", major, minor, fmt::join(options_for(architecture), " "));
}

Compiled compile(const std::string& source, int architecture) {
  nvrtcProgram program = nullptr;
  nvrtcResult result =
      nvrtcCreateProgram(&program, source.c_str(), "ingot.cu", 0, nullptr, nullptr);
  if (result != NVRTC_SUCCESS) return {{}, nvrtcGetErrorString(result)};

  const std::vector<std::string> options = options_for(architecture);
  std::vector<const char*> pointers;
  for (const std::string& option : options) pointers.push_back(option.c_str());
  result = nvrtcCompileProgram(program, static_cast<int>(pointers.size()), pointers.data());
  Compiled compiled{{}, output(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str()};
  if (result == NVRTC_SUCCESS) compiled.binary = output(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  if (compiled.log.empty()) compiled.log = nvrtcGetErrorString(result);
  nvrtcDestroyProgram(&program);
  return compiled;
}

}  // namespace ingot::gpu::cuda
