"""Each binding reaches the right function, with its arguments in the right order."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import ingot as ig

X = np.random.default_rng(0).uniform(0.1, 2.9, (2, 3, 4))
Y = np.random.default_rng(1).uniform(0.1, 2.9, (3, 4))

UNARY = ["abs", "sign", "floor", "ceil", "round", "square", "sqrt", "exp", "expm1", "log", "log1p", "sin", "cos"]
UNARY += ["tanh", "logical_not", "matrix_transpose", "zeros_like", "ones_like"]
BINARY = ["maximum", "minimum", "pow", "logaddexp", "logical_and", "logical_or"]
REDUCTIONS = ["sum", "prod", "mean", "max", "min"]

LIKE_NUMPY = [
    *[(name, (X,), {}) for name in UNARY + REDUCTIONS],
    *[(name, (X, Y), {}) for name in BINARY],
    *[(name, (X,), {"axis": (0, -1), "keepdims": True}) for name in REDUCTIONS],
    *[(name, (X,), {"axis": axis}) for name in ["argmax", "argmin"] for axis in [None, 1]],
    *[(name, ([X, X + 1],), {"axis": 1}) for name in ["concat", "stack"]],
    ("where", (X > 1, X, Y), {}),
    ("matmul", (X, Y.T), {}),
    ("reshape", (X, (4, -1)), {}),
    ("permute_dims", (X, (2, 0, 1)), {}),
    ("broadcast_to", (Y, (2, 3, 4)), {}),
    ("expand_dims", (X,), {"axis": 1}),
    ("squeeze", (X[:1],), {"axis": 0}),
    ("moveaxis", (X, 0, -1), {}),
    ("take", (X, [2, -3]), {"axis": 1}),
    ("take_along_axis", (X, np.argsort(X)), {"axis": -1}),
    ("full", ((2, 3), 7), {"dtype": np.int16}),
    ("full_like", (X, 7), {}),
    ("astype", (X, np.int32), {}),
]


@pytest.mark.parametrize(("name", "arguments", "keywords"), LIKE_NUMPY, ids=[row[0] for row in LIKE_NUMPY])
def test_agrees_with_numpy(name, arguments, keywords):
    ours, theirs = (getattr(library, name)(*arguments, **keywords) for library in [ig, np])
    assert_allclose(np.asarray(ours), theirs, rtol=1e-12, strict=True)


OTHERS = {
    "erf": special.erf,
    "erfc": special.erfc,
    "sigmoid": special.expit,
    "log_sigmoid": special.log_expit,
    "logsumexp": special.logsumexp,
    "softmax": lambda x: special.softmax(x, -1),
    "log_softmax": lambda x: special.log_softmax(x, -1),
    "softplus": lambda x: np.logaddexp(x, 0),
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "swish": lambda x: x * special.expit(x),
    "gelu": lambda x: x * special.ndtr(x),
}


@pytest.mark.parametrize("name", OTHERS)
def test_agrees_with_scipy(name):
    assert_allclose(getattr(ig, name)(X - 1.5), OTHERS[name](X - 1.5), rtol=1e-11)


def test_draws_follow_their_parameters_and_differ_from_call_to_call():
    generator = ig.random.Generator(1)
    draws = [
        ig.random.uniform(10_000, 2, 4, generator=generator),
        ig.random.normal(10_000, 5, 0.1, dtype=ig.float64, generator=generator),
        ig.random.bernoulli(10_000, 0.2, generator=generator),
    ]
    f = ig.compile([], draws)
    first, second = f(), f()
    assert_allclose([np.mean(np.asarray(x)) for x in first], [3, 5, 0.2], atol=0.03)
    assert not np.array_equal(first[0], second[0])
