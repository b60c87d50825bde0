// The variance in one pass, by merging (count, mean, sum of squared deviations) as Chan, Golub and
// LeVeque do. Unlike mean(x * x) - mean(x)^2, it survives a large mean.

#include <ingot/core.h>

#include <cmath>
#include <iostream>

namespace ig = ingot;

ig::Tensors merge(const ig::Tensors& s) {
  const ig::Tensor count = s[0] + s[3];
  const ig::Tensor share = s[3] / ig::maximum(count, 1);
  const ig::Tensor gap = s[4] - s[1];
  return {count, s[1] + gap * share, s[2] + s[5] + gap * gap * s[0] * share};
}

int main() {
  const ig::Reducer variance = ig::reduce(
      [](const ig::Tensor& x) { return ig::Tensors{ig::ones_like(x), x, ig::zeros_like(x)}; },
      merge, {0, 0, 0}, [](const ig::Tensors& s) { return s[2] / s[0]; });

  const ig::Tensor x = ig::eval(ig::random::normal({100'000}, /*mean=*/10'000, /*stddev=*/2));
  const auto merged = variance(x).item<double>();
  std::cout << "merged: " << merged << "\nnaive:  " << ig::mean(x * x) - ig::square(ig::mean(x))
            << '\n';
  return std::abs(merged - 4) < 0.1 ? 0 : 1;
}
