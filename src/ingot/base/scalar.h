#pragma once

#include <concepts>
#include <cstdint>
#include <string>

#include "ingot/base/dtype.h"

namespace ingot {

/// One number, held exactly, with its dtype.
class Scalar {
 public:
  Scalar() = default;
  Scalar(bool value) : dtype_(bool_), integer_(value ? 1 : 0) {}
  template <std::integral T>
  Scalar(T value) : integer_(static_cast<std::int64_t>(value)) {}
  template <std::floating_point T>
  Scalar(T value) : dtype_(float64), real_(static_cast<double>(value)) {}

  /// Reads one element from memory.
  static Scalar load(DType dtype, const void* source);
  /// Writes the value as one element of its dtype.
  void store(void* target) const;

  DType dtype() const { return dtype_; }
  Scalar astype(DType dtype) const;
  double real() const { return is_floating(dtype_) ? real_ : static_cast<double>(integer_); }
  std::int64_t integer() const { return astype(int64).integer_; }

  /// The same dtype and bits: NaN equals NaN, and 0.0 differs from -0.0.
  friend bool operator==(const Scalar& a, const Scalar& b);

 private:
  DType dtype_ = int64;
  std::int64_t integer_ = 0;
  double real_ = 0;
};

/// The shortest text that reads back as the same value.
std::string to_string(const Scalar& value);

}  // namespace ingot
