#!/usr/bin/env python3
"""What a workload costs besides its steady step: the first step, the peak memory, and the gain from a second thread."""

import argparse
import statistics
import sys
from pathlib import Path

import workloads
from process import BenchError, result_of

PEERS_SCRIPT = Path(__file__).with_name("peers.py")
# torch.compile only adds to PyTorch's memory.
LEAN_PEERS = ("torch", "jax")
HEADER = """\
| Workload | First step less a steady one, ms | Peak, MiB | Leanest peer's, MiB | Share | Two threads over one |
| --- | ---: | ---: | ---: | ---: | ---: |"""


def row(name: str, options: argparse.Namespace) -> str:
    def ingot(threads: int) -> dict[str, float]:
        command = [options.ingot, "bench", name, "--threads", str(threads), "--seconds", "0.5", "--json"]
        return result_of(f"{name} in ingot", command, ("step_ms", "first_step_ms", "peak_mib"))

    def peak_of(peer: str) -> float:
        command = [sys.executable, str(PEERS_SCRIPT), peer, name, "--lean", "--seconds", "0.5"]
        return float(result_of(f"{name} in {peer}", command, ("peak_mib",))["peak_mib"])

    pairs = [(ingot(1), ingot(2)) for _ in range(options.rounds)]
    start = statistics.median(two["first_step_ms"] - two["step_ms"] for _, two in pairs)
    gain = statistics.median(one["step_ms"] / two["step_ms"] for one, two in pairs)
    peak = max(two["peak_mib"] for _, two in pairs)
    leanest = min(map(peak_of, LEAN_PEERS))
    return f"| `{name}` | {start:.0f} | {peak:.0f} | {leanest:.0f} | {peak / leanest:.0%} | {gain:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ingot", required=True, metavar="PATH", help="the ingot executable")
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: the standard set")
    parser.add_argument("--rounds", type=int, default=5, help="pairs of Ingot's runs (default: 5)")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error(f"--rounds must be at least 1, got {options.rounds}")
    print(HEADER)
    try:
        for name in options.workloads or workloads.SETS["standard"]:
            print(row(name, options), flush=True)
    except BenchError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
