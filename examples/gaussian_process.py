"""A Gaussian process learns its length scale, amplitude and noise from noisy samples of a sine.

SciPy maximizes the marginal likelihood, with gradients through the Cholesky factor. The process then
predicts between the samples.
"""

import numpy as np
from scipy.optimize import minimize

import ingot as ig

POINTS, NOISE = 200, 0.1

random = np.random.default_rng(0)
x = random.uniform(-4, 4, POINTS)
y = np.sin(2 * x) + NOISE * random.normal(size=POINTS)

logs = [ig.variable(np.zeros(())) for _ in range(3)]
length, amplitude, noise = map(ig.exp, logs)


def kernel(a: np.ndarray, b: np.ndarray) -> ig.Tensor:
    """The covariance between each point of `a` and each point of `b`."""
    return amplitude**2 * ig.exp(-0.5 * (ig.asarray(a[:, None] - b) / length) ** 2)


factor = ig.linalg.cholesky(kernel(x, x) + noise**2 * np.eye(POINTS))
white = ig.linalg.solve_triangular(factor, y)
loss = 0.5 * ig.sum(white**2) + ig.sum(ig.log(ig.linalg.diagonal(factor)))

objective = ig.objective(loss, logs)
result = minimize(objective, objective.x0, jac=True, method="L-BFGS-B", bounds=[(-5, 5)] * 3)
objective.assign(result.x)

# These are formulas, so they are read at the fitted values.
grid = np.linspace(-3.5, 3.5, 50)
across = ig.linalg.solve_triangular(factor, kernel(x, grid))
mean = np.asarray(white @ across)
deviation = np.asarray(ig.sqrt(amplitude**2 - ig.sum(across**2, axis=0)))

error = np.abs(mean - np.sin(2 * grid))
print(f"noise: {float(noise):.3f}, largest error of the posterior mean: {error.max():.3f}")
assert abs(float(noise) - NOISE) < 0.02
assert np.all(error < 4 * deviation) and deviation.max() < NOISE
