#!/usr/bin/env python3
"""Runs real ONNX models in Ingot and ONNX Runtime, and prints a Markdown table of their times.

The first run downloads the models from Hugging Face. At every size the two must agree, within 1e-4 of the largest
output. They take turns, and a figure is the best of the rounds. A ratio above 1 means that Ingot is faster.
"""

import argparse
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

import ingot as ig
from turns import best_seconds

TOLERANCE = 1e-4

Arguments = dict[str, Any]


def minilm(folder: Path) -> Path:
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", local_dir=folder / "minilm"))


def resnet18(folder: Path) -> Path:
    path = folder / "resnet18.onnx"
    if not path.exists():
        import timm
        import torch

        network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
        example, sizes = (torch.zeros(2, 3, 224, 224),), ({0: torch.export.Dim("batch")},)
        torch.onnx.export(network, example, path, input_names=["image"], dynamic_shapes=sizes, verbose=False)
    return path


def sentences(batch: int, length: int) -> Arguments:
    """Random tokens. The first sentence is whole, and the others are padded."""
    generator = np.random.default_rng(0)
    lengths = np.append(length, generator.integers(length // 2, length, batch - 1))
    mask = (np.arange(length) < lengths[:, None]).astype(np.int64)
    ids = generator.integers(1000, 30000, (batch, length)) * mask
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def images(batch: int) -> Arguments:
    return {"image": np.random.default_rng(0).standard_normal((batch, 3, 224, 224), np.float32)}


class Case(NamedTuple):
    name: str
    fetch: Callable[[Path], Path]
    arguments: Callable[..., Arguments]
    sizes: list[tuple[int, ...]]


CASES = [
    Case("all-MiniLM-L6-v2", minilm, sentences, [(1, 16), (1, 128), (16, 64), (4, 512)]),
    Case("resnet18", resnet18, images, [(1,), (16,)]),
]


class Pair:
    """One file, in both."""

    def __init__(self, path: Path, options: argparse.Namespace) -> None:
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = options.threads
        self.session = onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
        self.model = ig.onnx.load(path)
        self.options = options

    def ours(self, arguments: Arguments) -> Any:
        ordered = [arguments[value.name] for value in self.session.get_inputs()]
        return self.model.run(ordered, threads=self.options.threads)[0]

    def theirs(self, arguments: Arguments) -> Any:
        return self.session.run(None, arguments)[0]

    def difference(self, arguments: Arguments) -> float:
        expected = self.theirs(arguments)
        return float(np.abs(np.asarray(self.ours(arguments)) - expected).max() / np.abs(expected).max())

    def seconds(self, arguments: Arguments) -> list[float]:
        return best_seconds([lambda: self.ours(arguments), lambda: self.theirs(arguments)], self.options, pause=0.2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the models whose names match")
    parser.add_argument("--folder", type=Path, default=Path("build/models"), help="where the models are kept")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for both")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of a turn")
    options = parser.parse_args()
    cases = [case for case in CASES if re.search(options.pattern, case.name)]
    if not cases:
        parser.error(f"no model matches '{options.pattern}'")
    options.folder.mkdir(parents=True, exist_ok=True)

    print("| Model | Input | Difference | Ingot, ms | ONNX Runtime | Ratio |")
    print("| --- | --- |" + " ---: |" * 4)
    for case in cases:
        pair = Pair(case.fetch(options.folder), options)
        for sizes in case.sizes:
            arguments = case.arguments(*sizes)
            shape = " x ".join(map(str, next(iter(arguments.values())).shape))
            difference = pair.difference(arguments)
            if not difference <= TOLERANCE:
                sys.exit(f"{case.name}, {shape}: Ingot's result differs from ONNX Runtime's by {difference:.1e}.")
            ours, theirs = pair.seconds(arguments)
            cells = [f"{difference:.1e}", f"{1e3 * ours:.2f}", f"{1e3 * theirs:.2f}", f"{theirs / ours:.2f}"]
            print(f"| {case.name} | {shape} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
