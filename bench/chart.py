#!/usr/bin/env python3
"""Draws the ratios that `compare.py --json` prints as a bar chart in SVG."""

import argparse
import json
import math
import sys
from html import escape
from pathlib import Path

DEFAULT_OUT = Path(__file__).resolve().parents[1] / "docs" / "speed.svg"
PEERS = {"torch": "PyTorch", "torch-compile": "torch.compile", "torch-graph": "CUDA graph", "jax": "JAX"}

WIDTH, LEFT, RIGHT, TOP, BOTTOM, ROW, BAR = 640, 130, 60, 62, 34, 26, 18
# An image cannot know the colour of the page around it, so the chart brings its own background.
PAPER, INK, GRID, FASTER, SLOWER, MEAN = "#f6f8fa", "#1f2328", "#d0d7de", "#2f6fba", "#c2570c", "#57606a"

Bar = tuple[str, float, str]  # the name, the ratio and the colour


def parse(line: str) -> tuple[list[Bar], str]:
    """The bars, and a caption that says what they are relative to."""
    result = json.loads(line)
    rows = result["workloads"]
    bars = [(str(row["workload"]), row["ratio"], FASTER if row["ratio"] >= 1 else SLOWER) for row in rows]
    if len(bars) > 1:
        bars.append(("geometric mean", result["geometric_mean"], MEAN))
    if not bars or not all(0 < ratio < math.inf for _, ratio, _ in bars):
        raise ValueError("it needs workloads with positive ratios")
    peers = [PEERS.get(side, side) for side in rows[0]["step_ms"] if side != "ingot"]
    against = f"the fastest of {', '.join(peers[:-1])} and {peers[-1]}" if len(peers) > 1 else peers[0]
    subject = f"The {result['set']} set, relative" if result.get("set") else "Relative"
    return bars, f"{subject} to {against}, on {str(result['device']).upper()}. Above 1, Ingot is faster."


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(content)}</text>'


def rule(x: float, bottom: float, attributes: str) -> str:
    return f'<path d="M{x:.1f} {TOP - 4}V{bottom}" {attributes}/>'


def draw(bars: list[Bar], caption: str) -> str:
    most = math.ceil(max(ratio for _, ratio, _ in bars))
    unit = (WIDTH - LEFT - RIGHT) / most
    bottom = TOP + ROW * len(bars)
    height = bottom + BOTTOM
    summary = ", ".join(f"{name} {ratio:.2f}" for name, ratio, _ in bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
        f' role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{INK}">',
        f"<title>{escape(f'{caption} {summary}')}</title>",
        f'<rect width="{WIDTH}" height="{height}" rx="6" fill="{PAPER}"/>',
        text(16, 24, "Speed of a training step", 'font-size="15" font-weight="bold"'),
        text(16, 43, caption, 'font-size="12"'),
    ]
    for tick in range(0, most + 1, math.ceil(most / 8)):
        parts.append(rule(LEFT + tick * unit, bottom, f'stroke="{GRID}"'))
        parts.append(text(LEFT + tick * unit, bottom + 18, str(tick), 'text-anchor="middle"'))
    for index, (name, ratio, colour) in enumerate(bars):
        y = TOP + ROW * index
        parts.append(text(LEFT - 8, y + 13.5, name, 'text-anchor="end"'))
        parts.append(f'<rect x="{LEFT}" y="{y}" width="{ratio * unit:.1f}" height="{BAR}" fill="{colour}"/>')
        parts.append(text(LEFT + max(ratio, 1) * unit + 6, y + 13.5, f"{ratio:.2f}", 'font-weight="bold"'))
    parts.append(rule(LEFT + unit, bottom, f'stroke="{INK}" stroke-dasharray="4 3"'))
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Example: ./run bench --json | bench/chart.py")
    parser.add_argument("results", nargs="?", type=Path, help="the output of compare.py (default: standard input)")
    parser.add_argument("--out", type=Path, default=DEFAULT_OUT, metavar="FILE", help="default: docs/speed.svg")
    options = parser.parse_args()
    if options.out.suffix != ".svg":
        parser.error(f"--out must end in .svg, got {options.out}")
    try:
        bars, caption = parse(options.results.read_text() if options.results else sys.stdin.read())
        options.out.write_text(draw(bars, caption), encoding="utf-8")
    except OSError as error:
        sys.exit(str(error))
    except (LookupError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        sys.exit(f"{options.results or 'Standard input'} is not the output of `compare.py --json`: {cause}")


if __name__ == "__main__":
    main()
