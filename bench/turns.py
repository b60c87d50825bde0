"""Times calls into different libraries in one process, by turns."""

import argparse
import time
from collections.abc import Callable, Sequence
from typing import Any

Call = Callable[[], Any]


def best_seconds(calls: Sequence[Call], options: argparse.Namespace, pause: float) -> list[float]:
    """The least time of each call. In the `pause` before a turn, the other library's threads stop spinning."""
    # One thread's own time is not disturbed by other processes.
    clock = time.thread_time if options.threads == 1 else time.perf_counter

    def turn(call: Call) -> float:
        time.sleep(pause)
        times: list[float] = []
        while len(times) < 2 or sum(times) < options.seconds:
            start = clock()
            call()
            times.append(clock() - start)
        return min(times)

    rounds = [[turn(call) for call in calls] for _ in range(options.rounds)]
    return [min(times) for times in zip(*rounds, strict=True)]
