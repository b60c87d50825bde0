"""Elementwise functions against NumPy and SciPy: every dtype, every pair of dtypes, and extreme values."""

import itertools
import operator

import numpy as np
import pytest
from scipy import special

import ingot as ig
from differential import DTYPES, FLOATS, INTEGERS, assert_same, check, extremes, sample, seeded

NUMBERS = INTEGERS + FLOATS
BITS = ["bool", *INTEGERS]


def table(*rows):
    return {name: dtypes for names, dtypes in rows for name in names.split()}


# Each function, with the dtypes for which the standard or NumPy defines it.
UNARY = table(
    ("acos acosh asin asinh atan atanh cos cosh sin sinh tan tanh", DTYPES),
    ("exp expm1 log log1p log2 log10 sqrt", DTYPES),
    ("abs isfinite isinf isnan signbit logical_not nan_to_num", DTYPES),
    ("negative positive sign square ceil floor round trunc real conj", NUMBERS),
    ("reciprocal", FLOATS),
    ("bitwise_invert", BITS),
)
BINARY = table(
    ("add multiply divide maximum minimum atan2 copysign hypot logaddexp nextafter", DTYPES),
    ("equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor", DTYPES),
    ("subtract floor_divide remainder pow", NUMBERS),
    ("bitwise_and bitwise_or bitwise_xor", BITS),
    ("bitwise_left_shift bitwise_right_shift", INTEGERS),
)
OPERATORS = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and_", "or_", "xor", "lshift", "rshift"]


def second_operand(name, values):
    """NumPy refuses integers to negative powers."""
    return values.clip(0) if name == "pow" and values.dtype.kind == "i" else values


@pytest.mark.parametrize("name", UNARY)
def test_unary(name):
    rng = seeded(name)
    for dtype in UNARY[name]:
        check(name, extremes(dtype))
        for shape in [(), (0,), (1, 1), (3, 37)]:
            check(name, sample(rng, shape, dtype))


@pytest.mark.parametrize("name", BINARY)
def test_binary_for_every_pair_of_dtypes(name):
    rng = seeded(name)
    shapes = itertools.cycle([((3, 1), (19,)), ((), (5,)), ((0, 1), (1, 2)), ((2, 3), (2, 3)), ((), ())])
    for first, second in itertools.product(BINARY[name], repeat=2):
        left, right = next(shapes)
        x, y = sample(rng, left, first), second_operand(name, sample(rng, right, second))
        check(name, x, y, sums=name == "logaddexp")


@pytest.mark.parametrize("name", BINARY)
def test_binary_at_extremes(name):
    for dtype in BINARY[name]:
        check(name, extremes(dtype)[:, None], second_operand(name, extremes(dtype)))


@pytest.mark.parametrize("name", BINARY)
def test_python_numbers_are_weak(name):
    for dtype in BINARY[name]:
        x = second_operand(name, sample(seeded(name), (5,), dtype))
        for number in [3, 1.5] if "float64" in BINARY[name] else [3]:
            check(name, x, number)
            check(name, number, x)


@pytest.mark.parametrize("name", OPERATORS)
def test_operators(name):
    apply = getattr(operator, name)
    x, y = np.array([-7, 0, 5], np.int16), np.array([[2], [3]], np.uint8)
    assert_same(apply(ig.asarray(x), y), apply(x, y))
    assert_same(apply(x, ig.asarray(y)), apply(x, y))
    assert_same(apply(9, ig.asarray(y)), apply(9, y))
    assert_same(~ig.asarray(x), ~x)


def test_zeros_have_numpys_signs():
    x = np.array([-4.0, -0.5, -0.0, 0.0, 0.5, 4.0])
    pairs = [(name, (x[:, None], np.array([-2.0, 2.0]))) for name in ["remainder", "floor_divide", "atan2", "copysign"]]
    for name, arguments in [*pairs, ("trunc", (x,)), ("cumulative_prod", (x,))]:
        assert_same(ig.signbit(getattr(ig, name)(*arguments)), np.signbit(getattr(np, name)(*arguments)), name)


def test_every_float16_has_numpys_neighbours():
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    for toward in np.array([-np.inf, 0, np.inf], np.float16):
        with np.errstate(all="ignore"):
            np.testing.assert_array_equal(ig.nextafter(x, toward), np.nextafter(x, toward))


def test_where_clip_and_astype_for_every_pair_of_dtypes():
    rng = seeded("pairs")
    for first, second in itertools.product(DTYPES, repeat=2):
        x, y = sample(rng, (4, 1), first), sample(rng, (5,), second)
        check("where", sample(rng, (5,), "bool"), x, y)
        check("clip", x, y, y[::-1])
        check("astype", np.abs(x), second)


def test_clip_and_nan_to_num_options():
    x = extremes("float32")
    for low, high in [(None, None), (-1, None), (None, 0.5), (2, 1), (np.nan, 1), (0, np.nan)]:
        check("clip", x, low, high)
    check("nan_to_num", x, nan=1.5, posinf=7, neginf=-9)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_special_functions_agree_with_scipy(dtype):
    rng = seeded(dtype)
    sizes = np.concatenate([10 ** rng.uniform(-12, 12, 300), rng.uniform(0, 37, 300)]).astype(dtype)
    signed = np.concatenate([sizes, -sizes, np.array([np.inf, -np.inf, np.nan], dtype)])
    fractions = np.concatenate([sizes, -sizes[(sizes < 1e4) & (sizes % 1 > 1e-3)]])
    cases = [
        (ig.lgamma, special.gammaln, fractions, 1e-14),
        (ig.digamma, special.digamma, fractions, 1e-10),
        (lambda x: ig.polygamma(1, x), lambda x: special.polygamma(1, x), sizes, 0),
        (lambda x: ig.polygamma(4, x), lambda x: special.polygamma(4, x), sizes[sizes > 1e-6], 0),
        (ig.log_ndtr, special.log_ndtr, signed, 0),
        (ig.erf, special.erf, signed, 0),
        (ig.erfc, special.erfc, signed, 0),
    ]
    tolerance = 1e-12 if dtype == "float64" else 1e-6
    for ours, theirs, x, floor in cases:
        np.testing.assert_allclose(ours(x), theirs(x.astype(np.float64)), tolerance, floor + np.finfo(dtype).tiny)
    x = np.array([0, 0.5, 2, -1, np.inf, np.nan], dtype)
    assert_same(ig.xlogy(x[:, None], x), special.xlogy(x[:, None], x))
