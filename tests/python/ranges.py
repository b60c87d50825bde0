"""Values from the whole range of each dtype, and results compared with float64 ones at the dtype's precision."""

from typing import NamedTuple

import numpy as np
from numpy.testing import assert_allclose

import ingot as ig
from differential import extremes, seeded


class Format(NamedTuple):
    eps: float
    tiny: float
    max: float


FORMATS = {
    "float16": Format(2.0**-10, 2.0**-14, 65504.0),
    "bfloat16": Format(2.0**-7, 2.0**-126, 2.0**128 - 2.0**120),
    "float32": Format(2.0**-23, 2.0**-126, 2.0**128 - 2.0**104),
    "float64": Format(2.0**-52, 2.0**-1022, float(np.finfo(np.float64).max)),
}
NARROW = ["float16", "bfloat16"]


def tensor(values, dtype):
    """Data of that dtype, even if NumPy lacks it."""
    return ig.eval(ig.astype(ig.asarray(np.asarray(values)), dtype))


def wide(x):
    return np.asarray(ig.astype(x, ig.float64))


def whole_range(dtype, count=60):
    """The dtype's ends and special values, and seeded ones of every magnitude."""
    if dtype not in FORMATS:
        return tensor(np.append(extremes(dtype), np.array([-20, 20, 100]).astype(dtype)), dtype)
    eps, tiny, largest = FORMATS[dtype]
    rng = seeded(dtype)
    magnitudes = 2 ** rng.uniform(np.log2(tiny), np.log2(largest) - 1, count)
    sizes = np.concatenate([[0, tiny * eps, tiny, 0.5, 1, 3, largest, np.inf], magnitudes, rng.uniform(0, 30, count)])
    return tensor(np.concatenate([sizes, -sizes, [np.nan]]), dtype)


def every_way(function, *arguments):
    """The list that `function` gives: read as formulas, compiled, and compiled without optimizing."""
    inputs = [ig.input("x", x.shape, x.dtype) for x in arguments]
    yield function(*arguments)
    for optimize in (True, False):
        yield ig.compile(inputs, function(*inputs), optimize=optimize)(*arguments)


def assert_rounds_to(actual, truth, note="", *, ulps=8, floor=0.0):
    """Within `ulps` of the truth, or of `floor` if that is larger. Beyond the dtype's range is infinity."""
    eps, tiny, largest = FORMATS[actual.dtype.name]
    values = wide(actual)
    with np.errstate(all="ignore"):
        truth = np.broadcast_to(np.asarray(truth, np.float64), values.shape)
        overflows = np.abs(truth) > largest * (1 - ulps * eps)
        truth = np.where(overflows & np.isinf(values), truth * np.inf, truth)
    assert_allclose(values, truth, ulps * eps, ulps * eps * max(tiny, floor), err_msg=f"{note} in {actual.dtype}")


def check_range(function, truth, *arguments, **tolerance):
    """`truth` gets the same values in float64."""
    with np.errstate(all="ignore"):
        expected = truth(*map(wide, arguments))
    for (actual,) in every_way(lambda *x: [function(*x)], *arguments):
        assert_rounds_to(actual, expected, getattr(function, "__name__", ""), **tolerance)
