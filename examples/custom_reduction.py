"""The variance in one pass, by merging (count, mean, sum of squared deviations) as Chan, Golub and LeVeque do.

Unlike mean(x * x) - mean(x) ** 2, it survives a large mean.
"""

import numpy as np

import ingot as ig

State = tuple[ig.Tensor, ig.Tensor, ig.Tensor]


def merge(a: State, b: State) -> State:
    count = a[0] + b[0]
    share = b[0] / ig.maximum(count, 1)
    gap = b[1] - a[1]
    return count, a[1] + gap * share, a[2] + b[2] + gap * gap * a[0] * share


variance = ig.reduce(lambda x: (1, x, 0), merge, (0, 0, 0), lambda s: s[2] / s[0])

x = np.random.default_rng(0).normal(10_000, 2, (3, 100_000)).astype(np.float32)
merged = np.asarray(variance(x, axis=1))
print("merged:", merged)
print("naive: ", (x * x).mean(1) - x.mean(1) ** 2)
np.testing.assert_allclose(merged, x.astype(np.float64).var(1), rtol=1e-3)
