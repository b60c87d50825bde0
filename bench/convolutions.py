#!/usr/bin/env python3
"""Times a sweep of convolution shapes in Ingot and PyTorch, and prints a Markdown table.

Both read the same channels-last memory, in float32, and must agree. Backward is both gradients. The two take turns,
and a figure is the best of the rounds. A ratio above 1 means that Ingot is faster.
"""

import argparse
import re
import sys
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

import ingot as ig
from peers import keep_freed_memory
from turns import Call, best_seconds

LEAST_RATIO = 0.7


class Case(NamedTuple):
    name: str
    shape: tuple[int, ...]  # [batch, spatial..., channels]
    filters: int
    size: int
    stride: int = 1
    groups: int = 1
    dilation: int = 1
    transposed: bool = False

    @property
    def padding(self) -> int:
        return (self.size - 1) // 2 * self.dilation if self.size > self.stride else 0


CASES = [
    Case("grey input", (64, 28, 28, 1), 32, 3),
    Case("colour input", (64, 32, 32, 3), 16, 3),
    Case("narrow 3x3", (64, 32, 32, 16), 16, 3),
    Case("narrow 3x3, stride 2", (64, 32, 32, 16), 32, 3, 2),
    Case("small images", (64, 8, 8, 64), 64, 3),
    Case("5x5", (64, 14, 14, 6), 16, 5),
    Case("odd channels, 3x3", (16, 27, 27, 19), 37, 3),
    Case("odd channels, 1x1", (16, 27, 27, 101), 67, 1),
    Case("three filters", (8, 64, 64, 32), 3, 3),
    Case("one image", (1, 56, 56, 64), 64, 3),
    Case("one small image", (1, 7, 7, 512), 512, 3),
    Case("tiny images", (64, 2, 2, 256), 256, 3),
    Case("one filter", (8, 64, 64, 32), 1, 1),
    Case("7x7 on small images", (16, 7, 7, 64), 64, 7),
    Case("dilated", (4, 33, 33, 128), 128, 3, dilation=6),
    Case("patches", (8, 128, 128, 3), 192, 16, 16),
    Case("ResNet-50 stem", (4, 224, 224, 3), 64, 7, 2),
    Case("ResNet-50 1x1, widening", (8, 56, 56, 64), 256, 1),
    Case("ResNet-50 1x1, narrowing", (8, 14, 14, 1024), 256, 1),
    Case("ResNet-50 1x1, last", (8, 7, 7, 512), 2048, 1),
    Case("ResNet-50 1x1, stride 2", (4, 56, 56, 256), 512, 1, 2),
    Case("ResNet-50 3x3, first", (8, 56, 56, 64), 64, 3),
    Case("ResNet-50 3x3, third", (8, 14, 14, 256), 256, 3),
    Case("ResNet-50 3x3, last", (8, 7, 7, 512), 512, 3),
    Case("ResNet-50 3x3, stride 2", (8, 28, 28, 256), 256, 3, 2),
    Case("32 groups", (8, 28, 28, 256), 256, 3, groups=32),
    Case("32 groups, narrow", (8, 28, 28, 128), 128, 3, groups=32),
    Case("depthwise 3x3, large", (8, 112, 112, 32), 32, 3, groups=32),
    Case("depthwise 3x3, wide", (16, 14, 14, 576), 576, 3, groups=576),
    Case("depthwise 3x3, stride 2", (8, 56, 56, 144), 144, 3, 2, groups=144),
    Case("depthwise 7x7", (8, 28, 28, 192), 192, 7, groups=192),
    Case("depthwise, dilated", (4, 33, 33, 256), 256, 3, groups=256, dilation=6),
    Case("depthwise, odd channels", (16, 28, 28, 58), 58, 3, groups=58),
    Case("depthwise, multiplier 2", (16, 28, 28, 32), 64, 3, groups=32),
    Case("transposed 4x4", (32, 8, 8, 128), 64, 4, 2, transposed=True),
    Case("transposed 2x2", (8, 28, 28, 128), 64, 2, 2, transposed=True),
    Case("transposed to colour", (32, 32, 32, 32), 3, 4, 2, transposed=True),
    Case("1-D", (32, 200, 128), 128, 5),
    Case("1-D, raw audio", (8, 16000, 1), 64, 10, 5),
    Case("1-D depthwise", (16, 250, 256), 256, 31, groups=256),
    Case("3-D", (2, 16, 28, 28, 16), 32, 3),
]


def passes(case: Case, threads: int) -> list[tuple[Call, Call]]:
    """Ingot's call and PyTorch's, forward and then backward. Each returns its tensors."""
    rank, channels = len(case.shape) - 2, case.shape[-1]
    rows, columns = (channels, case.filters) if case.transposed else (case.filters, channels)
    options = dict(stride=case.stride, padding=case.padding, dilation=case.dilation, groups=case.groups)
    generator = torch.Generator().manual_seed(0)
    images = torch.randn(case.shape, generator=generator)
    weight = torch.randn(rows, columns // case.groups, *[case.size] * rank, generator=generator)

    x, w = ig.input("x", ("batch", *case.shape[1:])), ig.variable(weight.numpy())
    y = (ig.nn.convolve_transposed if case.transposed else ig.nn.convolve)(x, w, **options)
    seed = torch.randn(case.shape[0], *y.shape[1:], generator=generator)
    g = ig.input("g", y.shape)
    forward = ig.compile([x], [y], threads=threads)
    backward = ig.compile([x, g], ig.grad(ig.sum(y * g), [x, w]), threads=threads)
    ours = [ig.from_dlpack(images), ig.from_dlpack(seed)]

    # PyTorch gets its weights channels-last too, which saves it a copy on each call.
    theirs = [images.movedim(-1, 1), weight.movedim(1, -1).contiguous().movedim(-1, 1)]
    settings = [[case.stride] * rank, [case.padding] * rank, [case.dilation] * rank, case.transposed, [0] * rank]

    def their_forward() -> list[torch.Tensor]:
        return [torch.ops.aten.convolution(*theirs, None, *settings, case.groups).movedim(1, -1)]

    def their_backward() -> list[torch.Tensor]:
        wanted = [True, True, False]
        slopes = torch.ops.aten.convolution_backward(seed.movedim(-1, 1), *theirs, None, *settings, case.groups, wanted)
        return [slopes[0].movedim(1, -1), slopes[1]]

    return [(partial(forward, ours[0]), their_forward), (partial(backward, *ours), their_backward)]


def compare(name: str, ours: Call, theirs: Call, options: argparse.Namespace) -> list[float]:
    for found, expected in zip(ours(), theirs(), strict=True):
        if not np.abs(np.asarray(found) - expected.numpy()).max() <= 1e-4 * expected.abs().max():
            sys.exit(f"{name}: Ingot's result differs from PyTorch's.")
    return best_seconds([ours, theirs], options, pause=0.02)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the cases whose names match")
    parser.add_argument("--threads", type=int, default=0, help="for both (default: their own)")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.05, help="the length of a turn")
    options = parser.parse_args()
    cases = [case for case in CASES if re.search(options.pattern, case.name)]
    if not cases:
        parser.error(f"no case matches '{options.pattern}'")
    keep_freed_memory()
    if options.threads:
        torch.set_num_threads(options.threads)

    print("| Case | Input | Filters | Forward, ms | PyTorch | Ratio | Backward, ms | PyTorch | Ratio |")
    print("| --- | --- |" + " ---: |" * 7)
    ratios = []
    for case in cases:
        cells = [case.name, " x ".join(map(str, case.shape)), str(case.filters)]
        for calls in passes(case, options.threads):
            ours, theirs = compare(case.name, *calls, options)
            ratios.append(theirs / ours)
            cells += [f"{1e3 * ours:.2f}", f"{1e3 * theirs:.2f}", f"{ratios[-1]:.2f}"]
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\nThe lowest ratio is {min(ratios):.2f}, and the geometric mean {np.exp(np.log(ratios).mean()):.2f}.")
    if min(ratios) < LEAST_RATIO:
        sys.exit(f"That is under {LEAST_RATIO}.")


if __name__ == "__main__":
    main()
