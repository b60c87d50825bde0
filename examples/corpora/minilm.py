"""Fine-tunes all-MiniLM-L6-v2 on 1,000 TREC questions, beside a text CNN that learns them from scratch.

    pip install huggingface_hub "tokenizers>=1"
    python examples/corpora/minilm.py FOLDER

FOLDER holds train_5500.label and TREC_10.label, from https://cogcomp.seas.upenn.edu/Data/QA/QC/.
The model, of 90 MB, is downloaded from Hugging Face.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import ingot as ig

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
CLASSES = ["ABBR", "DESC", "ENTY", "HUM", "LOC", "NUM"]


def write_both_ways(lines: list[str], tokenizer: Tokenizer, path: Path) -> None:
    """As text for Ingot's own models, and as arrays with the names of MiniLM's inputs."""
    path.with_suffix(".label").write_text("\n".join(lines), encoding="utf-8")
    encoded = tokenizer.compile().encode_batch([line.split(" ", 1)[1] for line in lines])
    np.savez(
        path.with_suffix(".npz"),
        input_ids=[question.ids for question in encoded],
        attention_mask=[question.attention_mask for question in encoded],
        label=[CLASSES.index(line.split(":")[0]) for line in lines],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--questions", type=int, default=1000)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()

    model = hf_hub_download(REPOSITORY, "onnx/model.onnx")
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    with tempfile.TemporaryDirectory() as scratch:
        train, test = Path(scratch, "train"), Path(scratch, "test")
        for name, count, path in ("train_5500.label", arguments.questions, train), ("TREC_10.label", None, test):
            write_both_ways((arguments.folder / name).read_text("latin-1").splitlines()[:count], tokenizer, path)

        for name, suffix, settings in (
            ("text CNN from scratch", ".label", {}),
            ("MiniLM, frozen", ".npz", {"model": model, "freeze": ["all"], "lr": 0.02}),
            ("MiniLM, fine-tuned", ".npz", {"model": model}),
        ):
            result = ig.train(
                train.with_suffix(suffix),
                Path(scratch, name),
                test=test.with_suffix(suffix),
                device=arguments.device,
                **settings,
            )
            print(f"{name:24}test accuracy {result.test['accuracy']:.1%}", flush=True)


if __name__ == "__main__":
    main()
