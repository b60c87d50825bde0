#!/usr/bin/env python3
"""Renders the lines of a text in several fonts, as data for `ingot train --task transcribe`."""

import argparse
import csv
import random
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

# From Debian's fonts-dejavu-core, fonts-liberation and fonts-freefont-ttf.
FONTS = [
    "DejaVuSans.ttf",
    "DejaVuSerif.ttf",
    "DejaVuSansMono.ttf",
    "LiberationSans-Regular.ttf",
    "LiberationSerif-Regular.ttf",
    "LiberationSerif-Italic.ttf",
    "FreeSerifBold.ttf",
    "FreeMono.ttf",
]
SIZES = [20, 24, 28, 32, 36]
TRAIN_LINES, TEST_LINES = 10_000, 1000


def load_fonts() -> list[ImageFont.FreeTypeFont]:
    fonts = []
    for name in FONTS:
        try:
            fonts += [ImageFont.truetype(name, size, layout_engine=ImageFont.Layout.BASIC) for size in SIZES]
        except OSError as error:
            raise OSError(f"No font {name}: install fonts-dejavu-core fonts-liberation fonts-freefont-ttf.") from error
    return fonts


def render(line: str, font: ImageFont.FreeTypeFont, dice: random.Random) -> Image.Image:
    """With margins, paper and ink that differ from line to line."""
    left, top, right, bottom = (dice.randint(1, 4) for _ in range(4))
    size = (left + round(font.getlength(line)) + right, top + sum(font.getmetrics()) + bottom)
    image = Image.new("L", size, dice.randint(200, 255))
    ImageDraw.Draw(image).text((left, top), line, fill=dice.randint(0, 70), font=font)
    return image


def render_text(source: Path, folder: Path, train: int = TRAIN_LINES, test: int = TEST_LINES) -> tuple[Path, Path]:
    """Writes train.csv from the first nine tenths of the text, and test.csv from the last. No line is in both."""
    lines = [" ".join(line.split()) for line in source.read_text(encoding="utf-8").splitlines()]
    cut = len(lines) * 9 // 10
    early = set(lines[:cut]) - {""}
    late = set(lines[cut:]) - early - {""}
    fonts = load_fonts()
    for part, pool, count in (("train", early, train), ("test", late, test)):
        dice = random.Random(part)
        (folder / part).mkdir(parents=True, exist_ok=True)
        with (folder / f"{part}.csv").open("w", newline="", encoding="utf-8") as file:
            listing = csv.writer(file)
            listing.writerow(("path", "transcript"))
            for number, line in enumerate(dice.sample(sorted(pool), min(count, len(pool)))):
                render(line, dice.choice(fonts), dice).save(folder / f"{part}/{number}.png", compress_level=1)
                listing.writerow((f"{part}/{number}.png", line))
    return folder / "train.csv", folder / "test.csv"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("folder", type=Path, help="gets the images, train.csv and test.csv")
    parser.add_argument("--train", type=int, default=TRAIN_LINES, metavar="LINES")
    parser.add_argument("--test", type=int, default=TEST_LINES, metavar="LINES")
    arguments = parser.parse_args()
    try:
        render_text(arguments.text, arguments.folder, arguments.train, arguments.test)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{error}\n")
