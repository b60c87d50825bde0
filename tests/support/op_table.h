#pragma once

// One row tests an op in every way: its value against the reference, on every instruction set,
// optimized and not, in float32 and float64; and its first and second derivatives against finite
// differences. A file of rows ends with INGOT_OP_TABLE.

#include "support/testing.h"

namespace ingot::testing {

struct Argument {
  Index shape;
  double low = -2;
  double high = 2;
  /// By default, each float type in turn.
  std::optional<DType> dtype;
};

struct OpCase {
  std::string name;
  std::function<Tensor(const Tensors& x)> apply;
  std::vector<Argument> arguments;
  /// How many derivatives to check.
  int derivatives = 2;
};

class OpTable : public ::testing::TestWithParam<OpCase> {};

inline void PrintTo(const OpCase& row, std::ostream* stream) { *stream << row.name; }

}  // namespace ingot::testing

/// The `apply` of a row, from an expression of x[0], x[1], ...
#define OF_X(...) [](const ::ingot::Tensors& x) -> ::ingot::Tensor { return __VA_ARGS__; }

#define INGOT_OP_TABLE(family, rows)                                   \
  INSTANTIATE_TEST_SUITE_P(family, OpTable, ::testing::ValuesIn(rows), \
                           [](const auto& row) { return row.param.name; })
