#pragma once

#include <gtest/gtest.h>
#include <ingot/core.h>

#include <cmath>
#include <filesystem>
#include <functional>
#include <random>

#include "support/reference.h"

namespace ingot::testing {

inline constexpr double kInf = HUGE_VAL;
inline constexpr double kNaN = NAN;

/// Equal within `tolerance` times one plus the expected size. NaN matches NaN.
::testing::AssertionResult close(const Array& actual, const Array& expected, double tolerance);
/// The same for a tensor's elements, whatever its shape.
::testing::AssertionResult holds(const Tensor& actual, const std::vector<double>& expected,
                                 double tolerance = 1e-6);
::testing::AssertionResult same_bits(const Tensor& a, const Tensor& b);

::testing::AssertionResult has(const std::string& text, std::string_view part);

/// The message of the `Error` that `action` throws, or a note that it threw none.
std::string error_from(const std::function<void()>& action);
/// The same, but only for an `InputError`.
std::string input_error_from(const std::function<void()>& action);

/// "file:line" of the caller.
std::string this_line(std::source_location location = std::source_location::current());

/// Values from `low` to `high`, exact in float32; whole numbers for an integer dtype.
Tensor noise(std::mt19937& random, const Index& shape, DType dtype = float32, double low = -2,
             double high = 2);
Tensor to_tensor(const Array& array, DType dtype);

/// Options for each instruction set that this machine has.
std::vector<CompileOptions> every_isa(int threads = 0);

/// A test that runs once on each kind of accelerator, and is skipped where the machine has none.
/// Use it through INGOT_DEVICE_SUITE.
class DeviceTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  /// Options for the device of this run.
  CompileOptions on_device(Updates updates = {}) const;
};

/// Why `device` cannot be used, if it cannot.
std::optional<std::string> why_unavailable(const std::string& device);

/// A fresh folder, removed at the end.
struct TemporaryFolder {
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::filesystem::path operator/(std::string_view name) const { return path / name; }

  std::filesystem::path path;
};

/// The bytes of an IDX file of uint8.
std::string idx_file(const Index& shape, std::string_view data);

}  // namespace ingot::testing

/// Declares a suite for TEST_P. Its tests are named gpu/SUITE.TEST/cuda and gpu/SUITE.TEST/opencl.
#define INGOT_DEVICE_SUITE(suite)                                           \
  using suite = ::ingot::testing::DeviceTest;                               \
  INSTANTIATE_TEST_SUITE_P(gpu, suite, ::testing::Values("cuda", "opencl"), \
                           [](const auto& run) { return run.param; })

#define EXPECT_ERROR(statement, part) \
  EXPECT_TRUE(::ingot::testing::has(::ingot::testing::error_from([&] { statement; }), part))
#define EXPECT_INPUT_ERROR(statement, part) \
  EXPECT_TRUE(::ingot::testing::has(::ingot::testing::input_error_from([&] { statement; }), part))
