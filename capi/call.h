#pragma once

// What each function of the C API does: check its arguments, and turn exceptions into statuses.

#include <algorithm>
#include <cfenv>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "ingot/base/format.h"
#include "ingot/c.h"

namespace ingot::capi {

/// An error that carries the status to return.
struct Refusal : std::runtime_error {
  Refusal(ingot_status status, const std::string& message)
      : std::runtime_error(message), status(status) {}
  ingot_status status;
};

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(INGOT_BAD_CALL, fmt::format(format, std::forward<Args>(args)...));
}

/// Pascal's run-time libraries trap on overflow and NaN, which arithmetic here relies on. Unlike
/// the kernels' `FloatMode`, this covers x87 and so the C library, and any thread that is started.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&hosts_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&hosts_); }

 private:
  std::fenv_t hosts_{};
};

/// The status for the exception that is being handled, whose message becomes the last error.
ingot_status record_failure(const char* function) noexcept;

/// Runs the body of a function of the API, in the default floating-point mode, and never throws.
template <class Body>
ingot_status guarded(const char* function, const Body& body) noexcept {
  const DefaultFloatEnvironment environment;
  try {
    body();
    return INGOT_OK;
  } catch (...) {
    return record_failure(function);
  }
}

template <class T>
T* required(T* pointer, std::string_view name) {
  if (pointer == nullptr) refuse("`{}` is null.", name);
  return pointer;
}

/// As `guarded`, for a function that makes a handle, which `make` returns as a `unique_ptr`.
template <class Handle, class Make>
ingot_status making(const char* function, Handle** result, const Make& make) noexcept {
  return guarded(function, [&] {
    if (result == nullptr) refuse("the pointer for its result is null.");
    *result = nullptr;
    *result = make().release();
  });
}

template <class Number>
Number within(Number value, double low, double high, std::string_view name) {
  if (const auto real = static_cast<double>(value); real >= low && real <= high) return value;
  refuse("`{}` should be from {} to {}, but is {}.", name, low, high, value);
}

/// An option that is not negative, and for which zero means the default.
template <class Number>
std::optional<Number> unless_zero(Number value, double most, std::string_view name) {
  if (within(value, 0, most, name) == 0) return std::nullopt;
  return value;
}

inline std::string text_or(const char* text, const std::string& otherwise = {}) {
  return text == nullptr || *text == '\0' ? otherwise : text;
}

/// Splits a list at its commas, as the shell's flags do. Null gives an empty list.
std::vector<std::string> list_from(const char* text);

/// Copies options compiled against any version of c.h. Fields that the caller lacks become zero,
/// and unknown ones must be zero. Every field takes eight bytes, so no new one lands in old
/// padding.
template <class Options>
Options complete(const Options* given) {
  Options options{};
  if (given == nullptr) return options;
  const auto* const bytes = reinterpret_cast<const char*>(given);
  std::int64_t size = 0;
  std::memcpy(&size, bytes, sizeof size);
  if (size < 8 || size > 4096 || size % 8 != 0)
    refuse("the options' `size` should be their sizeof, but is {}.", size);
  const std::int64_t known = std::min<std::int64_t>(size, sizeof options);
  if (std::count(bytes + known, bytes + size, 0) != size - known)
    refuse("an option is set that version {} of the C API lacks.", INGOT_C_VERSION);
  std::memcpy(&options, bytes, known);
  return options;
}

}  // namespace ingot::capi
