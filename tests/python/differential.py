"""Seeded arrays, and what it means for Ingot to agree with NumPy on them."""

import zlib

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import ingot as ig

INTEGERS = ["uint8", "int8", "int16", "int32", "int64"]
FLOATS = ["float16", "float32", "float64"]
DTYPES = ["bool", *INTEGERS, *FLOATS]
TOLERANCE = {"float16": 2e-3, "float32": 4e-6, "float64": 1e-13}


def seeded(*names):
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


def sample(rng, shape, dtype="float64"):
    """Small values, with ties among the integers."""
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype in INTEGERS:
        return np.asarray(rng.integers(0 if dtype == "uint8" else -6, 7, shape), dtype)
    return np.asarray(rng.uniform(-3, 3, shape), dtype)


def extremes(dtype):
    """The values at which functions go wrong."""
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        return np.array([limits.min, limits.max, 0, 1, -1, 2, -2, 7, 64]).astype(dtype)
    limits = np.finfo(dtype)
    sizes = np.array([0, limits.smallest_subnormal, limits.tiny, 0.1, 0.5, 1, 2.5, 8, limits.max, np.inf], dtype)
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def random_shape(rng, least_rank=0):
    return tuple(int(size) for size in rng.choice([0, 1, 1, 2, 3, 3, 4, 5, 7], rng.integers(least_rank, 4)))


def assert_same(actual, expected, note="", *, sums=False):
    """The same shape, dtype and values. With `sums`, errors count against the terms and not the total."""
    if isinstance(expected, tuple | list):
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other, note, sums=sums)
        return
    assert isinstance(actual, ig.Tensor), note
    actual, expected = np.asarray(actual), np.asarray(expected)
    if expected.dtype == np.uint64:  # Ingot has no such dtype
        expected = expected.astype(np.int64)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), note
    if expected.dtype.kind != "f":
        assert_array_equal(actual, expected, note)
        return
    tolerance = TOLERANCE[expected.dtype.name]
    floor = 20 * tolerance if sums else 2 * float(np.finfo(expected.dtype).smallest_subnormal)
    assert_allclose(actual.astype(np.float64), expected.astype(np.float64), tolerance, floor, err_msg=note)


def check(name, *arguments, sums=False, **keywords):
    """Calls the function of that name in both libraries."""
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(*arguments, **keywords)
    note = f"{name}{arguments} {keywords}"
    assert_same(getattr(ig, name)(*arguments, **keywords), expected, note, sums=sums)
