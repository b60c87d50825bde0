#pragma once

#include <functional>

#include "ingot/graph/tensor.h"

namespace ingot {

/// The results of one of two branches, by a scalar `condition`. Unlike `where`, only that branch
/// runs, in the gradient too. Each is called once now, to build its graph, and may use any tensor
/// around it; what was built before the `cond` is computed in any case.
Tensors cond(const Operand& condition, const std::function<Tensors()>& if_true,
             const std::function<Tensors()>& if_false);
Tensor cond(const Operand& condition, const std::function<Tensor()>& if_true,
            const std::function<Tensor()>& if_false);

}  // namespace ingot
