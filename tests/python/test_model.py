"""`Model`, on examples in memory."""

import datetime
import decimal
import json
from pathlib import Path

import numpy as np
import pytest

import ingot as ig

RUN = Path(__file__).parents[1] / "fixtures/run-v3"


def model_of(folder, task, encoder, features, outputs):
    """A model that is only a head, and that head's weight."""
    network = {"name": "m.toml", "text": "version = 1\nlayers = []"}
    model = {"format": "idx", "task": {"target": "", **task}, "network": network, "inputs": [{"name": "x", **encoder}]}
    (folder / "model.json").write_text(json.dumps({"format_version": 3, "model": model}))
    weight = np.random.default_rng(0).normal(size=(outputs, features)).astype(np.float32) / features
    ig.save(folder / "weights.safetensors", {"head.weight": weight, "head.bias": np.zeros(outputs, np.float32)})
    return ig.Model.load(folder), weight


def test_texts_are_predicted_learned_and_saved(tmp_path):
    model = ig.Model.load(RUN, lr=0.1)
    assert (model.task, model.inputs, model.classes) == ("classify", ["text"], ["HUM", "LOC"])
    assert [answer.text for answer in model.predict(["who", {"text": "where"}])] == ["HUM", "LOC"]
    original = model.clone()
    losses = [model.train_step(["who"], ["LOC"]) for _ in range(40)]
    assert losses[-1] < losses[0] / 2
    model.save(tmp_path / "run")
    assert ig.Model.load(tmp_path / "run").evaluate(["who"], ["LOC"])["accuracy"] == 1
    assert original.predict("who").text == "HUM"
    assert "conv1" in model.inspect()
    with pytest.raises(ig.InputError, match="example 2: 'text' should be a string"):
        model.predict(["who", 3])


def test_an_array_gives_what_numpy_does(tmp_path):
    layout = [{"dtype": "float32", "shape": [3]}]
    encoder = {"kind": "numbers", "shape": [3], "mean": [1], "stddev": [2], "layout": layout}
    model, weight = model_of(tmp_path, {"name": "classify", "classes": ["0", "1"]}, encoder, 3, 2)
    x = np.array([1.0, 5.0, -2.0])
    odds = np.exp(weight @ ((x - 1) / 2))
    expected = odds / odds.sum()
    np.testing.assert_allclose(model.predict(x).probabilities, expected, rtol=1e-5)
    assert model.evaluate([x, x], np.array([1, 1]))["loss"] == pytest.approx(-np.log(expected[1]), rel=1e-5)
    with pytest.raises(ig.InputError, match="should be an array of 3 numbers"):
        model.predict(np.zeros((2, 3)))


def test_an_image_may_have_any_size(tmp_path):
    layout = [{"dtype": "uint8", "shape": [2, 2, 1]}]
    encoder = {"kind": "image", "height": 2, "width": 2, "mean": [0], "stddev": [100], "layout": layout}
    model, weight = model_of(tmp_path, {"name": "classify", "classes": ["a", "b"]}, encoder, 4, 2)
    odds = np.exp(2 * weight.sum(1))
    for answer in model.predict([np.full((2, 2), 200, np.uint8), np.full((9, 5, 3), 200, np.uint8)]):
        np.testing.assert_allclose(answer.probabilities, odds / odds.sum(), rtol=1e-5)
    with pytest.raises(ig.Error, match=r"this is uint8\[2, 2, 4\]"):
        model.predict(np.zeros((2, 2, 4), np.uint8))
    with pytest.raises(ig.Error, match="as its path"):
        model.predict(type("PillowImage", (), {"getexif": None})())


def test_a_sound_may_have_any_rate(tmp_path):
    encoder = {"kind": "audio", "rate": 8000, "layout": [{"dtype": "float32", "shape": [80], "ragged": True}]}
    model, _ = model_of(tmp_path, {"name": "classify", "classes": ["a", "b"]}, encoder, 80, 2)
    low, high = (model.predict((np.sin(np.arange(rate) * 3000 / rate), rate)) for rate in (8000, 22050))
    silent = model.predict((np.zeros(8000), 8000))
    assert abs(low.probabilities[0] - high.probabilities[0]) < abs(low.probabilities[0] - silent.probabilities[0]) / 10


def test_a_row_may_hold_what_numpy_and_databases_give(tmp_path):
    rows = "".join(f"2024-01-{day:02},{day * 7 % 10}.5,{day % 2}\n" for day in range(1, 20))
    (tmp_path / "t.csv").write_text("day,price,y\n" + rows)
    ig.train(tmp_path / "t.csv", tmp_path / "run", steps=1)
    model = ig.Model.load(tmp_path / "run")
    expected = model.predict({"day": datetime.date(2024, 1, 5), "price": 2.5}).probabilities
    row = {"Day": np.datetime64("2024-01-05"), "price": decimal.Decimal("2.5"), "unused": object()}
    assert model.predict(row).probabilities == expected
    with pytest.raises((ig.Error, TypeError), match="datetime64"):
        ig.asarray(np.datetime64("2024-01-05"))
