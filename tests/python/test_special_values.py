"""Rewrites keep signed zeros, infinities and NaN as NumPy computes the written form."""

import numpy as np
import pytest
from scipy import special

import ingot as ig
from ranges import FORMATS, assert_rounds_to, every_way, tensor, wide

SPECIAL = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan]
# With a constant exponent, NumPy takes shortcuts of its own.
POWERS = [
    lambda xp, x, p=p: xp.pow(x, p if xp is ig else np.full_like(x, p)) for p in (0.0, 1.0, 2.0, 3.0, 0.5, -0.5, -1.0)
]
FORMS = [
    *POWERS,
    lambda _, x: x + 0.0,
    lambda _, x: 0 + x,
    lambda _, x: x + -0.0,
    lambda _, x: x - 0.0,
    lambda _, x: x - -0.0,
    lambda _, x: 0.0 - x,
    lambda _, x: x * 1 / 1,
    lambda _, x: x * 0,
    lambda _, x: x + -x,
    lambda xp, x: xp.negative(-x),
    lambda xp, x: xp.log(1 + x),
    lambda xp, x: xp.log(1 - x),
    lambda xp, x: xp.exp(x) - 1,
    lambda xp, x: 1 - xp.exp(x),
    lambda xp, x: xp.log(xp.exp(x)),
    lambda xp, x: xp.log(1 + xp.exp(x)),
    lambda xp, x: xp.log1p(xp.exp(x)),
    lambda xp, x: xp.log(xp.exp(x) * xp.exp(-x)),
    lambda xp, x: 1 / (1 + xp.exp(-x)),
    lambda xp, x: x / (1 + xp.exp(-x)),
    lambda xp, x: xp.log(1 / (1 + xp.exp(-x))),
    lambda xp, x: xp.log(1 - 1 / (1 + xp.exp(-x))),
    lambda xp, x: xp.log1p(-(1 / (1 + xp.exp(-x)))),
    lambda xp, x: 1 - (ig if xp is ig else special).erf(x),
    lambda xp, x: (ig if xp is ig else special).erf(x) - 1,
]


@pytest.mark.parametrize("dtype", FORMATS)
def test_rewrites_keep_special_values(dtype):
    for results in every_way(lambda x: [form(ig, x) for form in FORMS], tensor(SPECIAL, dtype)):
        for number, (form, actual) in enumerate(zip(FORMS, results, strict=True)):
            with np.errstate(all="ignore"):
                truth = form(np, np.array(SPECIAL))
            assert_rounds_to(actual, truth, f"form {number}", floor=1)
            zeros = (truth == 0) & (np.abs(SPECIAL) != 1)
            np.testing.assert_array_equal(np.signbit(wide(actual)[zeros]), np.signbit(truth[zeros]), f"form {number}")


@pytest.mark.parametrize("dtype", FORMATS)
def test_written_softmax_is_stable_but_has_no_value_without_a_finite_logit(dtype):
    x = tensor([[1000, 1000], [0, -100], [-np.inf, -np.inf]], dtype)
    softmax = ig.exp(x) / ig.sum(ig.exp(x), 1, keepdims=True)
    assert_rounds_to(softmax, [[0.5, 0.5], [1, np.exp(-100)], [np.nan, np.nan]])
    assert_rounds_to(ig.log(softmax), [[-np.log(2)] * 2, [-np.exp(-100), -100], [np.nan, np.nan]])
    assert_rounds_to(ig.log(ig.sum(ig.exp(x), 1)), [1000 + np.log(2), np.exp(-100), -np.inf])
