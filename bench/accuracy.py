#!/usr/bin/env python3
"""Trains with default settings on the public data sets in a folder, and prints a Markdown table of test scores."""

import argparse
import csv
import shutil
import statistics
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from process import BenchError, result_of

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]

Split = tuple[Path, Path]  # for training and for testing


def find(folder: Path, name: str) -> Path:
    found = min(folder.rglob(name), default=None)
    if found is None:
        raise FileNotFoundError(name)
    return found


def trec(folder: Path, _: Path) -> Split:
    return find(folder, "train_5500.label"), find(folder, "TREC_10.label")


def sms(folder: Path, scratch: Path) -> Split:
    """Holds out every fifth line, from the first."""
    lines = find(folder, "SMSSpamCollection").read_bytes().splitlines()
    train, test = scratch / "train.txt", scratch / "test.txt"
    train.write_bytes(b"\n".join(line for i, line in enumerate(lines) if i % 5 != 0))
    test.write_bytes(b"\n".join(lines[::5]))
    return train, test


def recordings(folder: Path, scratch: Path) -> Path:
    """The folder of spoken digits, unpacked if it has to be."""
    if unpacked := min(folder.rglob("0_jackson_0.wav"), default=None):
        return unpacked.parent.resolve()
    with tarfile.open(find(folder, "recordings.tar.gz")) as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                with (scratch / Path(member.name).name).open("wb") as file:
                    shutil.copyfileobj(content, file)
    return scratch


def digits(folder: Path, scratch: Path) -> Split:
    """The official split: the indices 0 to 4 are the test set."""
    files = sorted(recordings(folder, scratch).glob("[0-9]_*_*.wav"))
    train, test = scratch / "train.csv", scratch / "test.csv"
    for listing in (train, test):
        chosen = [file for file in files if (int(file.stem.rpartition("_")[2]) < 5) == (listing == test)]
        with listing.open("w", newline="", encoding="utf-8") as out:
            csv.writer(out).writerows([("path", "transcript"), *((file, DIGITS[int(file.name[0])]) for file in chosen)])
    return train, test


@dataclass
class DataSet:
    title: str
    home: str
    split: Callable[[Path, Path], Split]
    metric: str
    target: float  # for the mean over the seeds

    def met_by(self, score: float) -> bool:
        return score >= self.target if self.metric == "accuracy" else score <= self.target


DATA_SETS = {
    "trec": DataSet("TREC questions", "https://cogcomp.seas.upenn.edu/Data/QA/QC/", trec, "accuracy", 0.90),
    "sms": DataSet("SMS spam", "https://archive.ics.uci.edu/dataset/228/sms+spam+collection", sms, "accuracy", 0.983),
    "digits": DataSet("Spoken digits", "https://github.com/Jakobovski/free-spoken-digit-dataset", digits, "wer", 0.05),
}


def measure(data: DataSet, split: Split, scratch: Path, arguments: argparse.Namespace) -> tuple[str, bool]:
    """A row of the table, and whether the target is met."""
    scores, seconds = [], []
    for seed in range(arguments.seeds):
        print(f"{data.title}, seed {seed}", file=sys.stderr)
        command = [arguments.ingot, "train", str(split[0]), "--test", str(split[1]), "--out", f"{scratch}/run{seed}"]
        command += ["--seed", str(seed), "--device", arguments.device, "--json"]
        start = time.perf_counter()
        scores.append(result_of("ingot", command, ["test"])["test"][data.metric])
        seconds.append(time.perf_counter() - start)
    mean = statistics.mean(scores)
    verdict = "met" if data.met_by(mean) else "missed"
    each = ", ".join(f"{score:.2%}" for score in scores)
    row = (
        f"| {data.title} | {data.metric} | {mean:.2%} | {each} | {data.target:.1%}, {verdict} | {max(seconds):.1f} s |"
    )
    return row, data.met_by(mean)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run accuracy", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the data sets, at any depth, under their published names")
    parser.add_argument("--only", choices=DATA_SETS, action="append")
    parser.add_argument("--seeds", type=int, default=3, choices=range(1, 101), metavar="N")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--ingot", default="build/release/bin/ingot")
    arguments = parser.parse_args()

    results = []
    for data in (DATA_SETS[name] for name in arguments.only or DATA_SETS):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                split = data.split(arguments.folder, Path(scratch))
            except FileNotFoundError as missing:
                print(f"{data.title}: {arguments.folder} has no {missing}. See {data.home}", file=sys.stderr)
                continue
            results.append(measure(data, split, Path(scratch), arguments))
    if not results:
        return 2
    print("| Data | Measure | Mean | Each seed | Target | Slowest run |\n| --- | --- | --- | --- | --- | --- |")
    print("\n".join(row for row, _ in results))
    return 0 if all(met for _, met in results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BenchError, OSError, tarfile.TarError) as error:
        sys.exit(str(error))
