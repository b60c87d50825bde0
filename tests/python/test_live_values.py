"""A variable, a draw or a named size is never frozen in silence while a graph is built."""

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.special
import scipy.stats

import ingot as ig

DATA = np.arange(24.0).reshape(12, 2)

SLICES = [
    lambda x, i: x[i * 3 : (i + 1) * 3],
    lambda x, i: x[i : i + 4, 1],
    lambda x, i: x[:, i % 2 : i % 2 + 1],
    lambda x, i: x[i * np.int64(2) : i * np.int64(2) + 5 : 2],
    lambda x, i: x[i + 5 : i : -2],
    lambda x, i: x[-i - 3 : -i - 1],
    lambda x, i: x[i:i],
    lambda x, i: x[i : i + 2, [1, 0]],
]


@pytest.mark.parametrize("cut", SLICES)
def test_a_slice_follows_a_variable_or_an_input(cut):
    counter, given = ig.variable(np.int64(0)), ig.input("i", (), ig.int32)
    data = ig.asarray(DATA)
    f = ig.compile([given], [cut(data, counter), cut(data, given)], updates={counter: counter + 1})
    for i in range(4):
        for part in f(i):
            np.testing.assert_array_equal(part, cut(DATA, i))


def test_a_dynamic_slice_can_be_written_and_differentiated():
    x, i = ig.variable(DATA), ig.input("i", (), ig.int64)
    f = ig.compile([i], [x.at[i : i + 2, 0].set(-1), *ig.grad(ig.sum(x[i : i + 2] ** 2), [x])])
    written, slope = DATA.copy(), np.zeros_like(DATA)
    written[5:7, 0], slope[5:7] = -1, 2 * DATA[5:7]
    for got, want in zip(f(5), (written, slope), strict=True):
        np.testing.assert_array_equal(got, want)


def test_a_slice_follows_a_draw_and_a_loop():
    data, start = ig.arange(100), ig.random.integers((), 0, 90)
    f = ig.compile([], [start, data[start : start + 2]])
    assert all(part.tolist() == [k.item(), k.item() + 1] for k, part in (f() for _ in range(5)))
    assert ig.scan(lambda c, i: (c, ig.sum(data[i : i + 2])), 0, ig.arange(3))[1].tolist() == [1, 3, 5]


@pytest.mark.parametrize("start", [10, -2, -13])
def test_a_dynamic_slice_that_numpy_would_shorten_is_an_error(start):
    i = ig.input("i", (), ig.int64)
    with pytest.raises(ig.Error, match="must lie within its axis"):
        ig.compile([i], [ig.asarray(DATA)[i : i + 3]])(start)


@pytest.mark.parametrize(
    ("use", "first"),
    [
        (lambda w: w[w > 0], [2]),
        (lambda w: w.at[w > 0].set([5]), [5, 0]),
        (lambda w: ig.nonzero(w)[0], [0]),
        (lambda w: ig.unique_counts(w)[1], [1, 1]),
        (lambda w: ig.repeat(ig.arange(2), w), [0, 0]),
        (lambda w: ig.arange(5)[: w[0]], [0, 1]),
    ],
)
def test_a_size_taken_from_a_variable_is_an_error_once_that_changes(use, first):
    w = ig.variable(np.array([2, 0]))
    y = use(w)
    f = ig.compile([], [y])
    assert y.tolist() == f()[0].tolist() == first
    w.assign([1, 1])
    for read in (f, y.tolist):
        with pytest.raises(ig.Error, match="has changed since"):
            read()


@pytest.mark.parametrize(
    "use",
    [
        lambda v: ig.leaky_relu(ig.ones(2), v),
        lambda v: ig.full((2,), v),
        lambda v: ig.roll(ig.arange(4), v),
        lambda v: ig.sum(ig.ones((2, 2)), v),
        lambda v: ig.zeros(v[None]),
        lambda v: ig.pad(ig.ones(2), v),
        lambda v: ig.arange(v),
        lambda v: ig.arange(0.0, 3, v),
        lambda v: ig.repeat(ig.ones(2), v),
        lambda v: ig.random.permutation(v),
        lambda v: ig.optim.SGD(lr=v),
        lambda v: ig.nn.dropout(ig.nn.Weights().training(), ig.ones(2), v / 2),
        lambda v: ig.arange(4)[::v],
        lambda v: np.arange(4)[v : v + 1],
        lambda v: range(v),
    ],
)
@pytest.mark.parametrize("source", [lambda: ig.variable(np.int64(1)), lambda: ig.random.integers((), 1, 2)])
def test_a_setting_refuses_what_can_change(use, source):
    with pytest.raises(ig.Error, match=r"(?s)depends on a (variable|random draw).*item\(\)"):
        use(source())
    use(ig.eval(source()))


def test_reading_a_value_is_no_freezing():
    w = ig.variable(np.array([1.0, -3.0]))
    loss = ig.sum(w * w)
    assert (float(loss), int(loss), loss.item(), f"{loss:.1f}") == (10, 10, 10, "10.0")
    assert loss < 11
    assert np.allclose(w, [1, -3])
    assert np.abs(w).max() == 3
    assert np.isfinite(w).all()
    np.testing.assert_equal(w, np.array([1, -3]))
    assert type(np.linalg.norm(ig.eval(w))) is np.float64


@pytest.mark.parametrize(
    ("cost", "slope"),
    [
        (lambda w: np.sum(np.exp(w)), np.exp([1, 2])),
        (lambda w: np.mean(np.power(w, 2), axis=0), [1, 2]),
        (lambda w: np.max(np.array([3, 1]) * w), [3, 0]),
        (lambda w: ig.sum(pd.Series([3.0, 1.0]) * w), [3, 1]),
        (lambda w: scipy.special.gammaln(w).sum(), scipy.special.digamma([1, 2])),
    ],
)
def test_numpy_functions_that_ingot_has_stay_live(cost, slope):
    w = ig.variable(np.array([1.0, 2.0]))
    np.testing.assert_allclose(ig.grad(cost(w), [w])[0], slope)


def test_a_result_of_numpy_follows_a_variable_only_in_a_compiled_function():
    w = ig.variable(np.array([8.0]))
    kept = np.mean(w)
    halve = ig.compile([], [kept], updates={w: w / 2})
    assert [halve()[0].item() for _ in range(2)] == [8, 4]
    with pytest.raises(ig.Error, match="has changed since"):
        kept.item()


@pytest.mark.parametrize(
    "use",
    [
        lambda w: pd.DataFrame(np.eye(2)) @ w,
        lambda w: np.arange(3)[ig.argmax(w, 0)],
        np.cbrt,
        np.add.reduce,
        np.linalg.norm,
        lambda w: np.concatenate([w, w]),
        lambda w: np.sum([w, w]),
        lambda w: np.std(w, ddof=1),
        lambda w: np.exp(w, out=np.zeros((2, 2))),
        scipy.special.j0,
        scipy.special.logsumexp,
        scipy.linalg.expm,
        scipy.stats.norm.logpdf,
    ],
)
def test_other_numpy_and_scipy_functions_refuse_a_variable(use):
    w = ig.variable(np.eye(2), "w")
    with pytest.raises(ig.Error, match=r"(?s)the variable 'w'.*np\.asarray"):
        use(w)
    np.testing.assert_array_equal(use(w.value()), use(np.eye(2)))


@pytest.mark.parametrize(
    "cut",
    [
        lambda x, n, m: x[:-m],
        lambda x, n, m: x[-m:],
        lambda x, n, m: x[: -(n // 2)],
        lambda x, n, m: x[m // 2 : -(m // 2)],
        lambda x, n, m: x[: 1 - m],
        lambda x, n, m: x[n - m :],
        lambda x, n, m: x[n - 1 :],
        lambda x, n, m: x[: n - 3],
        lambda x, n, m: x[-m::-2],
        lambda x, n, m: x[n - 1 : m - 2 : -1],
    ],
)
def test_named_ends_count_from_the_end_where_they_are_negative(cut):
    x, y = ig.input("x", ("n",), ig.int64), ig.input("y", ("m",))
    f = ig.compile([x, y], [cut(x, x.shape[0], y.shape[0])])
    for n, m in np.ndindex(6, 7):
        assert f(np.arange(n), np.zeros(m))[0].tolist() == cut(np.arange(n), n, m).tolist(), (n, m)


def test_a_named_size_has_no_value_while_the_graph_is_built():
    x = ig.input("x", ("n",))
    n = x.shape[0]
    for test in (lambda: n, lambda: n == 1, lambda: n != ig.Dim("m"), lambda: n > 2, lambda: n in (1, 2)):
        with pytest.raises(ig.Error, match=r"(?s)the size '[nm]'.*where"):
            bool(test())
    assert (n + 1 > n, n >= 0, n == -1, bool(n + 1), n == "n", n == "m") == (True, True, False, True, True, False)
    f = ig.compile([x], [ig.where(n == 1, 10, 20)])
    assert [f(np.zeros(size))[0].item() for size in (1, 2)] == [10, 20]


def test_a_draw_keeps_the_values_that_were_read():
    z = ig.random.normal((3,))
    walk = ig.scan(lambda c, _: (c + ig.random.normal(()), c), ig.zeros(()), None, length=3)[1]
    before = [np.array(z), np.array(walk)]
    ig.compile([], [ig.random.normal(())])()
    np.testing.assert_array_equal([np.array(z), np.array(walk)], before)
    np.testing.assert_array_equal(2 * z, 2 * before[0])


def test_data_that_was_drawn_and_read_is_not_drawn_again():
    x, w = ig.random.normal((4,)), ig.variable(np.ones(4, np.float32))
    targets = np.asarray(2 * x)
    with pytest.raises(ig.Error, match=r"(?s)has been read.*eval\(\)"):
        ig.compile([], [w * x - targets])
    np.testing.assert_array_equal(ig.compile([], [2 * ig.eval(x)])()[0], targets)


def test_a_draw_that_is_read_after_compiling_is_not_drawn_again():
    x = ig.random.normal((4,))
    f = ig.compile([], [2 * x])
    x.tolist()
    with pytest.raises(ig.Error, match="has been read"):
        f()


def test_an_objective_refuses_a_draw():
    w = ig.variable(1.0)
    with pytest.raises(ig.Error, match="random draw"):
        ig.objective(w * ig.random.normal(()), [w])


def test_reading_a_loss_leaves_its_noise_fresh():
    loss = ig.variable(1.0) * ig.random.normal(())
    loss.item()
    f = ig.compile([], [loss])
    assert f()[0] != f()[0]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("normal", (0, 1, 100)),
        ("normal", (2, 1, (3, 4))),
        ("normal", (0.0, 1.0)),
        ("uniform", (-1, 1, 9)),
        ("uniform", (1, 5, 10)),
        ("uniform", (0, 1)),
        ("integers", (1, 7, 100)),
    ],
)
def test_numpys_order_of_arguments_is_refused(name, arguments):
    with pytest.raises(ig.Error, match="the shape comes first"):
        getattr(ig.random, name)(*arguments)


def test_an_order_that_only_fits_ingot_is_taken():
    for draw in (ig.random.normal(9, 0, 1), ig.random.normal(9, mean=5, stddev=2), ig.random.integers(9, 0, 4)):
        assert draw.shape == (9,)
