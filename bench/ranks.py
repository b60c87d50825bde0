#!/usr/bin/env python3
"""Times one-thread ranks against one process, and predicts the efficiency of larger jobs. Run it on an idle machine."""

import argparse
import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from process import BenchError, result_of

RANKS = (2, 4, 16, 64, 256)
# Gbit/s, and the seconds that a small message is assumed to take there.
NETWORKS = ((1, 50e-6), (10, 20e-6), (100, 3e-6))
# The small sums that a step waits for in turn: sizes, the loss, failures, and the trainer's vote.
WAITS = 4
BLOCK = 32
# Block momentum averages the optimizer's state with the weights; Adam's is twice their size.
BLOCK_COPIES = 3


@dataclass(frozen=True)
class Timing:
    seconds: float
    bytes_sent: float


def measure(commands: Sequence[Sequence[str]], rounds: int) -> list[Timing]:
    """The median for each command. They take turns, so that a change in the machine's speed touches all alike."""
    results = [[result_of("ingot", command, ["step_ms"]) for command in commands] for _ in range(rounds)]
    return [
        Timing(statistics.median(r["step_ms"] for r in runs) / 1e3, runs[0].get("bytes_sent", 0))
        for runs in zip(*results, strict=True)
    ]


def network_seconds(two: Timing, ranks: int, gigabits: float, latency: float) -> float:
    """Of two ranks, each sends the gradients' size; of n, 2 (n - 1) / n times that. Nothing is taken to overlap."""
    return 2 * (ranks - 1) / ranks * two.bytes_sent * 8 / (gigabits * 1e9) + WAITS * 2 * math.log2(ranks) * latency


def print_prediction(one: Timing, exact: Timing, one_bit: Timing) -> None:
    print(f"| Predicted efficiency | Gbit/s | {' | '.join(f'{n} ranks' for n in RANKS)} |")
    print("| --- " * (2 + len(RANKS)) + "|")
    blocks = Timing(one.seconds + BLOCK_COPIES * (exact.seconds - one.seconds) / BLOCK, BLOCK_COPIES * exact.bytes_sent)
    for name, two, steps in (("exact", exact, 1), ("1-bit", one_bit, 1), (f"blocks of {BLOCK}", blocks, BLOCK)):
        for network in NETWORKS:
            shares = (one.seconds / (two.seconds + network_seconds(two, n, *network) / steps) for n in RANKS)
            print(f"| {name} | {network[0]} | {' | '.join(f'{share:.0%}' for share in shares)} |")


def report(workload: str, options: argparse.Namespace) -> None:
    alone = [options.ingot, "bench", workload, "--threads", "1", "--seconds", str(options.seconds), "--json"]
    two = ["mpirun", "--allow-run-as-root", "-n", "2", *alone]
    one, exact, one_bit = measure([alone, two, [*two, "--one-bit"]], options.rounds)
    print(f"\n| `{workload}`, measured | Step, ms | Throughput | Bytes that a rank sends in a step |")
    print("| --- " * 4 + "|")
    for name, ranks, timing in (("one process", 1, one), ("two ranks", 2, exact), ("two ranks, 1-bit", 2, one_bit)):
        speed = ranks * one.seconds / timing.seconds
        print(f"| {name} | {1e3 * timing.seconds:.2f} | {speed:.2f} | {timing.bytes_sent:,.0f} |")
    print()
    print_prediction(one, exact, one_bit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["cnn"])
    parser.add_argument("--ingot", default="build/release/bin/ingot")
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    try:
        for workload in options.workloads:
            report(workload, options)
    except BenchError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
