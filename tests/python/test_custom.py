import numpy as np
import pytest
from numpy.testing import assert_allclose

import ingot as ig

X = np.random.default_rng(0).normal(size=(3, 70)).astype(np.float32)


def test_elementwise_broadcasts_keeps_numbers_weak_and_differentiates():
    @ig.elementwise
    def gap(a, b):
        return ig.maximum(a - b, 0) ** 2, a < b

    x = ig.asarray(X)
    y, below = gap(x, 0.5)
    assert y.dtype == ig.float32
    assert_allclose(below, X < 0.5)
    assert_allclose(ig.grad(ig.sum(y), [x])[0], 2 * np.maximum(X - 0.5, 0), rtol=1e-6)


@pytest.mark.parametrize("axis", [None, 0, 1, (0, 1)])
def test_reductions_match_numpy(axis):
    spread = ig.reduce(
        lambda x: (x, x),
        lambda a, b: (ig.minimum(a[0], b[0]), ig.maximum(a[1], b[1])),
        (np.inf, -np.inf),
        lambda s: {"low": s[0], "range": s[1] - s[0]},
    )
    assert_allclose(spread(X, axis=axis, keepdims=True)["range"], np.ptp(X, axis, keepdims=True))
    total = ig.reduce(lambda x, w: x * w, ig.logaddexp, -np.inf)
    assert_allclose(total(X, 2, axis=axis), np.log(np.exp(2 * X).sum(axis)), rtol=1e-5, atol=1e-6)


def test_cond_runs_one_branch():
    i = ig.input("i", (), ig.int64)
    table = ig.asarray([1.0, 2.0])
    f = ig.compile([i], [ig.cond(i < 2, lambda t: ig.take(t, i), lambda t: ig.sum(t), table)])
    assert [float(f(n)[0]) for n in (1, 9)] == [2, 3]
    with pytest.raises(ig.Error, match="one branch returns"):
        ig.cond(True, lambda: table, lambda: (table,))


def test_custom_gradient():
    clipped = ig.custom_gradient(lambda a, b: a * b, lambda x, y, g: (ig.minimum(g * x[1], 1), None))
    a, b = ig.asarray([1.0, 2.0]), ig.asarray([0.5, 7.0])
    assert_allclose(ig.grad(ig.sum(clipped(a, b)), [a, b]), [[0.5, 1], [0, 0]])


@pytest.mark.parametrize(
    "slope", [lambda x, g: ig.clip(g, -1, 1), lambda x, g: g / ig.max(g), lambda x, g: g + x, lambda x, g: 2 * x]
)
def test_jvp_refuses_a_rule_that_is_not_linear(slope):
    f = ig.custom_gradient(lambda x: x, lambda x, y, g: slope(x, g))
    x, other = ig.asarray([1.0, 2.0]), ig.asarray([3.0, 4.0])
    for y in (f(x), ig.scan(lambda carry, _: (f(carry), None), x, None, length=2)[0]):
        with pytest.raises(ig.Error, match="not linear"):
            ig.jvp([y], [x], [other])
    assert_allclose(ig.jvp([f(other) * x], [x], [other])[0], [9, 16])


def test_a_selection_keeps_the_term_that_a_rule_adds():
    x = ig.variable(np.array([-1.0, 4.0]))
    penalized = ig.custom_gradient(lambda x: x, lambda x, y, g: g + x)
    assert_allclose(ig.grad(ig.sum(ig.relu(penalized(x))), [x])[0], [-1, 5])
    clipped = ig.custom_gradient(lambda x: x, lambda x, y, g: ig.clip(g, -0.5, 0.5))
    assert_allclose(ig.grad(ig.sum(ig.where(x > 0, clipped(ig.sqrt(x)), 0)), [x])[0], [0, 0.125])


def test_jvp_transposes_a_linear_rule():
    f = ig.custom_gradient(ig.round, lambda x, y, g: ig.where(x > 1, -g, 0) + ig.mean(g) / x)
    x = ig.asarray([1.0, 2.0])
    assert_allclose(ig.jvp([f(x)], [x], [np.array([2.0, 8.0])])[0], [3, -5])


def test_derivatives_match_the_formulas():
    v, t = np.array([0.1, -0.7, 1.2]), np.array([1.0, 2.0, 3.0])
    x, p = ig.asarray(v), np.exp(v) / np.exp(v).sum()
    expected = np.diag(p) - np.outer(p, p)
    cost = ig.log(ig.sum(ig.exp(x)))
    assert_allclose(ig.jacobian(ig.softmax(x), x), expected)
    assert_allclose(ig.hessian(cost, x), expected)
    assert_allclose(ig.jvp([ig.softmax(x)], [x], [t])[0], expected @ t)
    assert_allclose(ig.hvp(cost, [x], [t])[0], expected @ t)


def test_keywords_pass_through_and_a_list_is_explained():
    x = ig.asarray([1.0, 2.0])
    assert_allclose(ig.elementwise(lambda a, scale=1: a * scale)(x, scale=3), [3, 6])
    with pytest.raises(ig.Error, match="got a list"):
        ig.hessian(ig.sum(x * x), [x])
