"""The C library, through ctypes: against NumPy, ONNX Runtime and `ig.Model`. tests/capi has the wrong calls."""

import ctypes as ct
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from scipy.special import expit, softmax

import ingot as ig
from c_header import CAPI, CONSTANTS, FUNCTIONS, PROGRESS, STRUCTS
from test_fine_tuning import node, normal, save_model
from test_model import RUN, model_of

LIBRARY = Path(ig._core.__file__).parents[2] / "lib/libingot_c.so"
POINTS = CAPI.parent / "examples/pascal/points.onnx"
DTYPES = {code: name[6:].lower() for name, code in CONSTANTS.items() if re.search("BOOL|INT|FLOAT", name)}
C_TYPES = {"int64_t": ct.c_int64, "double": ct.c_double, "char*": ct.c_char_p}
C_TYPES |= dict.fromkeys(["int32_t", "ingot_dtype"], ct.c_int32)


def struct(name, **fields):
    class Struct(ct.Structure):
        _fields_ = tuple((field, C_TYPES.get(kind, ct.c_void_p)) for field, kind in STRUCTS[name])

    return Struct(size=ct.sizeof(Struct), **{k: v.encode() if isinstance(v, str) else v for k, v in fields.items()})


def call(name, *arguments):
    library = ct.CDLL(LIBRARY)
    function = getattr(library, "ingot_" + name)
    function.argtypes = [C_TYPES.get(kind, ct.c_void_p) for _, kind in FUNCTIONS["ingot_" + name][1]]
    status = function(*(str(x).encode() if isinstance(x, str | Path) else x for x in arguments))
    library.ingot_last_error.restype = ct.c_char_p
    if status != 0:
        raise RuntimeError(f"{status} {library.ingot_last_error().decode()}")


def result(name, *arguments, into=ct.c_void_p):
    value = into()
    call(name, *arguments, ct.byref(value))
    return value.value


def values(lists):
    handle = result("values_create")
    for name, items in lists.items():
        for item in items:
            if isinstance(item, np.ndarray):
                code = next(code for code, dtype in DTYPES.items() if dtype == item.dtype.name)
                shape = np.array(item.shape, np.int64)
                array = struct(
                    "ingot_array", dtype=code, rank=item.ndim, shape=shape.ctypes.data, data=item.ctypes.data
                )
                call("add_array", handle, name, ct.byref(array))
            elif isinstance(item, tuple):
                call("add_sound", handle, name, item[0].ctypes.data, len(item[0]), item[1])
            else:
                call("add_text" if isinstance(item, str) else "add_number", handle, name, item)
    return handle


def item_of(handle, name, index):
    for getter, kind in (("get_text", ct.c_char_p), ("get_number", ct.c_double)):
        try:
            item = result(getter, handle, name, index, into=kind)
        except RuntimeError:
            continue
        return item.decode() if kind is ct.c_char_p else item
    array = struct("ingot_array")
    call("get_array", handle, name, index, ct.byref(array))
    shape, dtype = np.frombuffer(ct.string_at(array.shape, 8 * array.rank), np.int64), np.dtype(DTYPES[array.dtype])
    return np.frombuffer(ct.string_at(array.data, int(shape.prod()) * dtype.itemsize), dtype).reshape(shape)


def answer(function, *arguments):
    """The values that a function makes, as a dict of lists."""
    handle, lists = result(function, *arguments), {}
    while name := result("get_name", handle, len(lists), into=ct.c_char_p):
        count = result("count", handle, name, into=ct.c_int64)
        lists[name.decode()] = [item_of(handle, name, index) for index in range(count)]
    return lists


def load(path, **options):
    return result("load", path, ct.byref(struct("ingot_load_options", **options)))


def train_step(model, inputs, targets):
    return result("train_step", model, values(inputs), values(targets), into=ct.c_double)


def weights_in(path):
    return {weight.name: onnx.numpy_helper.to_array(weight) for weight in onnx.load(path).graph.initializer}


def test_the_library_exports_the_header_and_nothing_else():
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", "--just-symbols", LIBRARY], text=True)
    assert sorted(listing.split()) == sorted(FUNCTIONS)
    assert "libingot_c.so.0" in subprocess.check_output(["objdump", "-p", LIBRARY], text=True)


def test_the_pascal_unit_agrees_with_the_header():
    unit = re.sub(r"\{.*?\}", "", (CAPI / "pascal/ingot.pas").read_text(), flags=re.DOTALL)
    unit = " ".join(unit.lower().replace("&", "").split())
    plain = {"int32_t": "int32", "int64_t": "int64", "char*": "pansichar", "void*": "pointer", "float*": "psingle"}
    plain |= {"int64_t*": "pint64", "double": "double", "function": "tingotprogress"}

    def pascal(kind):
        return plain.get(kind) or ("p" if kind.endswith("*") else "t") + re.sub("[_*]", "", kind)

    def listed(items):
        return "; ".join(f"{name.replace('_', '')}: {pascal(kind)}" for name, kind in items)

    def spellings(name, kind):
        """A pointer may be an `out` parameter."""
        return [f"{name}: {pascal(kind)}", *([f"out {name}: {pascal(kind[:-1])}"] if kind.endswith("*") else [])]

    assert {name.upper(): int(value) for name, value in re.findall(r"(ingot_\w+) = (\d+);", unit)} == CONSTANTS
    for name, fields in STRUCTS.items():
        assert f"{pascal(name)} = record {listed(fields)}; end;" in unit
    assert f"tingotprogress = function({listed(PROGRESS)}): int32; cdecl;" in unit
    assert "tingotstatus = int32; tingotdtype = int32;" in unit
    declared = re.findall(r"(ingot_\w+)(?:\(([^)]*)\))?(?:: (\w+))?; cdecl; external", unit)
    assert sorted(name for name, _, _ in declared) == sorted(FUNCTIONS)
    for name, parameters, returned in declared:
        kind, expected = FUNCTIONS[name]
        assert returned == ("" if kind == "void" else pascal(kind))
        for given, wanted in zip(filter(None, parameters.split("; ")), expected, strict=True):
            assert given in spellings(*wanted), name


def test_every_dtype_has_its_number(tmp_path):
    for dtype in DTYPES.values():
        array = np.array([[0, 1, 1]]).astype(dtype)
        kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        x, y = (onnx.helper.make_tensor_value_info(name, kind, [1, 3]) for name in "xy")
        graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["x"], ["y"])], "same", [x], [y])
        onnx.save(onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)]), tmp_path / "m.onnx")
        (same,) = answer("predict", load(tmp_path / "m.onnx"), values({"x": [array]}))["y"]
        assert (same.dtype, same.tolist()) == (array.dtype, array.tolist())


LABELS = np.array([1, 0, 0, 1, 1])
ONE_HOT = np.eye(2)[LABELS]


def cross_entropy(z):
    return -np.log(softmax(z, 1))[range(5), LABELS].mean(), softmax(z, 1) - ONE_HOT


def logistic(z):
    return (np.logaddexp(0, z) - z * ONE_HOT).mean(), expit(z) - ONE_HOT


# A loss; the operator that the model ends in; the targets; and the loss of logits, with its slope up to a factor.
LOSSES = [
    ("", "Identity", LABELS, cross_entropy),
    ("cross_entropy", "Softmax", ONE_HOT, cross_entropy),
    ("binary_cross_entropy", "Identity", ONE_HOT, logistic),
    ("binary_cross_entropy", "Sigmoid", ONE_HOT.astype(bool), logistic),
    ("mse", "Identity", ONE_HOT, lambda z: (((z - ONE_HOT) ** 2).mean(), z - ONE_HOT)),
    ("l1", "Identity", ONE_HOT, lambda z: (abs(z - ONE_HOT).mean(), np.sign(z - ONE_HOT))),
]


@pytest.mark.parametrize(("loss", "ending", "targets", "reference"), LOSSES)
def test_an_onnx_model_takes_the_step_that_numpy_does(tmp_path, loss, ending, targets, reference):
    file = onnx.load(POINTS)
    file.graph.node.append(onnx.helper.make_node(ending, ["logits"], ["y"]))
    file.graph.output[0].name = "y"
    onnx.save(file, tmp_path / "a.onnx")
    before, x = weights_in(POINTS), np.random.default_rng(0).normal(size=(5, 2)).astype(np.float32)
    features = np.maximum(x.astype(float) @ before["hidden.weight"].T + before["hidden.bias"], 0)
    expected, slope = reference(features @ before["head.weight"].T + before["head.bias"])

    model = load(tmp_path / "a.onnx", loss=loss, lr=0.01, freeze="hidden, *.bias")
    assert answer("evaluate", model, values({"": [x]}), values({"y": [targets]})) == {"loss": [pytest.approx(expected)]}
    assert train_step(model, {"points": [x]}, {"": [targets]}) == pytest.approx(expected)
    call("save", model, tmp_path / "b.onnx")
    # Adam's first step is the rate, against the gradient's sign.
    before["head.weight"] = before["head.weight"] - 0.01 * np.sign(slope.T @ features)
    for name, weight in weights_in(tmp_path / "b.onnx").items():
        np.testing.assert_allclose(weight, before[name], atol=1e-6, err_msg=name)

    train_step(model, {"": [x[:3]]}, {"": [targets[:3]]})
    call("save", model, tmp_path / "b.onnx")
    theirs = onnxruntime.InferenceSession(tmp_path / "b.onnx").run(None, {"points": x})
    np.testing.assert_allclose(answer("predict", model, values({"": [x]}))["y"], theirs, atol=1e-5)


@pytest.mark.parametrize(
    ("freeze", "trained"),
    [
        ("none", {"val_0", "q.bias", "k", "out"}),
        ("all", {"out"}),
        ("q", {"k", "out"}),
        ("val_0", {"q.bias", "k", "out"}),
        ("..q.bias", {"k", "out"}),
        ("!k", {"k", "out"}),
        ("*, !q.weight", {"val_0"}),
    ],
)
def test_freezing_is_as_in_the_shell(tmp_path, freeze, trained):
    nodes = [node("MatMul", ["x", "val_0"], ["a"]), node("Add", ["a", "q.bias"], ["b"])]
    nodes += [node("MatMul", ["b", "k"], ["c"]), node("MatMul", ["c", "out"], ["y"])]
    before = {"out": normal(4, 2), "k": normal(3, 4), "q.bias": normal(3), "val_0": normal(2, 3)}
    model = load(
        save_model(tmp_path / "m.onnx", nodes, {"x": (onnx.TensorProto.FLOAT, ["n", 2])}, before), freeze=freeze
    )
    train_step(model, {"": [normal(5, 2)]}, {"": [np.arange(5) % 2]})
    call("save", model, tmp_path / "m.onnx")
    after = weights_in(tmp_path / "m.onnx")
    assert {name for name in before if not np.array_equal(before[name], after[name])} == trained


@pytest.mark.parametrize(("freeze", "stays"), [("none", False), ("all", True)])
def test_freezing_holds_running_statistics(tmp_path, freeze, stays):
    nodes = [node("BatchNormalization", ["x", "scale", "shift", "mean", "var"], ["a"])]
    nodes += [node("MatMul", ["a", "out"], ["y"])]
    before = {"scale": normal(2), "shift": normal(2), "mean": normal(2), "var": 1 + normal(2) ** 2, "out": normal(2, 3)}
    path = save_model(tmp_path / "m.onnx", nodes, {"x": (onnx.TensorProto.FLOAT, ["n", 2])}, before)
    model = load(path, freeze=freeze)
    train_step(model, {"": [normal(5, 2)]}, {"": [np.arange(5) % 3]})
    call("save", model, path)
    after = weights_in(path)
    assert [np.array_equal(before[name], after[name]) for name in ("mean", "var", "out")] == [stays, stays, False]


@pytest.mark.parametrize(
    ("loss", "shape", "targets", "cause"),
    [
        ("", (2, 1), np.ones((2, 1)), "one number for each example.*binary_cross_entropy"),
        ("", (2, 3), np.array([0]), r"integers of \[2\].*floats of \[2, 3\]; but they are int64\[1\]"),
        ("", (2, 3), np.array([0.0, 1.0]), "but they are float64"),
        ("", (2, 3), np.array([-100, 1]), "class numbers from 0 to 2, but number 0 is -100"),
        ("", (2, 3), np.full((2, 3), 5.0), "probabilities from 0 to 1"),
        ("", (0, 3), np.zeros(0, np.int64), "the batch is empty"),
        ("binary_cross_entropy", (2, 1), np.array([[0], [2]]), "from 0 to 1"),
        ("mse", (2, 1), np.ones(2), r"should be \[2, 1\] as 'y' is, but are \[2\]"),
        ("l1", (2, 1), np.full((2, 1), np.nan), "finite"),
    ],
)
def test_targets_that_do_not_suit_are_bad_input(tmp_path, loss, shape, targets, cause):
    inputs = {"x": (onnx.TensorProto.FLOAT, ["n", "m"])}
    path = save_model(tmp_path / "m.onnx", [node("Mul", ["x", "w"], ["y"])], inputs, {"w": normal(1)})
    with pytest.raises(RuntimeError, match=f"^{CONSTANTS['INGOT_BAD_INPUT']} .*{cause}"):
        train_step(load(path, loss=loss), {"": [np.ones(shape, np.float32)]}, {"": [targets]})


def test_the_classes_lie_along_a_softmaxs_axis(tmp_path):
    text = """<ir_version: 8, opset_import: ["": 17]>
        segments (float[n, 3, 4] x) => (float[n, 3, 4] y) { y = Softmax <axis = 1> (x) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    x, labels = np.random.default_rng(0).normal(size=(2, 3, 4)).astype(np.float32), np.arange(8).reshape(2, 4) % 3
    expected = -np.log(np.take_along_axis(softmax(x, 1), labels[:, None], 1)).mean()
    for targets in (labels, np.eye(3)[labels].transpose(0, 2, 1).copy()):
        scores = answer("evaluate", load(tmp_path / "m.onnx"), values({"x": [x]}), values({"y": [targets]}))
        assert scores == {"loss": [pytest.approx(expected, rel=1e-5)]}


def test_a_model_whose_structure_depends_on_sizes_is_trained(tmp_path):
    text = """<ir_version: 8, opset_import: ["": 17]>
        squeezed (float[n, m] x) => (float[k] y) <float[1] w = {2}> { s = Squeeze(x) y = Mul(s, w) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    model = load(tmp_path / "m.onnx", loss="mse", lr=0.5)
    assert train_step(model, {"x": [np.ones((1, 3), np.float32)]}, {"y": [np.zeros(3)]}) == pytest.approx(4)
    assert train_step(model, {"x": [np.ones((2, 1), np.float32)]}, {"y": [np.zeros(2)]}) == pytest.approx(1.5**2)
    facts = answer("describe", model)
    assert (facts["input_types"], facts["outputs"], facts["weights"]) == (["float32[n, m]"], ["y"], ["w"])


def test_a_run_does_what_it_does_in_python(tmp_path):
    ours, theirs, texts = load(RUN, lr=0.1), ig.Model.load(RUN, lr=0.1), ["who", "where é"]
    facts = answer("describe", ours)
    assert facts == {"inputs": ["text"], "task": ["classify"], "classes": theirs.classes, "summary": [theirs.inspect()]}
    for _ in range(2):
        assert train_step(ours, {"text": texts}, {"": ["LOC", "HUM"]}) == theirs.train_step(texts, ["LOC", "HUM"])
    call("save", ours, tmp_path / "run")
    got, expected = answer("predict", load(tmp_path / "run"), values({"": texts})), theirs.predict(texts)
    assert got["prediction"] == [one.text for one in expected]
    assert got["confidence"] == [one.confidence for one in expected]
    np.testing.assert_array_equal(got["probabilities"], [one.probabilities for one in expected])
    scores = answer("evaluate", ours, values({"": texts}), values({"": ["HUM", "HUM"]}))
    assert scores == {name: [score] for name, score in theirs.evaluate(texts, ["HUM", "HUM"]).items()}
    call("export_onnx", ours, tmp_path / "run.onnx")
    onnx.checker.check_model(tmp_path / "run.onnx")

    assert answer("predict", ours, values({})) == {}
    with pytest.raises(RuntimeError, match=r"^1 .* 'text' has 2 and 'more' has 1"):
        answer("predict", ours, values({"text": texts, "more": [1]}))
    with pytest.raises(RuntimeError, match=r"^2 .* example 2: 'text' should be a string"):
        answer("predict", ours, values({"text": ["who", 3]}))
    with pytest.raises(RuntimeError, match=r"^1 .* are for ONNX models"):
        load(RUN, loss="mse")


def trained(tmp_path, data, **options):
    (tmp_path / "tiny.toml").write_text("version = 1\nlayers = []")
    options = struct("ingot_train_options", model=str(tmp_path / "tiny.toml"), steps=3, threads=1, **options)
    scores = answer("train", tmp_path / data, tmp_path / "run", ct.byref(options))
    return scores, load(tmp_path / "run"), ig.Model.load(tmp_path / "run")


def test_files_are_trained_on_scored_and_predicted(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "".join(f"{x},{x / 3}\n" for x in range(40)))
    scores, ours, theirs = trained(tmp_path, "a.csv", target="y", number="x", test=str(tmp_path / "a.csv"), seed=7)
    assert scores["test.examples"] == [40]
    assert scores["test.rmse"] == answer("evaluate_file", ours, tmp_path / "a.csv")["rmse"]
    expected = [one.value for one in theirs.predict_file(tmp_path / "a.csv")]
    assert answer("predict_file", ours, tmp_path / "a.csv")["value"] == expected
    assert answer("predict", ours, values({"x": [np.nan]}))["value"] == [theirs.predict({"x": None}).value]
    with pytest.raises(RuntimeError, match=r"^2 .* never overwrites"):
        trained(tmp_path, "a.csv", target="y")


def test_every_setting_is_reached_by_name(tmp_path):
    (tmp_path / "a.csv").write_text("x,w,y\n" + "".join(f"{x},{x % 7},{x / 3}\n" for x in range(40)))
    given = {"validation": [0.25], "patience": [2], "split": ["time:x"], "last_weights": [1], "number": ["x", "w"]}
    scores, _, _ = trained(tmp_path, "a.csv", target="y", number="y", settings=values(given))
    assert scores["validation.examples"] == [10]
    command = (tmp_path / "run/training.json").read_text()
    assert "--number x,w " in command
    assert "--validation 0.25 --split time:x --patience 2 --last-weights" in command
    for wrong, message in [
        ({"patiense": [1]}, "no setting 'patiense'. Did you mean 'patience'"),
        ({"patience": [1.5]}, "`patience` should be a whole number from 1 to .*, but is 1.5"),
        ({"validation": ["half"]}, "`validation` should be a number from 0 to 0.9, but is not a number"),
        ({"balance": [2]}, "`balance` should be 0 or 1"),
        ({"split": [3]}, "`split` should be a text"),
    ]:
        with pytest.raises(RuntimeError, match=f"^1 .*{message}"):
            trained(tmp_path, "a.csv", settings=values(wrong))


def test_an_onnx_file_gets_a_new_head(tmp_path):
    x = np.random.default_rng(0).normal(size=(30, 2)).astype(np.float32)
    np.savez(tmp_path / "a.npz", x=x, y=np.arange(30) % 3)
    options = struct("ingot_train_options", model=str(POINTS), freeze="hidden.weight", steps=3, threads=1)
    answer("train", tmp_path / "a.npz", tmp_path / "run", ct.byref(options))
    before, after = weights_in(POINTS), ig.load(tmp_path / "run/weights.safetensors")
    kept = [np.array_equal(after[f"pretrained.hidden.{name}"], before[f"hidden.{name}"]) for name in ("weight", "bias")]
    assert kept == [True, False]
    assert answer("predict", load(tmp_path / "run"), values({"": [x[0]]}))["probabilities"][0].shape == (3,)


def test_text_is_generated(tmp_path):
    (tmp_path / "a.txt").write_text("to be, or not to be. " * 200)
    _, ours, theirs = trained(tmp_path, "a.txt", task="language")
    options = struct("ingot_generate_options", length=30, temperature=1.5, top_k=4, seed=3)
    expected = theirs.generate("to", length=30, temperature=1.5, top_k=4, seed=3)
    assert answer("generate", ours, "to", ct.byref(options)) == {"text": [expected]}


def test_images_and_sounds_are_taken(tmp_path):
    rng = np.random.default_rng(0)
    image = {"kind": "image", "height": 2, "width": 2, "mean": [0], "stddev": [100]}
    image["layout"] = [{"dtype": "uint8", "shape": [2, 2, 1]}]
    audio = {"kind": "audio", "rate": 8000, "layout": [{"dtype": "float32", "shape": [80], "ragged": True}]}
    picture, sound = rng.integers(0, 256, (9, 5, 3), np.uint8), (rng.random(900, np.float32), 11025)
    for encoder, features, example in ((image, 4, picture), (audio, 80, sound)):
        theirs, _ = model_of(tmp_path, {"name": "classify", "classes": ["a", "b"]}, encoder, features, 2)
        (ours,) = answer("predict", load(tmp_path), values({"": [example]}))["probabilities"]
        assert ours.tolist() == theirs.predict(example).probabilities
