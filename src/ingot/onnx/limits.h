#pragma once

// These keep a small file from exhausting memory or time. docs/interfaces/onnx.md lists them.

#include <cstdint>

namespace ingot::onnx {

inline constexpr int kMostAxes = 32;
/// In one tensor whose size the file fixes.
inline constexpr std::int64_t kMostElements = (std::int64_t{1} << 31) - 1;
/// After inlining functions.
inline constexpr std::int64_t kMostNodes = 250'000;
/// Of functions and bodies, one inside another.
inline constexpr int kDeepestNesting = 32;
/// Of a Loop whose count is a constant.
inline constexpr std::int64_t kMostTrips = 1 << 24;

}  // namespace ingot::onnx
