"""Tables against the standard library, and npy and npz files against NumPy."""

import csv
import datetime as dt
import random
from pathlib import Path

import numpy as np
import pytest

import ingot as ig

DATE_FORMATS = [
    "%Y-%m-%dT%H:%M:%S%z",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%d.%m.%Y, %H:%M:%S",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%B %d, %Y %H:%M:%S",
]


@pytest.mark.parametrize("form", DATE_FORMATS)
def test_a_table_reads_as_it_was_written(tmp_path: Path, form: str) -> None:
    draw = random.Random(0)
    times = [draw.randrange(-(10**9), 4 * 10**9) for _ in range(50)]
    amounts = [draw.randrange(-(10**9), 10**9) / 100 for _ in times]
    zone = dt.timezone(dt.timedelta(minutes=-330 if "%z" in form else 0))
    with (tmp_path / "t.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows([["Sales"], [], ["when", "amount"]])
        for time, amount in zip(times, amounts, strict=True):
            german = f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))
            writer.writerow([dt.datetime.fromtimestamp(time, zone).strftime(form), german])
    columns = ig.data.read_table(tmp_path / "t.csv")
    assert [(c.name, c.type) for c in columns] == [("when", "date"), ("amount", "number")]
    assert [c.values for c in columns] == [times, amounts]


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f8"])
def test_npy_in_any_order(tmp_path: Path, dtype: str) -> None:
    values = np.arange(24).reshape(2, 3, 4).astype(dtype)
    for stored in (values, np.asfortranarray(values.astype(">" + dtype)), values[:0], values[1, 1, 1]):
        np.save(tmp_path / "a.npy", stored)
        loaded = ig.load(tmp_path / "a.npy")
        ig.save(tmp_path / "b.npy", loaded)
        for read in (np.asarray(loaded["a"]), np.load(tmp_path / "b.npy")):
            assert read.shape == stored.shape
            np.testing.assert_array_equal(read, stored)


def test_npz_moves_both_ways(tmp_path: Path) -> None:
    weight, size = np.random.default_rng(0).normal(size=(300, 70)), np.arange(3)
    np.savez_compressed(tmp_path / "a.npz", weight=weight, größe=size)
    ig.save(tmp_path / "b.npz", ig.load(tmp_path / "a.npz"))
    with np.load(tmp_path / "b.npz") as back:
        assert sorted(back) == ["größe", "weight"]
        np.testing.assert_array_equal(back["weight"], weight)
        np.testing.assert_array_equal(back["größe"], size)
    np.savez(tmp_path / "a.npz", things=np.array([{}]))
    with pytest.raises(ig.InputError, match=r"'things': it has the dtype '\|O'"):
        ig.load(tmp_path / "a.npz")
