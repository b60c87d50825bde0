"""Draws at the ends of their parameters' ranges."""

import numpy as np
import pytest

import ingot as ig


@pytest.fixture(autouse=True)
def seeded():
    ig.random.seed(0)


def test_a_tiny_probability_is_not_rounded_up():
    # One float32 draw in 2^24 is exactly 0. Find one, and make a Bernoulli draw from the same stream.
    shape = (1 << 25,)
    assert ig.min(ig.random.uniform(shape, generator=ig.random.Generator(1))) == 0
    for p in (1e-12, ig.asarray(np.float32(1e-12))):
        assert not ig.any(ig.random.bernoulli(shape, p, generator=ig.random.Generator(1)))


@pytest.mark.parametrize("p", [0, 1e-4, 0.3, 1 - 1e-4, 1])
def test_bernoulli_has_its_probability(p):
    count = 1_000_000
    for given in (p, ig.asarray(p)):
        assert abs(ig.sum(ig.random.bernoulli((count,), given)).item() - count * p) <= 4 * (count * p * (1 - p)) ** 0.5


@pytest.mark.parametrize("p", [-0.1, 1.5, np.nan])
def test_a_bad_probability_is_an_error(p):
    for given in (p, ig.asarray([0.5, p])):
        with pytest.raises(ig.Error, match="from 0 to 1"):
            ig.random.bernoulli((2,), given).tolist()


def test_uniform_spans_a_range_whose_width_overflows():
    x = np.asarray(ig.random.uniform((10_000,), -3e38, 3e38), np.float64) / 3e38
    np.testing.assert_allclose(np.quantile(x, [0, 0.25, 0.5, 1]), [-1, -0.5, 0, 1], atol=0.03)


def test_uniform_in_16_bits_does_not_pile_up_at_its_low_end():
    x = ig.random.uniform((100_000,), dtype=ig.bfloat16)
    assert (ig.sum(x == 0).item(), ig.sum(x == 1).item()) == (0, 0)


def test_integers_are_even_over_a_wide_range():
    high = 3 << 61
    for end in (high, ig.asarray(high)):
        shares = np.bincount(np.asarray(ig.random.integers((30_000,), 0, end)) // (high // 6)) / 30_000
        np.testing.assert_allclose(shares, [1 / 6] * 6, atol=0.01)


def test_a_computed_range_must_fit():
    for low, high, dtype in [(0, 1000, ig.int8), (-(1 << 62) - 1, 1 << 62, ig.int64)]:
        with pytest.raises(ig.Error, match="must fit"):
            ig.random.integers((3,), low, ig.asarray(high), dtype=dtype).tolist()


def test_infinite_logits_share_all_draws():
    logits = np.array([0, np.inf, 3e38, np.inf, -np.inf], np.float32)
    for given in (logits, np.tile(logits, (200, 1))):
        assert set(ig.random.categorical(given, (200,)).tolist()) == {1, 3}


@pytest.mark.parametrize("logits", [[0, np.nan], [-np.inf, -np.inf], [[0, 0], [np.inf, np.nan]]])
def test_logits_without_a_distribution_are_an_error(logits):
    with pytest.raises(ig.Error, match="must not be NaN"):
        ig.random.categorical(logits).tolist()
