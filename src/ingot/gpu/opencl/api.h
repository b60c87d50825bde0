#pragma once

// OpenCL 1.2, with errors as exceptions.

#include <CL/cl.h>

#include "ingot/gpu/runtime/plugin.h"

namespace ingot::gpu::opencl {

void check(cl_int code, const char* call);

#define INGOT_CL(function, ...) ::ingot::gpu::opencl::check(function(__VA_ARGS__), #function)

/// The result of a function whose last parameter receives its error code.
#define INGOT_CL_MAKE(function, ...)                \
  [&] {                                             \
    cl_int code = CL_SUCCESS;                       \
    const auto made = function(__VA_ARGS__, &code); \
    ::ingot::gpu::opencl::check(code, #function);   \
    return made;                                    \
  }()

inline cl_mem buffer_of(Address address) { return static_cast<cl_mem>(address.buffer); }

/// The text from one of the clGet...Info functions.
template <class Query, class... Subject>
std::string text_of(Query query, Subject... subject) {
  std::size_t size = 0;
  check(query(subject..., 0, nullptr, &size), "a query");
  std::string text(size, '\0');
  check(query(subject..., size, text.data(), nullptr), "a query");
  return text.substr(0, text.find('\0'));
}

template <class Value, class Query, class... Subject>
Value value_of(Query query, Subject... subject) {
  Value value{};
  check(query(subject..., sizeof value, &value, nullptr), "a query");
  return value;
}

std::unique_ptr<Driver> open(cl_device_id device);

}  // namespace ingot::gpu::opencl
