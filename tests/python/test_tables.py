"""Tables against the standard library."""

import csv
import datetime as dt
import random
from pathlib import Path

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
