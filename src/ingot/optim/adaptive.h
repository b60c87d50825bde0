#pragma once

// Optimizers that divide each element of a gradient by its own recent size. Formulas and defaults
// are PyTorch's. `weight_decay` adds that multiple of the weight to its gradient.

#include "ingot/optim/optimizer.h"

namespace ingot::optim {

struct AdagradOptions {
  double lr = 1e-2;
  /// After n steps, the rate is lr / (1 + n * lr_decay).
  double lr_decay = 0;
  double weight_decay = 0;
  double initial_accumulator_value = 0;
  double eps = 1e-10;
  bool lazy = false;
};

/// Divides by the root of the sum of all squared gradients (Duchi, Hazan and Singer, 2011).
class Adagrad : public Optimizer {
 public:
  explicit Adagrad(AdagradOptions options = {}, const Site& site = Site::here());

 private:
  Tensor apply(ParameterStep& step) const override;
  bool rests_at_zero() const override { return true; }

  AdagradOptions options_;
};

struct AdadeltaOptions {
  double lr = 1;
  double rho = 0.9;
  double eps = 1e-6;
  double weight_decay = 0;
  bool lazy = false;
};

/// Scales by the size of recent steps over that of recent gradients (Zeiler, 2012).
class Adadelta : public Optimizer {
 public:
  explicit Adadelta(AdadeltaOptions options = {}, const Site& site = Site::here());

 private:
  Tensor apply(ParameterStep& step) const override;

  AdadeltaOptions options_;
};

struct RMSPropOptions {
  double lr = 1e-2;
  double alpha = 0.99;
  double eps = 1e-8;
  double weight_decay = 0;
  double momentum = 0;
  /// Divide by the standard deviation, and not by the root mean square.
  bool centered = false;
  bool lazy = false;
};

/// Divides by the root of a moving average of squared gradients.
class RMSProp : public Optimizer {
 public:
  explicit RMSProp(RMSPropOptions options = {}, const Site& site = Site::here());

 private:
  Tensor apply(ParameterStep& step) const override;

  RMSPropOptions options_;
};

}  // namespace ingot::optim
