#include "support/testing.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/cpu/runtime/isa.h"

namespace ingot::testing {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

AssertionResult close(const Array& actual, const Array& expected, double tolerance) {
  if (actual.shape != expected.shape) {
    return AssertionFailure() << fmt::format("the shape is [{}], not [{}]", join(actual.shape),
                                             join(expected.shape));
  }
  for (std::size_t i = 0; i < actual.values.size(); ++i) {
    const double a = actual.values[i];
    const double e = expected.values[i];
    if (a == e || (std::isnan(a) && std::isnan(e))) continue;
    if (std::isfinite(e) && std::abs(a - e) <= tolerance * (1 + std::abs(e))) continue;
    return AssertionFailure() << fmt::format("element {} of [{}] is {}, not {}", i,
                                             join(actual.shape), a, e);
  }
  return AssertionSuccess();
}

AssertionResult holds(const Tensor& actual, const std::vector<double>& expected, double tolerance) {
  Array flat(actual);
  flat.shape = {std::ssize(flat.values)};
  Array wanted({std::ssize(expected)});
  wanted.values = expected;
  return close(flat, wanted, tolerance);
}

AssertionResult same_bits(const Tensor& a, const Tensor& b) {
  if (a.shape() == b.shape() && std::ranges::equal(eval(a).bytes(), eval(b).bytes()))
    return AssertionSuccess();
  return AssertionFailure() << "the bits differ; " << close(Array(a), Array(b), 0).message();
}

AssertionResult has(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return AssertionSuccess();
  return AssertionFailure() << fmt::format("\"{}\" is not in:\n{}", part, text);
}

template <class Expected>
static std::string message_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const Expected& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

std::string error_from(const std::function<void()>& action) { return message_from<Error>(action); }

std::string input_error_from(const std::function<void()>& action) {
  return message_from<InputError>(action);
}

std::string this_line(std::source_location location) {
  return fmt::format("{}:{}", location.file_name(), location.line());
}

Tensor to_tensor(const Array& array, DType dtype) {
  const Memory memory = allocate(std::ssize(array.values) * size_of(dtype));
  for (std::size_t i = 0; i < array.values.size(); ++i) {
    Scalar(array.values[i]).astype(dtype).store(memory.get() + i * size_of(dtype));
  }
  return from_memory(memory, {array.shape.begin(), array.shape.end()}, dtype);
}

Tensor noise(std::mt19937& random, const Index& shape, DType dtype, double low, double high) {
  Array array(shape);
  for (double& value : array.values) {
    value = static_cast<float>(low + (high - low) * static_cast<double>(random()) * 0x1p-32);
    if (!is_floating(dtype)) value = std::round(value);
  }
  return to_tensor(array, dtype);
}

std::vector<CompileOptions> every_isa(int threads) {
  std::vector<CompileOptions> all;
  for (const std::string& isa : cpu::instruction_sets())
    all.push_back({.threads = threads, .isa = isa});
  return all;
}

std::optional<std::string> why_unavailable(const std::string& device) {
  try {
    compile({}, {}, {.device = device});
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

void DeviceTest::SetUp() {
  if (const auto reason = why_unavailable(GetParam())) GTEST_SKIP() << *reason;
}

CompileOptions DeviceTest::on_device(Updates updates) const {
  return {.updates = std::move(updates), .device = GetParam()};
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "ingot-test-XXXXXX";
  path = mkdtemp(pattern.data());
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

std::string idx_file(const Index& shape, std::string_view data) {
  std::string bytes = {0, 0, 8, static_cast<char>(shape.size())};
  for (const std::int64_t size : shape) {
    for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(size >> shift);
  }
  return bytes.append(data);
}

}  // namespace ingot::testing
