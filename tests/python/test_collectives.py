"""Collectives as ops: alone, and on three processes under mpirun."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import ingot as ig

dist = ig.distributed


def test_alone_they_are_identities():
    x = np.array([[1, -2], [3, 4]], np.int8)
    for y in [
        dist.all_reduce(x),
        dist.all_reduce(x, "mean"),
        dist.all_reduce(x, "max"),
        dist.all_gather(x),
        dist.broadcast(x),
    ]:
        np.testing.assert_array_equal(y, x)
    with pytest.raises(ig.Error, match="expected one of sum, mean, max, got 'min'"):
        dist.all_reduce(x, "min")


def test_mean_per_divides_by_the_counts():
    losses = np.array([1.0, 2.0, 3.0])
    assert ig.nn.mean_per(losses, np.array([True, False, True])).item() == 3
    assert ig.nn.mean_per(0 * losses, np.zeros(3)).item() == 0


@pytest.mark.skipif(not shutil.which("mpirun"), reason="there is no mpirun")
def test_three_ranks_agree_with_numpy():
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-n", "3"]
    job = subprocess.run([*launcher, sys.executable, __file__], capture_output=True, text=True, timeout=120)
    if "the MPI plugin cannot be loaded" in job.stderr:
        pytest.skip("this build has no MPI plugin")
    assert job.returncode == 0, job.stderr
    assert job.stdout.count("agreed") == 3


def run_one_of_three_ranks():
    rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
    parts = np.random.default_rng(0).normal(size=(3, 20_000, 2))
    x = ig.input("x", ("batch", 2), ig.float64)
    results = [
        dist.all_reduce(x),
        dist.all_reduce(x, "mean"),
        dist.all_reduce(x, "max"),
        dist.all_gather(x),
        dist.broadcast(x, 1),
    ]
    assert repr(results[0]).startswith("<")  # printing does not communicate
    expected = [parts.sum(0), parts.mean(0), parts.max(0), np.concatenate(parts), parts[1]]
    for actual, wanted in zip(ig.compile([x], results)(parts[rank]), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-14)

    w = ig.variable(np.ones(2))
    cost = ig.assert_finite(ig.mean((x @ w) ** 2))
    step = ig.compile([x], [], updates={w: w - 0.1 * dist.all_reduce(ig.grad(cost, [w])[0], "mean")})
    with pytest.raises(ig.Error, match="^assertion" if rank == 2 else "^Rank 2 failed: assertion"):
        step(parts[rank] * (np.nan if rank == 2 else 1))
    step(parts[rank])
    whole = np.concatenate(parts)
    np.testing.assert_allclose(w.value(), 1 - 0.2 * whole.T @ whole.sum(1) / len(whole))
    print("agreed")


if __name__ == "__main__":
    run_one_of_three_ranks()
