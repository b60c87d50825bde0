"""Functions at the ends of each dtype's range, against NumPy and SciPy in float64."""

import numpy as np
import pytest
from scipy import special

import ingot as ig
from differential import INTEGERS, seeded
from ranges import FORMATS, NARROW, assert_rounds_to, check_range, every_way, tensor, whole_range, wide

NUMPYS = "sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh reciprocal"
# The truth, and the size below which errors count absolutely: where terms cancel, or near a root.
OTHERS = {
    "sigmoid": (lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x))), 0),
    "log_sigmoid": (special.log_expit, 0),
    "softplus": (lambda x: np.logaddexp(x, 0), 0),
    "erf": (special.erf, 0),
    "erfc": (special.erfc, 1e-3),
    "log_ndtr": (special.log_ndtr, 1e-3),
    "swish": (lambda x: x * special.expit(x), 1e-3),
    "gelu": (lambda x: x * special.ndtr(x), 1),
    "gelu_tanh": (lambda x: x * (0.5 + 0.5 * np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))), 1),
    "elu": (lambda x: np.where(x > 0, x, np.expm1(x)), 0),
    "selu": (lambda x: 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x)), 0),
    "leaky_relu": (lambda x: np.where(x > 0, x, 0.01 * x), 0),
    "hard_sigmoid": (lambda x: np.clip(x / 6 + 0.5, 0, 1), 1),
    "hard_swish": (lambda x: x * np.clip(x / 6 + 0.5, 0, 1), 1),
}


@pytest.mark.parametrize("dtype", [*FORMATS, *INTEGERS, "bool"])
def test_functions_of_one_number(dtype):
    cases = {name: (getattr(np, name), 0) for name in NUMPYS.split()} | OTHERS
    x = whole_range(dtype)
    with np.errstate(all="ignore"):
        truths = [truth(wide(x)) for truth, _ in cases.values()]
    for results in every_way(lambda x: [getattr(ig, name)(x) for name in cases], x):
        for name, actual, truth in zip(cases, results, truths, strict=True):
            assert_rounds_to(actual, truth, name, floor=cases[name][1])
            assert dtype in FORMATS or name not in OTHERS or actual.dtype.itemsize >= 4, name


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize("name", ["hypot", "atan2", "logaddexp", "pow", "divide", "remainder"])
def test_functions_of_two_numbers(name, dtype):
    x = whole_range(dtype, 8)
    check_range(getattr(ig, name), getattr(np, name), ig.eval(x[:, None]), x, floor=name == "logaddexp")


@pytest.mark.parametrize("dtype", ["uint8", "int8", "bool"])
def test_small_integers_are_not_computed_in_float16(dtype):
    x = tensor([1, 2, 17, 100, 127], dtype)
    cases = [
        (ig.lgamma, special.gammaln),
        (ig.digamma, special.digamma),
        (ig.softmax, special.softmax),
        (ig.log_softmax, special.log_softmax),
        (ig.logsumexp, special.logsumexp),
        (lambda x: ig.xlogy(x, x), lambda x: special.xlogy(x, x)),
    ]
    for function, truth in cases:
        assert function(x).dtype == ig.float32
        check_range(function, truth, x, floor=1e-3)


def test_integer_matrices_are_factored_in_float64():
    a = seeded("matrix").integers(-128, 128, (24, 24), np.int8)  # its determinant is beyond float32
    np.testing.assert_allclose(ig.linalg.det(a), np.linalg.det(a), 1e-11)
    np.testing.assert_allclose(ig.linalg.solve(a, a[0]), np.linalg.solve(a, a[0]), 1e-9)


def test_polygamma_of_high_order():
    x = np.array([0.5, 30, 1e4])
    terms = special.gammaln(101) - 101 * np.log(x[:, None] + np.arange(20_000))
    np.testing.assert_allclose(ig.polygamma(100, x), -np.exp(special.logsumexp(terms, 1)), 1e-11)


def magnitudes(dtype):
    """Powers of two by which values of up to 4 can be scaled: tiny, 1, and two whose squares overflow."""
    _, tiny, largest = FORMATS[dtype]
    top = int(np.log2(largest / 16))
    return [tiny * 2**10, 1.0, 2.0 ** (top // 2 + 3), 2.0**top]


@pytest.mark.parametrize("dtype", FORMATS)
def test_spreads_at_every_magnitude(dtype):
    x = wide(tensor(seeded("spread").uniform(1, 4, (2, 300)), dtype))
    slope = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) / 300
    for scale in magnitudes(dtype):
        for std, var in every_way(lambda x: [ig.std(x, 1), ig.var(x, 1)], tensor(x * scale, dtype)):
            assert_rounds_to(std, x.std(1) * scale, "std")
            with np.errstate(over="ignore"):
                assert_rounds_to(var, x.var(1) * scale * scale, "var")
    large = tensor(x * magnitudes(dtype)[2], dtype)
    assert_rounds_to(ig.grad(ig.sum(ig.std(large, 1)), [large])[0], slope, floor=1e-2)


def test_a_variance_whose_sum_of_squares_overflows():
    check_range(ig.var, np.var, tensor(np.tile([1e18, -1e18], 1000), "float32"))


@pytest.mark.parametrize("scale", [1e-25, 1e17])
def test_the_gradient_of_a_variance_at_far_magnitudes(scale):
    x = tensor(np.linspace(0, scale, 10_000), "float32")
    slope = 2 * (wide(x) - wide(x).mean()) / 10_000
    assert_rounds_to(ig.grad(ig.var(x), [x])[0], slope, floor=slope.max())


@pytest.mark.parametrize("pairs", [16, 20_000])
def test_a_float64_product_stays_in_range_where_numpys_does(pairs):
    x = np.tile([2.0**600, 2.0**-600], pairs)
    check_range(ig.prod, np.prod, tensor(x, "float64"))
    check_range(lambda x: ig.prod(x, 0), lambda x: np.prod(x, 0), tensor(np.outer(x, [1, -1]), "float64"))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_elimination_among_the_largest_floats(dtype):
    unit = np.array([[1, 1, 0], [-1, 1, 0], [0, 0, 1.0]])
    size = FORMATS[dtype].max * 0.75
    a = tensor(unit * size, dtype)
    assert_rounds_to(ig.linalg.solve(a, tensor(np.array([0, 1, 0.5]) * size, dtype)), [-0.5, 0.5, 0.5])
    assert_rounds_to(ig.linalg.slogdet(a).logabsdet, np.log(2) + 3 * np.log(size))
    assert np.allclose(wide(ig.linalg.inv(a)) * size, np.linalg.inv(unit), atol=1e-5)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_a_product_whose_partial_products_leave_the_range(dtype):
    x = tensor(np.tile([2.0**40, 2.0**-40], 8), dtype)
    check_range(ig.prod, np.prod, x)
    x = tensor([2.0**-100, 2.0**-100, 2.0], dtype)
    assert_rounds_to(ig.grad(ig.prod(x), [x])[0], [2.0**-99, 2.0**-99, 0])


@pytest.mark.parametrize("dtype", FORMATS)
def test_softmax_and_its_relatives(dtype):
    largest = FORMATS[dtype].max
    x = tensor([[largest, -largest, 0], [largest, largest, 1], [-np.inf, 0, 1], [-200, -201, -202]], dtype)
    check_range(ig.softmax, lambda x: special.softmax(x, -1), x)
    check_range(ig.log_softmax, lambda x: special.log_softmax(x, -1), x)
    check_range(lambda x: ig.logsumexp(x, -1), lambda x: special.logsumexp(x, -1), x)


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize("name", ["layer_norm", "rms_norm"])
def test_norms_of_rows_at_every_magnitude(name, dtype):
    rng = seeded(name)
    x, seed = (wide(tensor(rng.uniform(-3, 4, (3, 37)), dtype)) for _ in range(2))
    centre = (lambda v: v - v.mean(1, keepdims=True)) if name == "layer_norm" else (lambda v: v)
    spread = np.sqrt(np.mean(centre(x) ** 2, 1, keepdims=True))
    y = centre(x) / spread
    slope = (centre(seed) - y * np.mean(seed * y, 1, keepdims=True)) / spread

    def normalized(x):
        weights = ig.nn.Weights()
        y = getattr(ig.nn, name)(weights.training(), x, eps=0)
        return [y, *ig.grad(ig.sum(y * tensor(seed, dtype)), [x, weights["weight"]])]

    for scale in magnitudes(dtype)[:3]:
        for actual, of_x, of_weight in every_way(normalized, tensor(x * scale, dtype)):
            assert_rounds_to(actual, y, floor=1)
            assert_rounds_to(of_x, slope / scale, floor=1 / scale)
            assert_rounds_to(of_weight, np.sum(seed * y, 0), floor=4)


def test_batch_statistics_that_overflow_do_not_pass_for_a_result():
    x = tensor(seeded("batch").uniform(-1e25, 1e25, (4, 5, 2)), "float32")
    assert np.isnan(ig.nn.batch_norm(ig.nn.Weights().training(), x)).all()
    assert np.isnan(ig.nn.group_norm(ig.nn.Weights().training(), x, 1)).all()

    scope = ig.nn.Weights().training()
    y = ig.nn.batch_norm(scope, tensor([[-2000], [2000]], "float16"))
    with pytest.raises(ig.Error, match="running variance is too large for float16"):
        ig.compile([], [y], updates=scope.updates())()


@pytest.mark.parametrize("dtype", FORMATS)
def test_cosine_of_long_vectors(dtype):
    a, b = (wide(tensor(seeded(side).uniform(1, 4, (3, 9)), dtype)) for side in "ab")
    truth = 1 - np.sum(a * b, 1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    for scale in magnitudes(dtype)[1:]:
        loss = ig.nn.cosine_embedding_loss(tensor(a * scale, dtype), tensor(b, dtype), 1, reduction="none")
        assert_rounds_to(loss, truth, floor=10 if dtype == "float64" else 1, ulps=16)


def test_losses_whose_terms_are_beyond_float16():
    x = tensor(np.eye(1, 100) * 60_000, "float16")
    zeros = np.zeros((1, 100))
    check_range(lambda x: ig.nn.mse_loss(x / 64, zeros), lambda x: np.mean((x / 64) ** 2), x)
    check_range(lambda x: ig.nn.huber_loss(x, zeros, delta=10), lambda x: np.mean(special.huber(10, x)), x)
    check_range(lambda x: ig.nn.l1_loss(x, np.eye(1, 100) * 70_000), lambda _: 100, x)

    logits = tensor([[60_000, -60_000], [0, 0], [0, 0]], "float16")
    check_range(lambda x: ig.nn.cross_entropy(x, [1, 0, 0]), lambda _: (120_000 + 2 * np.log(2)) / 3, logits)
    many = tensor(np.zeros((1, 70_000)), "float16")
    smoothed = ig.nn.cross_entropy(many, np.eye(1, 70_000), label_smoothing=0.5)
    assert_rounds_to(smoothed, np.log(70_000))
    rare = ig.nn.kl_div(many - 20, np.full(many.shape, 1e-8), reduction="sum")
    assert_rounds_to(rare, 70_000 * special.rel_entr(1e-8, np.exp(-20)))
    assert ig.nn.mean_per(np.full(1000, 255, np.uint8), np.eye(1, 1000)).item() == 255_000


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_metrics_whose_squares_leave_the_range(scale):
    targets, predictions = seeded("metrics").standard_normal((2, 50))
    rmse = np.sqrt(np.mean((targets - predictions) ** 2))
    assert ig.metrics.rmse(targets * scale, predictions * scale) / scale == pytest.approx(rmse)
    assert ig.metrics.r_squared(targets * scale, predictions * scale) == pytest.approx(1 - rmse**2 / targets.var())


@pytest.mark.parametrize("dtype", NARROW)
def test_slopes_of_inverse_functions_in_16_bits(dtype):
    x = tensor([3, 300, 7000], dtype)
    check_range(lambda x: ig.grad(ig.sum(ig.asinh(x)), [x])[0], lambda x: 1 / np.hypot(1, x), x, ulps=1)
    y = ig.eval(x + 0)
    assert_rounds_to(ig.grad(ig.sum(ig.atan2(y, x)), [y])[0], 0.5 / wide(x), ulps=1)


def test_a_number_is_searched_for_as_it_is():
    edges = np.array([1, 2048, 2050, np.inf], np.float16)
    assert [ig.searchsorted(edges, number).item() for number in (2048, 2049, 1.0001)] == [1, 2, 1]
    assert ig.searchsorted(edges, 1e5, side="right").item() == 3


def test_numbers_that_an_integer_dtype_cannot_hold_are_refused():
    pixels = np.array([3, 5], np.uint8)
    for make in [
        lambda: ig.full((2,), 300, ig.int8),
        lambda: ig.full_like(pixels, -1),
        lambda: ig.full_like(pixels, np.nan),
        lambda: ig.diff(pixels, prepend=-1),
    ]:
        with pytest.raises(ig.Error, match=r"does not fit in u?int8"):
            make()
    assert ig.full_like(pixels, 255.9).tolist() == [255, 255]
