"""Exported models, fed by the recipe in docs/interfaces/export.md, answer as `Model.predict` does."""

import csv
import datetime
import json
import re
import wave
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ingot as ig
from exported import session_for

ROOT = Path(__file__).parents[2]
RECIPE = {}
exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/interfaces/export.md").read_text(), re.DOTALL)[1], RECIPE)

WORDS = (
    "The NASA probe didn't land in 1960s Straße, e.g. at 3.5 km; élan 1,000 I\u2018m a@b.com ÉCOLE x2 well-known ..."
)


def write_table(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def sentence(rng, length):
    return " ".join(rng.choice(WORDS.split(), length))


# Each kind of data gives its path, the options to train on it, and five examples.


def table(folder, rng, task="classify"):
    def row():
        moment = datetime.datetime(1999, 1, 1) + datetime.timedelta(hours=int(rng.integers(30_000)))
        values = {"price": round(1e6 + rng.normal(), 4), "when": str(moment), "colour": rng.choice(["Red", "blue"])}
        gaps = {name: None if rng.random() < 0.1 else value for name, value in values.items()}
        return gaps | {
            "logits": rng.integers(2),
            "town": f"t{rng.integers(80)}",
            "note": sentence(rng, rng.integers(1, 6)),
        }

    rows = [row() | {"y": 1e4 + rng.normal() if task == "regress" else "ab"[i % 2]} for i in range(400)]
    options = {"task": task, "target": "y", "category": ["town"], "text": ["note"], "number": ["logits"]}
    odd = [
        {"price": None, "when": None, "colour": None, "town": None, "note": ""},
        {"price": 2e6, "when": "2000-02-29", "colour": " RED", "town": "unheard of"},
        {"when": "1900-02-28T23:00:00+02:00", "colour": "green"},
        dict.fromkeys(["price", "when", "colour", "town", "note"], np.nan),
        {"price": "NA", "when": "", "colour": "n/a"},
    ]
    return write_table(folder / "t.csv", rows), options, [row() | changes for changes in odd]


def amounts(folder, rng):
    return table(folder, rng, "regress")


def texts(folder, rng):
    (folder / "t.txt").write_text("".join(f"__label__{i % 3} {sentence(rng, 5)}\n" for i in range(12)))
    return (
        folder / "t.txt",
        {},
        ["", "Who? I\u2018m a@b.com", sentence(rng, 9), "didn\u2019t \uff4cand", sentence(rng, 3)],
    )


def language(folder, rng):
    (folder / "t.txt").write_text(sentence(rng, 150))
    return folder / "t.txt", {"task": "language"}, ["T", "new ¿", sentence(rng, 30), "e\u0301lan", "The NASA"]


def in_classes(folder, pixels):
    for i in range(len(pixels)):
        (folder / "images" / "ab"[i % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels[i]).save(folder / "images" / "ab"[i % 2] / f"{i}.png")
    return folder / "images"


def images(folder, rng):
    pixels = rng.integers(256, size=(11, 9, 12, 3), dtype=np.uint8)
    return in_classes(folder, pixels[:6]), {}, list(pixels[6:])


def scans(folder, rng):
    """Of 16 bits, of which they use few."""
    pixels = rng.integers(9000, 9400, size=(11, 9, 12), dtype=np.uint16)
    return in_classes(folder, pixels[:6]), {}, list(pixels[6:])


def icons(folder, rng):
    """White, on nothing. The examples are their files."""
    pixels = np.stack([np.full((6, 9, 12), 255), rng.integers(256, size=(6, 9, 12))], -1).astype(np.uint8)
    return in_classes(folder, pixels), {}, [Image.open(path) for path in sorted(folder.rglob("*.png"))[:5]]


def transcripts(folder, names):
    return write_table(
        folder / "t.csv", [{"path": name, "transcript": "ab a"[: 1 + i % 4]} for i, name in enumerate(names)]
    )


def lines(folder, rng):
    pixels = [rng.integers(256, size=(32, width), dtype=np.uint8) for width in [40] * 6 + [33, 32, 47, 38, 61]]
    for i in range(6):
        Image.fromarray(pixels[i]).save(folder / f"{i}.png")
    return transcripts(folder, [f"{i}.png" for i in range(6)]), {}, pixels[6:]


def sounds(folder, rng):
    def sound(length):
        return (0.3 * np.sin(np.arange(length) * rng.uniform(0.1, 2)) + rng.normal(0, 0.01, length)).astype(np.float32)

    for i in range(6):
        with wave.open(str(folder / f"{i}.wav"), "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes((sound(2000) * 32767).astype("<i2").tobytes())
    examples = [sound(1039), sound(50), sound(1600), np.zeros(700, np.float32), sound(1681)]
    return transcripts(folder, [f"{i}.wav" for i in range(6)]), {}, examples


def calls(folder, rng):
    """Sounds in classes, whose probabilities show a small error in the frames."""
    path, _, examples = sounds(folder, rng)
    return path, {"task": "classify"}, examples


def arrays(folder, rng):
    np.savez(folder / "t.npz", x=rng.normal(size=(12, 3)), y=np.arange(12) % 2)
    return folder / "t.npz", {}, list(rng.normal(size=(5, 3)))


def streams(folder, rng):
    steps = [f"{i // 3} |word {rng.integers(9)}:1 |level {rng.normal():.2f} 1 |tag {i % 2}:1\n" for i in range(30)]
    (folder / "t.ctf").write_text("".join(steps))
    examples = [{"word": rng.integers(12, size=n), "level": rng.normal(size=(n, 2))} for n in (2, 1, 4, 6, 3)]
    return folder / "t.ctf", {"target": "tag"}, examples


RUNS = [
    ("table", table),
    ("table", amounts),
    ("mlp", arrays),
    ("mlp", images),
    ("mlp", scans),
    ("mlp", icons),
    ("cnn", images),
    ("resnet", images),
    ("textcnn", texts),
    ("rnn", texts),
    ("lstm", sounds),
    ("lstm", calls),
    ("gru", streams),
    ("crnn", lines),
    ("transformer", language),
    ("transformer", texts),
]


def targets_and_loss(exported, examples):
    """Some targets for a task that answers at each step, and the loss on them by the exported logits."""
    outputs = exported.run(examples)
    logits, steps, last = outputs["logits"], outputs["steps"], len(exported.labels) - 1
    if exported.task == "transcribe":
        ones = np.ones_like(steps)
        return ["b"] * len(steps), float(
            ig.nn.ctc_loss(logits, ones[:, None] * exported.labels.index("b"), steps, ones)
        )
    chances = np.concatenate([row[:n, last] for row, n in zip(outputs["probabilities"], steps, strict=True)])
    gap = " " if exported.task == "tag" else ""
    return [gap.join([exported.labels[last]] * n) for n in steps], -np.log(chances).mean()


def test_every_preset_is_tried():
    assert {preset for preset, _ in RUNS} == {path.stem for path in ROOT.glob("src/ingot/tasks/presets/*.toml")}


@pytest.mark.parametrize(("preset", "data"), RUNS)
def test_an_exported_preset_predicts_the_same(preset, data, tmp_path):
    path, options, examples = data(tmp_path, np.random.default_rng(0))
    ig.train(path, tmp_path / "run", model=preset, steps=2, batch=4, validation=0, threads=1, **options)
    model = ig.Model.load(tmp_path / "run", threads=1)
    model.export_onnx(tmp_path / "m.onnx")
    session_for(tmp_path / "m.onnx")
    exported = RECIPE["ExportedModel"](tmp_path / "m.onnx")
    for batch in (examples[:2], examples[2:]):
        given = [(x, 8000) for x in batch] if data in (sounds, calls) else batch
        expected = model.predict([x.filename for x in batch] if data is icons else given)
        if model.task == "regress":
            np.testing.assert_allclose(exported.predict(batch), [one.value for one in expected], 0, 1e-5)
            continue
        assert exported.predict(batch) == [one.text for one in expected]
        if model.task == "classify":
            chances = [one.probabilities for one in expected]
            np.testing.assert_allclose(exported.run(batch)["probabilities"], chances, 1e-5)
        else:
            targets, loss = targets_and_loss(exported, batch)
            assert loss == pytest.approx(model.evaluate(given, targets)["loss"], rel=1e-5)


def test_each_channel_of_a_recording_is_fed(tmp_path):
    sides = np.random.default_rng(0).integers(-9000, 9000, size=(4, 1000, 2)) // [1, 4]
    for i, samples in enumerate(sides):
        with wave.open(str(tmp_path / f"{i}.wav"), "wb") as file:
            file.setparams((2, 2, 8000, 0, "NONE", ""))
            file.writeframes(samples.astype("<i2").tobytes())
    path = transcripts(tmp_path, [f"{i}.wav" for i in range(4)])
    ig.train(path, tmp_path / "run", task="classify", model="rnn", steps=1, validation=0, threads=1)
    model = ig.Model.load(tmp_path / "run", threads=1)
    model.export_onnx(tmp_path / "m.onnx")
    chances = RECIPE["ExportedModel"](tmp_path / "m.onnx").run(sides / 32768)["probabilities"]
    np.testing.assert_allclose(chances, [one.probabilities for one in model.predict_file(path)], 1e-4)


def test_a_tables_features_are_those_of_training(tmp_path):
    """With no layers, each feature shows in the logits."""
    rng = np.random.default_rng(1)
    path, options, examples = table(tmp_path, rng)
    (tmp_path / "m.toml").write_text("version = 1\nlayers = []")
    ig.train(path, tmp_path / "run", model=tmp_path / "m.toml", steps=1, threads=1, **options)
    model = ig.Model.load(tmp_path / "run", threads=1)
    model.export_onnx(tmp_path / "m.onnx")
    exported = RECIPE["ExportedModel"](tmp_path / "m.onnx")
    specs = {spec["name"]: spec for spec in exported.inputs}
    assert specs["when"]["cycles"] == ["day", "week", "month", "year"]
    assert (bool(specs["colour"]["shares"]), bool(specs["town"]["shares"])) == (True, False)
    assert specs["logits"]["feeds"] == ["logits_"]
    days = [datetime.date(year, 1, 1) + datetime.timedelta(day) for year in (1900, 2000, 2023) for day in range(366)]
    rows = [examples[3] | {"when": day, "price": 1e6 + 3 * rng.normal()} for day in days]
    chances = [one.probabilities for one in model.predict(rows)]
    np.testing.assert_allclose(exported.run(rows)["probabilities"], chances, 1e-5)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["yes", "no"], [True, False, np.True_, 0, 1.0, "YES", None]),
        (["020", "030", "0"], [20, 30.0, "020", "00", 21]),
        (["020", "20"], [20, "020", "0020"]),
        (["0.10", "0.25"], [0.1, np.float32(0.25), ".250"]),
        (["x²", "x₂", "x2"], ["x²", "x₂", "x\uff12", "X2"]),
        (["NA", "EU", ""], ["NA", "eu", None, np.nan]),
    ],
)
def test_a_category_is_found_as_the_model_finds_it(cells, values, tmp_path):
    path = write_table(tmp_path / "t.csv", [{"x": cell, "y": f"c{i}"} for i, cell in enumerate(cells)] * 4)
    ig.train(path, tmp_path / "run", category="x", steps=5, validation=0, threads=1)
    model = ig.Model.load(tmp_path / "run", threads=1)
    model.export_onnx(tmp_path / "m.onnx")
    chances = RECIPE["ExportedModel"](tmp_path / "m.onnx").run(values)["probabilities"]
    np.testing.assert_allclose(chances, [one.probabilities for one in model.predict(values)], 1e-5)


@pytest.mark.parametrize("as_table", [False, True])
def test_a_run_from_an_onnx_file_is_exported(as_table, tmp_path):
    x, net = ig.input("x", ("batch", 2)), ig.nn.Weights(seed=0).training()
    ig.onnx.save(tmp_path / "old.onnx", [x], {"y": ig.nn.linear(net / "b", ig.tanh(ig.nn.linear(net / "a", x, 4)), 5)})
    points, labels = np.random.default_rng(0).normal(size=(12, 2)), np.arange(12) % 3
    if as_table:
        path = write_table(
            tmp_path / "t.csv", [{"u": u, "v": v, "y": y} for (u, v), y in zip(points, labels, strict=True)]
        )
        examples = [{"u": 0.5, "v": None}, {"u": -1.0, "v": 2.0}]
    else:
        np.savez(path := tmp_path / "t.npz", x=points, y=labels)
        examples = list(points[:2])
    ig.train(path, tmp_path / "run", model=tmp_path / "old.onnx", steps=2, validation=0, threads=1)
    model = ig.Model.load(tmp_path / "run", threads=1)
    model.export_onnx(tmp_path / "m.onnx")
    session_for(tmp_path / "m.onnx")
    chances = RECIPE["ExportedModel"](tmp_path / "m.onnx").run(examples)["probabilities"]
    np.testing.assert_allclose(chances, [one.probabilities for one in model.predict(examples)], 1e-5)


def test_an_older_run_has_the_metadata_that_it_had(tmp_path):
    ig.Model.load(ROOT / "tests/fixtures/run-v3").export_onnx(tmp_path / "m.onnx")
    stored = session_for(tmp_path / "m.onnx").get_modelmeta().custom_metadata_map["ingot"]
    assert json.loads(stored) == json.loads((ROOT / "tests/fixtures/export-v1.json").read_text()) | {
        "format_version": 2
    }
