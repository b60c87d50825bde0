"""Negative binomial regression on overdispersed counts, fitted by SciPy's L-BFGS-B, with standard errors."""

import numpy as np
from scipy import optimize

import ingot as ig

rng = np.random.default_rng(0)
truth = np.array([1.5, 0.6, -0.3, np.log(3)])  # three coefficients, and the logarithm of r
design = np.column_stack([np.ones(4000), rng.normal(size=(4000, 2))])
counts = rng.negative_binomial(3, 3 / (3 + np.exp(design @ truth[:3])))

coefficients = ig.variable(np.zeros(3))
log_r = ig.variable(0.0)
k, r, mean = ig.asarray(counts, ig.float64), ig.exp(log_r), ig.exp(design @ coefficients)
ways = ig.lgamma(k + r) - ig.lgamma(r) - ig.lgamma(k + 1)
cost = -ig.sum(ways + r * ig.log(r / (r + mean)) + k * ig.log(mean / (r + mean)))

f = ig.objective(cost, [coefficients, log_r])
result = optimize.minimize(f, f.x0, jac=True, method="L-BFGS-B")
hessian = np.array([f.hessp(result.x, row) for row in np.eye(f.size)])
errors = np.sqrt(np.diag(np.linalg.inv(hessian)))

for name, estimate, error in zip(["intercept", "x1", "x2", "log r"], result.x, errors, strict=True):
    print(f"{name:>9}: {estimate:6.3f} ± {error:.3f}")
assert result.success
assert np.all(abs(result.x - truth) < 4 * errors) and np.all(errors < 0.1)
