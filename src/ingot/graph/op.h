#pragma once

#include <cstdint>
#include <string_view>

namespace ingot {

/// The primitives. Each group's rules stand in the file of that name under graph/primitives/.
enum class Op : std::uint8_t {
  // leaves
  input,
  variable,
  data,
  parameter,
  constant,
  size,
  // elementwise
  copy,
  stop_gradient,
  cast,
  negative,
  abs,
  sign,
  relu,
  floor,
  ceil,
  round,
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  tanh,
  sigmoid,
  erf,
  erfc,
  sin,
  cos,
  add,
  subtract,
  multiply,
  divide,
  chain,
  pow,
  logaddexp,
  maximum,
  minimum,
  equal,
  not_equal,
  less,
  less_equal,
  where,
  // movement
  reshape,
  transpose,
  broadcast,
  slice,
  unslice,
  concat,
  // reductions
  reduce,
  argmax,
  softmax,
  log_softmax,
  logsumexp,
  // matmul
  matmul,
  // indexing
  iota,
  gather,
  scatter_add,
  // random
  random,
  // control
  scan,
};

std::string_view to_string(Op op);

}  // namespace ingot
