"""A copy is one however it is spelled or saved: for the split, for the test's overlap, and for what a run stores."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.io.wavfile
from PIL import Image

import ingot as ig

FIXTURES = Path(__file__).parents[1] / "fixtures"
LINEAR = "version = 1\nlayers = []\n"


def train(folder, model=LINEAR, **options):
    """What a run on t.csv logs, and its result."""
    shutil.rmtree(folder / "run", ignore_errors=True)
    (folder / "m.toml").write_text(model)
    messages = []
    previous = ig.set_log_sink(lambda _, message: messages.append(message))
    try:
        result = ig.train(folder / "t.csv", folder / "run", model=folder / "m.toml", steps=1, threads=2, **options)
    finally:
        ig.set_log_sink(previous)
    return "\n".join(messages), result


def write_rows(path, header, spellings, kinds):
    """Each kind of row is a class. One that stays together cannot be held out, since its class must be trained on."""
    path.write_text(header + "".join(f"{spell(i)},c{i}\n" for spell in spellings for i in kinds))


SPELLINGS = {
    "number": [lambda i: f"{i / 8 + 0.1}", lambda i: f"{i / 8 + 0.1:.6f}", lambda i: f"{np.float32(i / 8 + 0.1):.12e}"],
    "date": [lambda i: f"2024-03-{i + 1:02}", lambda i: f"{i + 1} Mar 2024", lambda i: f"202403{i + 1:02}"],
    "category": [str, lambda i: f"+{i}", lambda i: f"{i}.0"],
    "text": [lambda i: f"see page {i}!", lambda i: f"see  page {i} !", lambda i: f"See page\u00a0{i}!"],
}


@pytest.mark.parametrize("kind", SPELLINGS)
def test_a_row_in_another_spelling_is_a_copy(kind, tmp_path):
    first, second, third = SPELLINGS[kind]
    write_rows(tmp_path / "t.csv", "x,y\n", [first, second], range(24))
    write_rows(tmp_path / "test.csv", "x,y\n", [third], range(19, 29))
    notices, result = train(tmp_path, test=tmp_path / "test.csv", **{kind: "x"})
    assert "overlaps the training data: 5 of its 10 examples" in notices
    assert result.validation is None


def test_a_stream_leaves_out_copies_in_another_spelling(tmp_path):
    def left_out(formats):
        rows = [f"{i / 4:{each}},{'ab'[i % 2]}\n" for each in formats for i in range(1, 1000, 3)]
        (tmp_path / "t.csv").write_text("x,y\n" + "".join(rows))
        notices, _ = train(tmp_path, window=0.002)
        return next(line for line in notices.splitlines() if "copies of held-out" in line)

    # The rows are equally long, so the pieces and the sample are the same.
    assert left_out([">8.2f", ">8.3f", ">8.4f"]) == left_out([">8.2f"] * 3)


def test_a_row_of_an_array_is_a_copy_in_another_dtype(tmp_path, capfd):
    x, y = np.random.default_rng(0).normal(size=(30, 3)), np.arange(30) % 2
    np.savez(tmp_path / "t.npz", x_train=x[:20], y_train=y[:20], x_test=np.float32(x[17:]), y_test=y[17:])
    ig.train(tmp_path / "t.npz", tmp_path / "run", steps=1, threads=1)
    assert "3 of its 13 examples" in capfd.readouterr().err


def test_many_copies_of_few_measurements_stay_together(tmp_path):
    write_rows(tmp_path / "t.csv", "x,y\n", [lambda i: i * 0.37] * 12, range(30))
    assert train(tmp_path)[1].validation is None
    write_rows(tmp_path / "t.csv", "x,y\n", [lambda i: i * 0.37] * 12, range(5))
    assert train(tmp_path)[1].validation["examples"] == 6


def overlap_of(folder, originals, others):
    for name, files in (("t.csv", originals), ("test.csv", others)):
        (folder / name).write_text("path,label\n" + "".join(f"{file},{'ab'[i % 2]}\n" for i, file in enumerate(files)))
    model = 'version = 1\nlayers = [{ type = "flatten" }]\n' if originals[0].endswith("g") else LINEAR
    return train(folder, model, test=folder / "test.csv")[0]


def test_an_image_is_a_copy_by_its_pixels(tmp_path):
    images = [Image.fromarray(each) for each in np.random.default_rng(0).integers(0, 256, (40, 8, 8), np.uint8)]
    originals = [f"{i}.png" for i in range(39)] + ["39.jpg"]
    for image, name in zip(images, originals, strict=True):
        image.save(tmp_path / name)
    images[0].save(tmp_path / "a.png", dpi=(72, 72), compress_level=0)
    images[17].convert("RGBA").save(tmp_path / "b.png")
    Image.open(tmp_path / "39.jpg").save(tmp_path / "c.png")
    images[1].putpixel((7, 7), images[1].getpixel((7, 7)) ^ 1)
    images[1].save(tmp_path / "d.png")
    assert "3 of its 4 examples" in overlap_of(tmp_path, originals, ["a.png", "b.png", "c.png", "d.png"])


def test_a_recording_is_a_copy_by_its_samples(tmp_path):
    sounds = np.random.default_rng(0).integers(-9000, 9000, (3, 800), np.int16)
    files = {"0": sounds[0], "1": sounds[1], "a": np.float32(sounds[0] / 32768), "b": np.c_[sounds[1], sounds[1]]}
    for name, samples in (files | {"c": sounds[2]}).items():
        scipy.io.wavfile.write(tmp_path / f"{name}.wav", 8000, samples)
    assert "2 of its 3 examples" in overlap_of(tmp_path, ["0.wav", "1.wav"], ["a.wav", "b.wav", "c.wav"])


def test_a_row_that_comes_twice_is_not_stored(tmp_path):
    rows = [f"plain text {i},{i}.5,,{'ab'[i % 2]}\n" for i in range(30)] + ["hello,1.5,,a\n"] * 11
    (tmp_path / "t.csv").write_text("note,pay,dose,y\n" + "".join(rows) + "my zqword,987654.25,7391.25,b\n" * 2)
    train(tmp_path, text="note", validation=0)
    stored = (tmp_path / "run/model.json").read_text() + (tmp_path / "run/report.html").read_text()
    assert [secret for secret in ("zqwo", "987654", "7391") if secret in stored] == []
    assert '"hello"' in stored
    assert '"plain"' in stored


def test_a_run_that_starts_from_version_three_forgets_its_rare_words(tmp_path):
    shutil.copytree(FIXTURES / "stopped-run-v3", tmp_path / "old")
    ig.train(tmp_path / "old/data.csv", tmp_path / "run", init=tmp_path / "old/run", steps=1, validation=0)
    old, new = (
        {spec["name"]: spec for spec in json.loads((tmp_path / run / "model.json").read_text())["model"]["inputs"]}
        for run in ("old/run", "run")
    )
    header, *rows = (line.split(",") for line in (tmp_path / "old/data.csv").read_text().lower().splitlines())
    for name, tokens in (("note", "words"), ("town", "values")):
        cells = [row[header.index(name)].split() for row in rows]
        kept = {count: set() for count in (1, 2)}
        for before, after in zip(old[name][tokens], new[name][tokens], strict=True):
            if count := sum(before in cell for cell in cells):
                kept[min(count, 2)].add(before == after)
        assert kept == {1: {False}, 2: {True}}
    assert len(ig.Model.load(tmp_path / "run").predict_file(tmp_path / "old/data.csv")) == len(rows)
