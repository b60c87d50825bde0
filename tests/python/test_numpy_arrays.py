"""Functions of whole arrays against NumPy, on seeded shapes that include sizes of 0 and 1."""

import itertools
import warnings

import numpy as np
import pytest

import ingot as ig
from differential import DTYPES, assert_same, check, extremes, random_shape, sample, seeded


def cases(name, least_rank=1, count=45):
    """A generator, an array of each dtype in turn, and one of its axes."""
    rng = seeded(name)
    for dtype in itertools.islice(itertools.cycle(DTYPES), count):
        x = sample(rng, random_shape(rng, least_rank), dtype)
        yield rng, x, int(rng.integers(-x.ndim, x.ndim)) if x.ndim else None


def some_axes(rng, x):
    return None if rng.random() < 0.25 else tuple(int(a) for a in np.flatnonzero(rng.random(x.ndim) < 0.6))


def test_creation():
    for arguments in [(0,), (5,), (2, 9, 3), (9, -2, -4), (3, 1), (0.5, 3), (1, 0, -0.125), (2.5,)]:
        check("arange", *arguments)
        check("arange", *arguments, dtype="float32")
    for count, endpoint in itertools.product([0, 1, 2, 7], [False, True]):
        check("linspace", -2, 5.5, count, endpoint=endpoint)
        check("linspace", -2, 5, count, endpoint=endpoint, dtype="int32")
    for dtype, (rows, columns, k) in zip(DTYPES, itertools.cycle([(3, None, 0), (2, 4, 1), (4, 2, -3), (0, 2, 9)])):
        check("eye", rows, columns, k=k, dtype=dtype)
    for rng, x, _ in cases("triangles", least_rank=2):
        check("tril", x, k=int(rng.integers(-3, 4)))
        check("triu", x, k=int(rng.integers(-3, 4)))
    for sizes, indexing in itertools.product([(), (2,), (2, 3), (1, 0, 4)], ["xy", "ij"]):
        check("meshgrid", *map(np.arange, sizes), indexing=indexing)
    assert_same(ig.empty_like(ig.empty((2, 0)), dtype=ig.int8), np.empty((2, 0), np.int8))


def test_manipulation():
    for rng, x, axis in cases("manipulation"):
        shifts = tuple(rng.integers(-9, 9, 2).tolist())
        check("flip", x, axis=some_axes(rng, x))
        check("roll", x, shifts[0])
        check("roll", x, shifts, axis=(axis, 0))
        check("repeat", x, int(rng.integers(3)))
        check("repeat", x, rng.integers(3, size=x.shape[axis]), axis=axis)
        check("tile", x, random_shape(rng))
        check("unstack", x, axis=axis)
        check("broadcast_arrays", x, np.zeros((2, *[1] * x.ndim)), np.float32(1))
        check("concat", [x, sample(rng, x.shape, str(rng.choice(DTYPES)))], axis=axis)
        check("concat", [x, x.T], axis=None)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
def test_pad(mode):
    for rng, x, _ in cases(mode, count=25):
        if x.size > 0 or mode == "constant":
            keywords = {"constant_values": 3} if mode == "constant" else {}
            for widths in [2, (0, 1), rng.integers(0, 12, (x.ndim, 2))]:
                check("pad", x, widths, mode, **keywords)


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std", "all", "any", "count_nonzero", "max", "min"])
def test_reductions(name):
    for rng, x, _ in cases(name, least_rank=0):
        if (x.size == 0 and name in ["max", "min"]) or (x.dtype == "float16" and name == "prod"):
            continue  # no value; and NumPy overflows on the way where Ingot does not
        keywords = {"correction": int(rng.integers(2))} if name in ["var", "std"] else {}
        with warnings.catch_warnings(action="ignore"):
            check(name, x, axis=some_axes(rng, x), keepdims=bool(rng.integers(2)), sums=True, **keywords)


def test_totals_in_another_dtype():
    for name in ["sum", "prod", "cumulative_sum", "cumulative_prod"]:
        for dtype in ["int8", "float32"]:
            check(name, np.array([100, 100, 3], np.int16), dtype=dtype)


def test_running_totals_and_differences():
    for rng, x, axis in cases("running"):
        for name in ["cumulative_sum", "cumulative_prod"]:
            check(name, x, axis=axis, include_initial=bool(rng.integers(2)), sums=True)
        check("diff", x, axis=axis, n=int(rng.integers(4)))
        check("diff", x, axis=axis, prepend=x.dtype.type(1), append=x)


def test_sorting():
    long = [(None, seeded(dtype).choice(extremes(dtype), (2, 700)), 1) for dtype in DTYPES]
    for _, x, axis in [*cases("sorting"), *long]:
        check("sort", x, axis=axis, stable=True)
        check("argsort", x, axis=axis, stable=True)
        size = x.shape[axis]
        descending = size - 1 - np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis)
        assert_same(ig.argsort(x, axis=axis, descending=True), descending)
        for k in {0, size // 20, size // 2, size}:
            indices = np.take(descending, np.arange(k), axis)
            assert_same(ig.top_k(x, k, axis=axis), (np.take_along_axis(x, indices, axis), indices))


def test_searching():
    for rng, x, axis in cases("searching"):
        check("nonzero", x)
        if x.shape[axis] > 0:
            check("argmax", x, axis=axis)
            check("argmin", x, axis=axis, keepdims=True)
        values = sample(rng, random_shape(rng), str(rng.choice(DTYPES)))
        check("searchsorted", np.sort(x, None), values, side=str(rng.choice(["left", "right"])))
        check("searchsorted", x.ravel(), x, sorter=np.argsort(x, None))
        check("searchsorted", np.sort(x, None), 300)


def test_sets():
    for x in [*(x for _, x, _ in cases("sets", least_rank=0)), np.array([np.nan, 2, -0.0, np.nan, 2])]:
        expected = np.unique_all(x)  # the only one whose order NumPy keeps sorted
        check("unique_all", x)
        assert_same(ig.unique_values(x), expected.values)
        assert_same(ig.unique_counts(x), (expected.values, expected.counts))
        assert_same(ig.unique_inverse(x), (expected.values, expected.inverse_indices))


def test_products_for_every_pair_of_dtypes():
    rng = seeded("products")
    for first, second in itertools.product(DTYPES, repeat=2):
        i, j, k = rng.integers(0, 4, 3)
        a, b = sample(rng, (i, j, k), first), sample(rng, (j, k, i), second)
        check("tensordot", a, b, sums=True)
        check("tensordot", a, b, axes=([0, -1], [2, 1]), sums=True)
        check("vecdot", a, b[..., :1].sum(-1, second), axis=-2, sums=True)
        check("matmul", a, b.sum(0, second), sums=True)
        check("einsum", "ijk,jki->ki", a, b, sums=True)


def test_random_einsums():
    rng = seeded("einsum")
    for _ in range(250):
        sizes = dict(zip("abcZ", rng.choice([0, 1, 2, 2, 3, 3, 4], 4), strict=True))
        hidden = random_shape(rng)[:2]
        words, operands = [], []
        for _ in range(rng.integers(1, 5)):
            letters = [str(letter) for letter in rng.choice(list(sizes), rng.integers(4))]
            shape = [sizes[letter] for letter in letters]
            if rng.random() < 0.4:
                at = rng.integers(len(letters) + 1)
                letters.insert(at, "...")
                shape[at:at] = [size if rng.random() < 0.7 else 1 for size in hidden[rng.integers(3) :]]
            words.append("".join(letters))
            operands.append(sample(rng, shape) / 3)
        subscripts = ",".join(words)
        if rng.random() < 0.6:
            kept = [letter for letter in sizes if letter in subscripts and rng.random() < 0.5]
            subscripts += " -> " + "".join(rng.permutation([*kept, "..."]))
        check("einsum", subscripts, *operands, sums=True)


def random_key(rng, shape):
    """Any mixture of NumPy's kinds of index."""
    picks = random_shape(rng)[:2]
    key, axis, has_arrays, has_mask, has_ellipsis = [], 0, False, False, False
    while axis < len(shape) and (has_ellipsis or rng.random() < 0.85):
        size, kind = shape[axis], rng.choice(["integer", "slice", "slice", "new", "array", "array", "mask", "ellipsis"])
        if kind == "new":
            key.append(None)
        elif kind == "ellipsis" and not has_ellipsis:
            key.append(...)
            axis, has_ellipsis = axis + rng.integers(3), True
        elif kind == "mask" and not has_arrays and not has_mask:
            key.append(sample(rng, shape[axis : axis + rng.integers(3)], "bool"))
            axis, has_mask = axis + key[-1].ndim, True
        elif kind == "integer" and size > 0:
            key.append(int(rng.integers(-size, size)))
            axis += 1
        elif kind == "array" and size > 0 and not has_mask:
            key.append(rng.integers(-size, size, picks[rng.integers(2) :]))
            axis, has_arrays = axis + 1, True
        else:
            start, stop = (None if rng.random() < 0.5 else int(rng.integers(-7, 8)) for _ in range(2))
            key.append(slice(start, stop, int(rng.choice([1, 1, 2, -1, -3]))))
            axis += 1
    return tuple(key)


def test_random_indexing():
    for rng, x, _ in cases("indexing", least_rank=0, count=600):
        key = random_key(rng, x.shape)
        note = f"{x.shape} {key}"
        assert_same(ig.asarray(x)[key], x[key], note)
        values = sample(rng, x[key].shape[rng.integers(3) :], x.dtype.name)
        changed = x.copy()
        changed[key] = values
        assert_same(ig.asarray(x).at[key].set(values), changed, note)
        changed = x.copy()
        np.add.at(changed, key, np.broadcast_to(values, x[key].shape).copy())
        assert_same(ig.asarray(x).at[key].add(values), changed, note, sums=True)


def test_python_forms_of_index():
    x = np.arange(12).reshape(3, 4)
    for key in [1, None, np.int8(-1), [2, 0], [], True, [True, False, True], range(2), slice(-(10**30), 10**30)]:
        assert_same(ig.asarray(x)[key], x[key], repr(key))
    assert_same(ig.asarray(x).at[1:].set(x[None, :1]), x[[0, 0, 0]])
    with pytest.raises(ig.Error, match=r"the places have the shape \[4\], but the values \[2\]"):
        ig.asarray(x).at[0].set([1, 2])
    assert_same(list(ig.asarray(x)), list(x))
    with pytest.raises(TypeError, match=r"x\.at"):
        ig.asarray(x)[0] = 1
    with pytest.raises(TypeError, match="first axis"):
        iter(ig.asarray(1))
    for key in [1.5, "a", (..., ...), (0, 4)]:
        with pytest.raises(ig.Error, match=r"(?s)index: .*test_numpy_arrays\.py"):
            ig.asarray(x)[key]


NAMED = {
    "index": lambda xp, x: x[1:, None, ::-2],
    "index_by_size": lambda xp, x: x[: x.shape[0] // 2],
    "diagonal": lambda xp, x: (x @ x.T)[xp.arange(x.shape[0]), xp.arange(x.shape[0])],
    "roll": lambda xp, x: xp.roll(xp.flip(x), 7, axis=0),
    "repeat": lambda xp, x: xp.tile(xp.repeat(x, 2, axis=0), (x.shape[0], 1)),
    "triangle": lambda xp, x: xp.tril(x) + xp.eye(x.shape[0], 3, dtype=x.dtype),
    "sort": lambda xp, x: xp.sort(x, axis=0),
    "running": lambda xp, x: xp.diff(xp.cumulative_prod(x, axis=0), axis=0),
    "einsum": lambda xp, x: xp.einsum("ij,kj,ki->j", x, x, x @ x.T),
    "pad": lambda xp, x: xp.pad(x, 2),
}


@pytest.mark.parametrize("name", NAMED)
def test_one_function_serves_every_size(name):
    x = ig.input("x", ("n", 3), ig.float64)
    f = ig.compile([x], [NAMED[name](ig, x)])
    for size in [0, 1, 2, 9]:
        value = sample(seeded(name), (size, 3))
        assert_same(f(value)[0], NAMED[name](np, value), sums=True)


def test_discrete_draws():
    generator = ig.random.Generator(3)
    draws = [
        ig.random.integers((4000,), 2, 4, dtype=ig.int8, generator=generator),
        ig.random.categorical(np.log([[0.25, 0.75], [0.9, 0.1]]), (4000, 2), generator=generator),
        ig.random.permutation(np.arange(60).reshape(30, 2), generator=generator),
    ]
    f = ig.compile([], draws)
    integers, classes, rows = map(np.asarray, f())
    assert (integers.dtype, set(integers)) == (np.int8, {2, 3})
    np.testing.assert_allclose(classes.mean(0), [0.75, 0.1], atol=0.03)
    np.testing.assert_array_equal(rows[np.argsort(rows[:, 0])].ravel(), np.arange(60))
    assert not any(np.array_equal(*pair) for pair in zip(f(), [integers, classes, rows], strict=True))
