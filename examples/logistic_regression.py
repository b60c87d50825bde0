"""Logistic regression, with the likelihood spelled as in a textbook.

Taken literally, log(1 - p) is -inf once p rounds to 1; the compiler puts the stable forms in its place.
"""

import numpy as np

import ingot as ig

rng = np.random.default_rng(0)
truth = np.array([8.0, -6.0, 1.0])
points = rng.normal(size=(5000, 3)).astype(np.float32)
labels = (points @ truth + 2 > rng.logistic(size=5000)).astype(np.float32)

x = ig.input("x", ("batch", 3))
y = ig.input("y", ("batch",))
w = ig.variable(ig.zeros(3), "w")
b = ig.variable(ig.zeros(()), "b")
p = 1 / (1 + ig.exp(-(x @ w + b)))
cost = -ig.mean(y * ig.log(p) + (1 - y) * ig.log(1 - p))

dw, db = ig.grad(cost, [w, b])
step = ig.compile([x, y], [cost], updates={w: w - 10 * dw, b: b - 10 * db})
for _ in range(1000):
    (value,) = step(points, labels)

print(f"w: {w}, b: {b:.3f}, cost: {value:.4f}")
np.testing.assert_allclose([*w.tolist(), b.item()], [*truth, 2], atol=1)
