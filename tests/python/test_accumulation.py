"""Long totals of 16-bit floats. Adding in that dtype would stop at 2,048 ones in float16, and at 256 in bfloat16."""

import numpy as np
import pytest

import ingot as ig
from ranges import NARROW, assert_rounds_to, every_way, tensor

COUNT = 3072  # exact in both dtypes
IDS = np.zeros(COUNT, np.int64)


def ones(x, *shape):
    return ig.ones(shape, dtype=x.dtype)


def over_steps(step, x, **options):
    return ig.scan(lambda c, row: (c, step(row)), ones(x), ones(x, COUNT, 1, 1), **options)[1]


# Each uses a [1, 1] matrix COUNT times.
USES = {
    "broadcast": lambda x: x * ones(x, COUNT, 1),
    "subscript": lambda x: x[IDS],
    "take": lambda x: ig.take(x, IDS, axis=1),
    "take_along_axis": lambda x: ig.take_along_axis(x, IDS[:, None], axis=0),
    "lookup": lambda x: ig.nn.lookup(x, IDS),
    "repeat": lambda x: ig.repeat(x, COUNT, axis=0),
    "repeat_by_counts": lambda x: ig.repeat(x, np.array([COUNT]), axis=0),
    "tile": lambda x: ig.tile(x, (COUNT, 1)),
    "pad": lambda x: ig.pad(x, [(0, COUNT - 1), (0, 0)], mode="edge"),
    "add_at": lambda x: ig.zeros_like(x).at[IDS].add(x),
    "matmul": lambda x: ones(x, COUNT, 1) @ x,
    "einsum": lambda x: ig.einsum("ij,k->ik", x, ones(x, COUNT)),
    "cumulative_sum": lambda x: ig.cumulative_sum(ig.broadcast_to(x, (COUNT, 1)), axis=0)[-1],
    "resize": lambda x: ig.nn.resize(x[None], (COUNT,)),
    "upsample": lambda x: ig.nn.upsample(x[None], COUNT),
    "convolve": lambda x: ig.nn.convolve(ones(x, 1, COUNT, 1), x[None]),
    "scan_of_factors": lambda x: over_steps(lambda row: ig.maximum(row * x, 0), x),
    "scan_of_products": lambda x: over_steps(lambda row: row @ x, x),
    "scan_of_picks": lambda x: over_steps(lambda row: x[ig.astype(row[0] - 1, ig.int64)], x),
    "scan_recomputed": lambda x: over_steps(lambda row: row @ x, x, recompute=True),
}


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("name", USES)
def test_totals_and_their_gradients_count_every_term(name, dtype):
    def total_and_slope(x):
        total = ig.sum(USES[name](x))
        return [total, *ig.grad(total, [x])]

    for results in every_way(total_and_slope, tensor([[1]], dtype)):
        assert [(y.dtype.name, y.item()) for y in results] == [(dtype, COUNT)] * 2


@pytest.mark.parametrize("dtype", NARROW)
def test_counts_beyond_the_range_of_float16(dtype):
    x = tensor(np.ones((1, 1 << 17, 1)), dtype)
    for average in (ig.mean, ig.max, ig.min, ig.nn.mean_over_time, ig.nn.global_avg_pool):
        assert average(x).item() == 1
        assert_rounds_to(ig.grad(ig.sum(average(x)) * 1024, [x])[0], 2.0**-7, average.__name__, ulps=0)


def test_dropout_rounds_the_product_and_not_the_factor():
    x = tensor(np.arange(128, 256), "bfloat16")
    y = np.asarray(ig.astype(ig.nn.dropout(ig.nn.Weights().training(), x, 0.1), ig.float64))
    truth = np.asarray(ig.astype(tensor(np.arange(128, 256) / 0.9, "bfloat16"), ig.float64))
    assert np.count_nonzero(y) > 100
    np.testing.assert_array_equal(y[y != 0], truth[y != 0])
