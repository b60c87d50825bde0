"""What a selection discards adds exactly zero to a gradient. Any other 0 * inf is the true value, or not finite."""

import numpy as np
import pytest

import ingot as ig

NAN, INF = np.nan, np.inf


def slope(function, values, dtype=np.float64):
    x = ig.variable(np.array(values, dtype))
    return np.array(ig.grad(ig.sum(function(x)), [x])[0])


def running(step, xs):
    return ig.scan(lambda total, x: (step(total, x), None), ig.zeros((), ig.float64), xs)[0]


def squared_by_eigh(a):
    values, vectors = ig.linalg.eigh(a)
    return ((vectors * values**2) @ vectors.T)[0, 1]


@pytest.mark.parametrize(
    ("function", "at", "true"),
    [
        (lambda x: ig.sqrt(x) ** 2, [0], [1]),
        (lambda x: ig.sqrt(x) * ig.sqrt(x), [0], [1]),
        (lambda x: ig.cos(ig.sqrt(x)), [0], [-0.5]),
        (lambda x: ig.exp(ig.log(x)), [0], [1]),
        (lambda x: ig.log(ig.cosh(x)), [800], [1]),
        (lambda x: 1 / (1 / x), [0], [1]),
        (lambda x: ig.hypot(ig.sqrt(x), ig.sqrt(x)) ** 2, [0], [2]),
        (lambda x: ig.std(ig.sqrt(x) * np.array([1, -1])) ** 2, [0], [1]),
        (lambda x: ig.acos(x) ** 2, [1], [-2]),
        (lambda x: ig.logsumexp(ig.log(x)), [0, 2], [0.5, 0.5]),
        (lambda x: ig.softmax(ig.log(x))[0], [0, 2], [0.5, 0]),
        (lambda x: ig.prod(ig.sqrt(x)) ** 2, [0, 3], [3, 0]),
        (lambda x: ig.sum(ig.sqrt(x)[:, None] @ ig.sqrt(x)[None]), [0], [1]),
        (lambda x: ig.where(x < 1, ig.sqrt(x) ** 2, 0), [0, 2], [1, 0]),
        (lambda x: ig.maximum(ig.sqrt(x) ** 2, -1), [0], [1]),
        (lambda x: running(lambda t, r: t + ig.where(r < 1, r * r, 0), ig.sqrt(x)), [0], [1]),
        (lambda x: ig.cond(x[0] < 1, lambda: ig.sqrt(x) ** 2, lambda: x), [0], [1]),
        (squared_by_eigh, np.zeros((2, 2)), np.zeros((2, 2))),
        (squared_by_eigh, np.eye(2), [[0, 1], [1, 0]]),
    ],
)
def test_zero_times_infinity_is_never_a_plausible_wrong_value(function, at, true):
    got = slope(function, at)
    assert np.all(~np.isfinite(got) | np.isclose(got, true)), got


def in_branch(x):
    roots = ig.sqrt(x)
    return ig.cond(x[1] > 0, lambda: ig.where(x > 0, roots, 0), lambda: roots)


def not_taken(x):
    roots = ig.sqrt(x)
    return ig.cond(x[1] > 0, lambda: ig.sqrt(x[1]), lambda: ig.sum(roots))


def captured(x):
    roots = ig.sqrt(x)
    return running(lambda total, r: total + r * ig.sum(ig.where(x > 0, roots, 0)), np.ones(1))


twice = ig.custom_gradient(lambda x: 2 * x, lambda x, y, g: 2 * g)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ig.where(x > 0, ig.sqrt(x), 0),
        lambda x: ig.where(x <= 0, 7, ig.exp(ig.log(x) / 2)),
        lambda x: ig.where(x > 0, ig.sqrt(x), 0) / 2 + ig.where(x > 1, ig.sqrt(x), 0) / 2,
        lambda x: ig.relu(ig.sqrt(x) - 1),
        lambda x: ig.maximum(ig.sqrt(x), 1),
        lambda x: -ig.minimum(-ig.sqrt(x), -1),
        lambda x: ig.clip(ig.sqrt(x), 1, 3),
        lambda x: ig.max(ig.sqrt(x)),
        lambda x: ig.sqrt(x)[1],
        lambda x: ig.sqrt(x)[[1]],
        lambda x: ig.sqrt(x)[x > 0],
        lambda x: ig.sqrt(x).at[0].set(0),
        lambda x: ig.sqrt(x).at[[0]].set(0),
        lambda x: ig.top_k(ig.sqrt(x), 1)[0],
        lambda x: ig.concat([ig.sqrt(x), x])[1],
        lambda x: ig.stack([x, ig.sqrt(x)]).T[1, 1],
        lambda x: ig.cumulative_sum(ig.flip(ig.sqrt(x)))[0],
        lambda x: ig.where(x > 0, ig.sum(ig.sqrt(x)[:, None] * np.full(4, 0.25), 1), 0),
        lambda x: ig.relu(ig.sqrt(x)[:, None] @ np.full((1, 4), 0.25) - 0.1),
        lambda x: ig.nn.max_pool(ig.sqrt(x)[None, :, None], 2),
        lambda x: ig.where(x > 0, twice(ig.sqrt(x)), 0) / 2,
        lambda x: running(lambda total, r: total + ig.where(r > 0, r, 0), ig.sqrt(x)),
        lambda x: ig.scan(lambda c, r: (c, ig.sqrt(r)), 0.0, x)[1][1],
        lambda x: running(lambda total, r: ig.where(r > 0, ig.sqrt(r), ig.sqrt(r) + total), x),
        in_branch,
        not_taken,
        captured,
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_infinite_slope_that_is_discarded_adds_zero(function, dtype):
    np.testing.assert_allclose(slope(function, [0, 4], dtype), [0, 0.25], rtol=1e-6)


def test_discarded_elements_add_zero_to_higher_derivatives():
    x = ig.variable(np.array([0.0, 4.0]))
    np.testing.assert_allclose(ig.hessian(ig.sum(ig.where(x > 0, ig.sqrt(x), 0)), x), [[0, 0], [0, -1 / 32]])
    np.testing.assert_array_equal(ig.jacobian(ig.sqrt(x), x), [[INF, 0], [0, 0.25]])


def test_an_unused_eigenvector_may_share_its_eigenvalue():
    top = slope(lambda a: ig.linalg.eigh(a)[1][:, 2] ** 2 * np.array([0, 0, 1]), np.diag([1.0, 1, 3]))
    np.testing.assert_array_equal(top, np.zeros((3, 3)))


def mlp(net, x):
    return ig.nn.linear(net / "b", ig.relu(ig.nn.linear(net / "a", x, 5)), 3)


def normalized(net, x):
    hidden = ig.gelu(ig.nn.layer_norm(net / "n", ig.nn.linear(net / "a", x, 6)))
    return ig.log_softmax(ig.nn.linear(net / "b", ig.concat([hidden[..., :3] * hidden[..., 3:], x], -1), 3))


def convolved(net, x):
    return ig.nn.conv1d(net / "b", ig.tanh(ig.nn.conv1d(net / "a", x, 4, 1)), 3, 1)


LENGTHS = np.array([4, 2, 3])
LIVE = np.arange(4) < LENGTHS[:, None]
CLASSES = np.where(LIVE, 1, -1)


def attended(net, x):
    return ig.nn.transformer_block(net / "t", ig.nn.linear(net / "a", x, 4), heads=2, lengths=LENGTHS)


def recurrent(net, x):
    return ig.nn.gru(net / "g", ig.nn.linear(net / "a", x, 4), 3, lengths=LENGTHS).outputs


MASKED_LOSSES = {
    "where": lambda y: ig.sum(ig.where(LIVE[..., None], y * y, 0)),
    "where after a sum": lambda y: ig.sum(ig.where(LIVE, ig.sum(y * y, -1), 0)),
    "boolean index": lambda y: ig.sum(ig.relu(y[LIVE])),
    "ignore": lambda y: ig.nn.cross_entropy(y, CLASSES, ignore=-1),
    "mean over time": lambda y: ig.sum(ig.nn.mean_over_time(y, LENGTHS) ** 2),
    "max over time": lambda y: ig.sum(ig.nn.max_over_time(y, LENGTHS) ** 2),
    "ctc": lambda y: ig.sum(ig.nn.ctc_loss(y, np.ones((3, 1), int), LENGTHS, np.ones(3, int))),
}


@pytest.mark.parametrize("loss", MASKED_LOSSES)
@pytest.mark.parametrize("model", [mlp, normalized, convolved, attended, recurrent])
def test_padding_may_hold_nan(model, loss):
    weights, x = ig.nn.Weights(), ig.input("x", ("batch", 4, 2))
    cost = MASKED_LOSSES[loss](model(weights.training(), ig.reshape(x, (3, 4, 2))))
    f = ig.compile([x], ig.grad(cost, [x, *(weights[name] for name in weights)]))
    clean = np.random.default_rng(0).normal(size=(3, 4, 2))
    for got, want in zip(f(np.where(LIVE[..., None], clean, NAN)), f(clean), strict=True):
        assert np.isfinite(np.asarray(want)).all()
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("bad", "select"),
    [
        (NAN, lambda y: ig.where(ig.isnan(y), 0, y)),
        (NAN, ig.nan_to_num),
        (INF, lambda y: ig.where(ig.isfinite(y), y, 0)),
        (NAN, lambda y: y[1:]),
    ],
)
@pytest.mark.parametrize("leaf", ["constant", "input", "variable"])
def test_a_discarded_row_adds_zero_through_a_product(bad, select, leaf):
    rows = np.array([[bad, 1], [2, 3]])
    given = ig.input("x", (2, 2), ig.float64)
    x = {"constant": ig.asarray(rows), "input": given, "variable": ig.variable(rows)}[leaf]
    w = ig.variable(np.ones((2, 3)))
    of_x, of_w = ig.compile([given], ig.grad(ig.sum(select(x @ w)), [x, w]))(rows)
    np.testing.assert_array_equal(of_x, [[0, 0], [3, 3]])
    np.testing.assert_array_equal(of_w, [[2] * 3, [3] * 3])


@pytest.mark.parametrize("select", [ig.relu, lambda y: ig.maximum(y, 0)])
def test_relu_discards_an_infinite_row_through_a_product(select):
    for x in (np.array([[-INF, 1], [2, 3]]), ig.log(ig.variable(np.exp([[-INF, 1], [2, 3]])))):
        np.testing.assert_allclose(slope(lambda w, x=x: select(x @ w), np.ones((2, 3))), [[2] * 3, [3] * 3])


def test_relu_after_a_written_out_normalization_costs_no_masks():
    x, w = ig.input("x", ("batch", 4)), ig.variable(np.ones((4, 4), np.float32))
    scaled = x / ig.sqrt(ig.mean(x * x, -1, keepdims=True) + 1e-5)
    assert ig.compile([x], ig.grad(ig.sum(ig.relu(scaled @ w)), [w])).plan().count("where") == 1


def test_a_discarded_column_adds_zero_through_a_product():
    w = ig.variable(np.array([[NAN, 2], [1, 3]]))
    np.testing.assert_array_equal(slope(lambda x: ig.where([False, True], x @ w, 0), np.ones((2, 2))), [[2, 3]] * 2)


def test_nan_that_is_not_discarded_reaches_the_gradient():
    x = np.array([[NAN, 1], [2, 3]])
    assert np.isnan(slope(lambda w: ig.where([True, False], x @ w, 0), [1, 1])[0])
    assert np.isnan(slope(lambda w: (x @ w) * [0, 1], [1, 1])[0])
