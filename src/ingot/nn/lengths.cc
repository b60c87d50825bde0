#include "ingot/nn/lengths.h"

#include "ingot/base/format.h"
#include "ingot/graph/layers/lengths.h"
#include "ingot/graph/movement.h"
#include "ingot/graph/node.h"

namespace ingot::nn {

void check_sequences(std::string_view function, const Tensor& x) {
  if (x.rank() != 3 || !is_floating(x.dtype())) {
    fail("{}: expected floats of [batch, time, features], got {}.", function,
         to_string(type_of(x)));
  }
}

Tensor checked_lengths(std::string_view function, const Tensor& x, const Tensor& lengths,
                       std::string_view name) {
  return ingot::checked_lengths(function, lengths, x.dim(0), x.dim(1), name);
}

Tensor within_lengths(const Tensor& x, const Tensor& lengths) {
  Shape shape(x.rank(), 1);
  shape[0] = x.dim(0);
  shape[1] = x.dim(1);
  return reshape(live_steps(lengths, x.dim(1), 1), shape);
}

}  // namespace ingot::nn
