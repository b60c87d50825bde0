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


def every_fifth(name: str, header_lines: int) -> Callable[[Path, Path], Split]:
    """Holds out every fifth row of that file, from the first."""

    def split(folder: Path, scratch: Path) -> Split:
        lines = find(folder, name).read_bytes().splitlines()
        header, rows = lines[:header_lines], lines[header_lines:]
        train, test = scratch / f"train-{name}", scratch / f"test-{name}"
        train.write_bytes(b"\n".join(header + [row for i, row in enumerate(rows) if i % 5 != 0]))
        test.write_bytes(b"\n".join(header + rows[::5]))
        return train, test

    return split


def fashion(folder: Path, _: Path) -> Split:
    """A folder with its published name, or else Debian's. MNIST's files have the same names."""
    found = min(folder.rglob("fashion-mnist"), default=Path("/usr/share/datasets/fashion-mnist"))
    files = find(found, "train-images*").parent
    return files, files


def shakespeare(folder: Path, scratch: Path) -> Split:
    """Holds out the last tenth."""
    text = find(folder, "*shakespeare/input.txt").read_bytes()
    train, test = scratch / "train.txt", scratch / "test.txt"
    train.write_bytes(text[: len(text) * 9 // 10])
    test.write_bytes(text[len(text) * 9 // 10 :])
    return train, test


def rendered_lines(folder: Path, scratch: Path) -> Split:
    from render_lines import render_text  # only this data set needs Pillow

    return render_text(find(folder, "*shakespeare/input.txt"), scratch)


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
    flags: str = ""

    def shown(self, score: float) -> str:
        return f"{score:.3f}" if self.metric in ("loss", "rmse") else f"{score:.2%}"

    def met_by(self, score: float) -> bool:
        return score >= self.target if self.metric == "accuracy" else score <= self.target


UCI = "https://archive.ics.uci.edu/dataset"
CHAR_RNN = "https://github.com/karpathy/char-rnn"
DATA_SETS = {
    "penguins": DataSet(
        "Palmer penguins",
        "https://allisonhorst.github.io/palmerpenguins/",
        every_fifth("penguins.csv", header_lines=1),
        "accuracy",
        0.97,
        "--target species",
    ),
    "wine": DataSet(
        "Red wine",
        f"{UCI}/186/wine+quality",
        every_fifth("winequality-red.csv", header_lines=1),
        "rmse",
        0.62,
        "--target quality --task regress",
    ),
    "trec": DataSet("TREC questions", "https://cogcomp.seas.upenn.edu/Data/QA/QC/", trec, "accuracy", 0.90),
    "sms": DataSet(
        "SMS spam",
        f"{UCI}/228/sms+spam+collection",
        every_fifth("SMSSpamCollection", header_lines=0),
        "accuracy",
        0.983,
    ),
    "digits": DataSet("Spoken digits", "https://github.com/Jakobovski/free-spoken-digit-dataset", digits, "wer", 0.05),
    "fashion": DataSet("Fashion-MNIST", "https://github.com/zalandoresearch/fashion-mnist", fashion, "accuracy", 0.92),
    "lines": DataSet("Rendered lines", CHAR_RNN, rendered_lines, "cer", 0.02),
    "shakespeare": DataSet(
        "Tiny Shakespeare", CHAR_RNN, shakespeare, "loss", 1.90, "--task language --batch 12 --steps 2000"
    ),
}


def measure(data: DataSet, split: Split, scratch: Path, arguments: argparse.Namespace) -> tuple[str, bool]:
    """A row of the table, and whether the target is met."""
    scores, seconds = [], []
    for seed in range(arguments.seeds):
        print(f"{data.title}, seed {seed}", file=sys.stderr)
        command = [arguments.ingot, "train", str(split[0]), "--test", str(split[1]), "--out", f"{scratch}/run{seed}"]
        command += ["--seed", str(seed), "--device", arguments.device, "--json", *data.flags.split()]
        start = time.perf_counter()
        scores.append(result_of("ingot", command, ["test"])["test"][data.metric])
        seconds.append(time.perf_counter() - start)
    mean = statistics.mean(scores)
    verdict = "met" if data.met_by(mean) else "missed"
    each = ", ".join(map(data.shown, scores))
    cells = [data.title, data.metric, data.shown(mean), each, f"{data.shown(data.target)}, {verdict}"]
    row = f"| {' | '.join(cells)} | {max(seconds):.1f} s |"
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
    except (BenchError, ImportError, OSError, tarfile.TarError) as error:
        sys.exit(str(error))
