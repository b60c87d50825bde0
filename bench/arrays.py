"""Times reductions and a fused chain in Ingot, NumPy and PyTorch, and prints a Markdown table.

Each round gives every library a block of calls of its own, after a pause in which the threads of the one before
stop spinning. A figure is the best of the rounds' medians. A ratio above 1 means that Ingot is faster.
"""

import argparse
import math
import re
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

import ingot as ig

PAUSE_SECONDS = 0.03


class Case(NamedTuple):
    name: str
    ingot: Callable[..., Any]
    numpy: Callable[..., Any]
    torch: Callable[..., Any]
    operands: int = 1


def numpy_softmax(x: Any, axis: int) -> Any:
    y = x - x.max(axis, keepdims=True)
    np.exp(y, out=y)
    y /= y.sum(axis, keepdims=True)
    return y


def chain(library: Any, x: Any, y: Any) -> Any:
    return library.tanh(x * y + 0.5) * x - 2 * y


def cases() -> list[Case]:
    reductions = {
        "sum": (ig.sum, np.add.reduce, torch.sum),
        "max": (ig.max, np.maximum.reduce, torch.amax),
        "softmax": (ig.softmax, numpy_softmax, torch.softmax),
    }
    return [
        *(
            Case(f"{name}, axis {axis}", partial(ours, axis=axis), partial(nps, axis=axis), partial(pts, dim=axis))
            for name, (ours, nps, pts) in reductions.items()
            for axis in (0, 1)
        ),
        Case("chain", partial(chain, ig), partial(chain, np), partial(chain, torch), operands=2),
    ]


def median_seconds(call: Callable[[], Any], seconds: float) -> float:
    """The median time of a call, over a block of about `seconds`."""
    time.sleep(PAUSE_SECONDS)
    call()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(case: Case, shape: tuple[int, int], options: argparse.Namespace) -> list[float]:
    """Seconds a call for Ingot, NumPy and PyTorch, which read the same memory and must agree."""
    arrays = [np.random.default_rng(i).standard_normal(shape, np.float32) for i in range(case.operands)]
    inputs = [ig.input(f"x{i}", ("rows", "columns")) for i in range(case.operands)]
    compiled = ig.compile(inputs, [case.ingot(*inputs)], threads=options.threads)
    calls = [
        partial(compiled, *map(ig.from_dlpack, arrays)),
        partial(case.numpy, *arrays),
        partial(case.torch, *map(torch.from_numpy, arrays)),
    ]
    expected = calls[2]().numpy()
    for result in (calls[0]()[0], calls[1]()):
        np.testing.assert_allclose(result, expected, atol=1e-4 * abs(expected).max(), err_msg=case.name)
    rounds = [[median_seconds(call, options.seconds) for call in calls] for _ in range(options.rounds)]
    return [min(times) for times in zip(*rounds, strict=True)]


def scalar_call_seconds() -> float:
    x = ig.input("x", (), ig.float64)
    f = ig.compile([x], [x * x + 1])
    return min(timeit.repeat("f(1.5)", globals={"f": f}, number=20_000, repeat=9)) / 20_000


def import_seconds() -> float:
    program = "import time, numpy; t = time.perf_counter(); import ingot; print(time.perf_counter() - t)"
    return statistics.median(float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the cases whose names match")
    parser.add_argument("--powers", type=int, nargs="+", default=[3, 4, 5, 6, 7], help="sizes, as powers of ten")
    parser.add_argument("--columns", type=int, help="the length of a row (default: about square)")
    parser.add_argument("--threads", type=int, default=0, help="for Ingot and PyTorch (default: their own)")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.05, help="the length of a block")
    options = parser.parse_args()
    if options.threads:
        torch.set_num_threads(options.threads)

    print("| Case | Shape | Ingot, µs | NumPy, µs | PyTorch, µs | Ratio to the better peer |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    for case in cases():
        for power in options.powers if re.search(options.pattern, case.name) else []:
            columns = options.columns or 10 ** math.ceil(power / 2)
            shape = (max(1, 10**power // columns), columns)
            ours, *peers = measure(case, shape, options)
            times = " | ".join(f"{1e6 * seconds:.1f}" for seconds in (ours, *peers))
            print(f"| {case.name} | {shape[0]} x {shape[1]} | {times} | {min(peers) / ours:.2f} |", flush=True)
    print(f"\nA compiled scalar function costs {1e6 * scalar_call_seconds():.2f} µs a call.")
    print(f"Importing ingot takes {1e3 * import_seconds():.0f} ms beyond NumPy.")


if __name__ == "__main__":
    main()
