#include <CL/cl_ext.h>
#include <fmt/core.h>

#include <algorithm>

#include "ingot/gpu/opencl/api.h"

namespace ingot::gpu::opencl {
namespace {

/// Those of all platforms, graphics cards first.
std::vector<cl_device_id> find_devices() {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) == CL_PLATFORM_NOT_FOUND_KHR || count == 0) {
    fail("no OpenCL driver is installed");
  }
  std::vector<cl_platform_id> platforms(count);
  INGOT_CL(clGetPlatformIDs, count, platforms.data(), nullptr);

  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    devices.resize(devices.size() + count);
    INGOT_CL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count, &*(devices.end() - count),
             nullptr);
  }
  if (devices.empty()) fail("the OpenCL drivers find no device");
  std::ranges::stable_partition(devices, [](cl_device_id device) {
    return (value_of<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE) &
            CL_DEVICE_TYPE_GPU) != 0;
  });
  return devices;
}

std::vector<std::string> list() {
  std::vector<std::string> descriptions;
  for (cl_device_id device : find_devices()) {
    descriptions.push_back(
        fmt::format("{}, {} MiB, {}", text_of(clGetDeviceInfo, device, CL_DEVICE_NAME),
                    value_of<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_SIZE) >> 20,
                    text_of(clGetDeviceInfo, device, CL_DEVICE_OPENCL_C_VERSION)));
  }
  return descriptions;
}

const char* meaning(cl_int code) {
  switch (code) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_RESOURCES: return "the device is out of memory or of other resources";
    case CL_OUT_OF_HOST_MEMORY: return "the host is out of memory";
    case CL_INVALID_WORK_GROUP_SIZE: return "the device cannot run this kernel in such groups";
    default: return "see CL/cl.h or clblast.h";
  }
}

}  // namespace

void check(cl_int code, const char* call) {
  if (code != CL_SUCCESS) fail(fmt::format("OpenCL: {} gave {}: {}.", call, code, meaning(code)));
}

}  // namespace ingot::gpu::opencl

ingot::gpu::Plugin* INGOT_PLUGIN_ENTRY(const ingot::gpu::Services& services) {
  using namespace ingot::gpu;
  static Plugin plugin{opencl::list,
                       [](int index) { return opencl::open(opencl::find_devices().at(index)); }};
  ingot::gpu::services = services;
  return &plugin;
}
