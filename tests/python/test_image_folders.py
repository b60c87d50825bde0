"""No class, image or shade is lost between a folder and its model."""

import json
import os

import numpy as np
import pytest
from PIL import Image

import ingot as ig


def put(folder, names, count=2, ending=".png", pixels=lambda rng, _: rng.integers(256, size=(4, 4), dtype=np.uint8)):
    rng = np.random.default_rng(0)
    for i, name in enumerate(names.split()):
        (folder / "data" / name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            Image.fromarray(pixels(rng, i)).save(
                folder / "data" / name / f"{number}{ending}", None if ending else "PNG"
            )


def train(folder, steps=1, **options):
    """The model's description, and the model."""
    (folder / "m.toml").write_text('version = 1\nlayers = [{ type = "flatten" }]\n[training]\nlr = 0.05')
    options = {"validation": 0} | options
    ig.train(folder / "data", folder / "run", model=folder / "m.toml", steps=steps, threads=1, **options)
    return json.loads((folder / "run/model.json").read_text())["model"], ig.Model.load(folder / "run", threads=1)


@pytest.mark.parametrize(
    ("names", "counts", "scored"),
    [
        ("training_set/a training_set/b test_set/a", {"a": 2, "b": 2}, 2),
        ("TrainData/a TrainData/b Evaluation/a Evaluation/b", {"a": 2, "b": 2}, 4),
        ("train1/a train1/b train2/b holdout/a", {"a": 2, "b": 4}, 2),
        ("seg_train/a seg_train/b seg_test/a seg_pred", {"a": 2, "b": 2}, 2),
        ("train/test train/train test/train", {"test": 2, "train": 2}, 2),
        ("a/train a/test b/train b/test", {"a": 2, "b": 2}, 4),
        ("car test train", {"car": 2, "test": 2, "train": 2}, 6),
        ("bullet_train test_tube", {"bullet_train": 2, "test_tube": 2}, 4),
        ("car/van car/cab train/steam train/diesel", {"car": 4, "train": 4}, 8),
        ("car/images test/images train/images", {"car": 2, "test": 2, "train": 2}, 6),
    ],
)
def test_parts_and_classes_are_told_apart(tmp_path, names, counts, scored):
    put(tmp_path, names)
    task = train(tmp_path)[0]["task"]
    assert dict(zip(task["classes"], task["counts"], strict=True)) == counts
    assert len(ig.Model.load(tmp_path / "run").predict_file(tmp_path / "data")) == 2 * len(names.split())
    page = (tmp_path / "run/report.html").read_text()
    assert f"{0 if scored == sum(counts.values()) == 2 * len(names.split()) else scored} to test" in page


@pytest.mark.parametrize(
    "names",
    ["lernen/a lernen/b pruefen/a pruefen/b", "train test", "car/a car/b train/a train/b", "new train/a train/b"],
)
def test_a_layout_in_doubt_is_refused_until_the_format_is_named(tmp_path, names):
    put(tmp_path, names)
    with pytest.raises(ig.InputError, match="may be classes, or parts of the data"):
        train(tmp_path)
    assert set(train(tmp_path, format="images")[1].classes) == {name.split("/")[0] for name in names.split()}


def test_a_folder_for_validation_is_held_out(tmp_path):
    put(tmp_path, "train/a train/b test/a", 3)
    put(tmp_path, "val/a val/b")
    train(tmp_path, validation=None)
    assert "6 to train on, 4 for validation, 3 to test" in (tmp_path / "run/report.html").read_text()


@pytest.mark.parametrize(
    ("name", "ending", "cause"),
    [
        ("c", ".tif", r"c/\d.tif: it is neither PNG nor JPEG"),
        ("a", ".webp", r"a/\d.webp: it is neither PNG nor JPEG"),
        ("c", ".sgi", "its folder 'c' holds no PNG or JPEG images"),
        (".", ".png", "3 images lie outside the folders of the classes"),
        (os.fsdecode(b"caf\xe9"), ".png", "is not UTF-8"),
    ],
)
def test_images_that_would_be_passed_over_are_refused(tmp_path, name, ending, cause):
    put(tmp_path, "a b")
    put(tmp_path, name, 3, ending)
    with pytest.raises(ig.InputError, match=cause):
        train(tmp_path)


def test_images_need_no_extension_and_notes_are_no_class(tmp_path):
    put(tmp_path, "a b", ending="")
    put(tmp_path, "notes", 0)
    (tmp_path / "data/notes/0.xml").write_text("<box/>")
    assert train(tmp_path)[0]["task"]["counts"] == [2, 2]


def shape(rng, kind):
    """From 0 to 1: high in the first row, or in the first column."""
    values = rng.uniform(0, 0.2, (4, 4))
    values[0] += 0.8
    return values.T if kind else values


def faint(rng, kind):
    return (41000 + 30 * shape(rng, kind)).astype(np.uint16)


def faint_with_a_hot_pixel(rng, kind):
    return np.where(np.arange(16).reshape(4, 4) == 15, 65535, faint(rng, kind)).astype(np.uint16)


def stencil(*inks):
    return lambda rng, kind: np.dstack([np.full((4, 4), rng.choice(inks)), 255 * shape(rng, kind)]).astype(np.uint8)


@pytest.mark.parametrize("pixels", [faint, faint_with_a_hot_pixel, stencil(255), stencil(0)])
def test_what_only_low_bits_or_opacity_hold_is_learned(tmp_path, pixels):
    put(tmp_path, "a b", 6, pixels=pixels)
    model = train(tmp_path, steps=30)[1]
    put(tmp_path / "new", "a b", 9, pixels=pixels)
    assert model.evaluate_file(tmp_path / "new/data")["accuracy"] == 1


@pytest.mark.parametrize(("inks", "background"), [([0], None), ([255], 0), ([0, 255], 128)])
def test_the_background_stands_out_from_every_ink(tmp_path, inks, background):
    put(tmp_path, "a b", 6, pixels=stencil(*inks))
    assert train(tmp_path)[0]["inputs"][0].get("background") == background


def test_sixteen_bits_in_memory_read_as_their_file(tmp_path):
    put(tmp_path, "a b", pixels=faint)
    model, path = train(tmp_path)[1], tmp_path / "data/a/0.png"
    assert model.predict(np.asarray(Image.open(path))).probabilities == model.predict(str(path)).probabilities


def test_images_that_are_all_alike_are_refused(tmp_path):
    put(tmp_path, "a b", pixels=lambda rng, _: np.dstack([255 * shape(rng, 0), np.zeros((4, 4))]).astype(np.uint8))
    with pytest.raises(ig.InputError, match="All 4 training images are the same"):
        train(tmp_path)
