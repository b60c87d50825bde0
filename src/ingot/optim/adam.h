#pragma once

#include "ingot/optim/optimizer.h"

namespace ingot::optim {

struct AdamOptions {
  double lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  /// Adds this multiple of the weight to its gradient.
  double weight_decay = 0;
};

/// Adam (Kingma and Ba, 2015), as in PyTorch.
class Adam : public Optimizer {
 public:
  explicit Adam(AdamOptions options = {}, const Site& site = Site::here());

 private:
  Tensor apply(const Step& step) const override;

  AdamOptions options_;
};

}  // namespace ingot::optim
