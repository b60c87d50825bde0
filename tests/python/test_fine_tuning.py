"""`train` on a model from an ONNX file. ONNX Runtime says what that model computes."""

import json
import re
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import ingot as ig

node = helper.make_node
UNTRAINED = {"steps": 1, "lr": 1e-30, "validation": 0}


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def save_model(path, nodes, inputs, weights):
    declared = [helper.make_tensor_value_info(name, *kind) for name, kind in inputs.items()]
    output = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)
    initializers = [numpy_helper.from_array(value, name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "g", declared, [output], initializers)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


def reference(path, **inputs):
    return onnxruntime.InferenceSession(path).run(None, inputs)[0]


def weights_of(run):
    return {name: np.asarray(value) for name, value in ig.load(run / "weights.safetensors").items()}


def probabilities(run, data):
    return np.array([answer.probabilities for answer in ig.Model.load(run).predict_file(data)])


HEADS = {
    "gemm": [node("Gemm", ["h", "fc.weight", "fc.bias"], ["y"], transB=1, alpha=0.5, beta=2.0)],
    "matmul": [
        node("Transpose", ["fc.weight"], ["t"]),
        node("MatMul", ["h", "t"], ["p"]),
        node("Add", ["fc.bias", "p"], ["y"]),
    ],
}


def perceptron(folder, outputs=3, head="gemm"):
    nodes = [
        node("MatMul", ["x", "onnx::MatMul_7"], ["a"], name="/body/body.0/MatMul"),
        node("Tanh", ["a"], ["first"]),
        node("Gemm", ["first", "mid[1].weight", "mid[1].bias"], ["b"]),
        node("Tanh", ["b"], ["h"]),
        *HEADS[head],
    ]
    if outputs > 1:
        nodes.append(node("Softmax", ["y"], ["probabilities"]))
    weights = {
        "fc.weight": normal(outputs, 64),
        "fc.bias": normal(outputs),
        "mid[1].weight": normal(32, 64) / 6,
        "mid[1].bias": normal(64),
        "onnx::MatMul_7": normal(4, 32) / 2,
    }
    return save_model(folder / "m.onnx", nodes, {"x": (TensorProto.FLOAT, [1, 4])}, weights)


POINTS = normal(120, 4)
LABELS = np.argmax(POINTS[:, :3], axis=1)


@pytest.fixture
def arrays(tmp_path):
    np.savez(tmp_path / "d.npz", points=POINTS, y=LABELS)
    return tmp_path / "d.npz"


def expected_of(model, points=POINTS):
    return np.concatenate([reference(model, x=row[None]) for row in points])


@pytest.mark.parametrize("head", HEADS)
def test_a_head_that_fits_is_kept_and_the_run_stands_alone(tmp_path, arrays, head):
    model, run = perceptron(tmp_path, head=head), tmp_path / "run"
    ig.train(arrays, run, model=model, **UNTRAINED)
    expected = expected_of(model)
    model.unlink()
    (run / "checkpoint.safetensors").unlink()
    np.testing.assert_allclose(probabilities(run, arrays), expected, atol=1e-5)
    assert not onnx.load(run / "network.onnx").graph.initializer

    copy = ig.Model.load(run).clone()
    assert copy.train_step(list(POINTS[:8]), list(LABELS[:8])) > 0
    copy.save(tmp_path / "copy")
    copy.save(tmp_path / "copy")
    assert ig.Model.load(tmp_path / "copy").predict(POINTS[0]).probabilities == copy.predict(POINTS[0]).probabilities
    (run / "network.onnx").write_bytes((run / "network.onnx").read_bytes()[:-1])
    with pytest.raises(ig.InputError, match=r"network\.onnx: it is damaged"):
        ig.Model.load(run)


def test_a_table_feeds_its_columns_in_order_and_a_regression_keeps_its_scale(tmp_path):
    model = perceptron(tmp_path, outputs=1)
    rows = [f"{d},{c},{i},{b},{a},{50 + a}" for i, (d, c, b, a) in enumerate(POINTS)]
    (tmp_path / "t.csv").write_text("\n".join(["d,c,id,b,a,price", *rows]))
    mean = np.float32([1, 2, 3, 4])
    for name, columns, order in ("file", {"ignore": ["id"]}, 1), ("named", {"input": list("abcd")}, -1):
        settings = {"target": "price", "head": "keep", "mean": mean.tolist(), "stddev": [2], **columns}
        ig.train(tmp_path / "t.csv", tmp_path / name, model=model, **settings, **UNTRAINED)
        answers = ig.Model.load(tmp_path / name).predict_file(tmp_path / "t.csv")
        expected = expected_of(model, (POINTS[:, ::order] - mean) / 2)[:, 0]
        np.testing.assert_allclose([answer.value for answer in answers], expected, atol=1e-4)

    tuned = ig.Model.load(tmp_path / "named")
    gap, usual = ({"a": a, "b": 0, "c": 0, "d": 0} for a in (None, float(POINTS[:, 3].mean())))
    assert tuned.predict(gap).value == pytest.approx(tuned.predict(usual).value, abs=1e-4)
    with pytest.raises(ig.InputError, match=r"'x' is float32\[batch, 4\], but the data gives it \[batch, 5\]"):
        ig.train(tmp_path / "t.csv", tmp_path / "bad", model=model, target="price")


@pytest.mark.parametrize(
    ("freeze", "trained"),
    [
        ([], {"body.0.weight", "mid[1].weight", "mid[1].bias"}),
        (["all"], set()),
        (["body", "*.bias"], {"mid[1].weight"}),
        (["..mid[1].weight"], {"mid[1].bias"}),
        ("mid[1], !*.bias", {"body.0.weight", "mid[1].bias"}),
        ("!body", {"body.0.weight"}),
    ],
)
def test_what_is_frozen_stays(tmp_path, arrays, freeze, trained):
    model = perceptron(tmp_path, outputs=10)
    result = ig.train(arrays, tmp_path / "run", model=model, freeze=freeze, test=arrays, lr=0.02)
    assert result.test["accuracy"] > 0.85
    before = {"body.0.weight": normal(4, 32) / 2, "mid[1].weight": normal(32, 64) / 6, "mid[1].bias": normal(64)}
    after = weights_of(tmp_path / "run")
    assert set(after) == {"head.weight", "head.bias", *(f"pretrained.{name}" for name in before)}
    assert {name for name in before if not np.array_equal(before[name], after[f"pretrained.{name}"])} == trained


@pytest.mark.parametrize(("freeze", "backward"), [("none", {1, 2, 3, 4}), ("body", {3, 4}), ("all", set())])
def test_what_is_frozen_has_no_backward_pass(tmp_path, arrays, capfd, freeze, backward):
    ig.train(arrays, tmp_path / "run", model=perceptron(tmp_path), freeze=[freeze], steps=1, profile=True)
    kernels = [line for line in capfd.readouterr().err.splitlines() if line.endswith("(backward)")]
    assert {int(number) for number in re.findall(r"m\.onnx:(\d+)", " ".join(kernels))} == backward


def test_a_run_resumes_and_is_thawed(tmp_path, arrays):
    settings = {"model": perceptron(tmp_path), "freeze": ["body"], "steps": 12, "last_weights": True}
    ig.train(arrays, tmp_path / "whole", **settings)
    ig.train(arrays, tmp_path / "run", **settings, after_step=lambda progress: progress.step < 5)
    assert probabilities(tmp_path / "run", arrays).shape == (120, 3)
    with pytest.raises(ig.InputError, match="cannot be resumed"):
        ig.train(arrays, tmp_path / "run", **{**settings, "freeze": ["all"]}, resume=True)
    ig.train(arrays, tmp_path / "run", **settings, resume=True)
    np.testing.assert_equal(weights_of(tmp_path / "run"), weights_of(tmp_path / "whole"))

    settings["model"].unlink()
    for name, freeze, stays in ("as_before", [], True), ("thawed", ["none"], False):
        ig.train(arrays, tmp_path / name, init=tmp_path / "run", freeze=freeze, steps=3)
        assert np.array_equal(weights_of(tmp_path / name)["pretrained.body.0.weight"], normal(4, 32) / 2) == stays


def convolutional(folder, shape, first=()):
    nodes = [
        *first,
        node("Conv", [first[-1].output[0] if first else "x", "conv"], ["c"]),
        node("BatchNormalization", ["c", "scale", "shift", "mean", "variance"], ["maps"]),
        node("Relu", ["maps"], ["r"]),
        node("GlobalAveragePool", ["r"], ["g"]),
        node("Flatten", ["g"], ["f"]),
        node("Gemm", ["f", "fc"], ["y"]),
        node("Softmax", ["y"], ["probabilities"]),
    ]
    weights = {"conv": normal(5, 3, 2, 2), "fc": normal(5, 2), "variance": 1 + normal(5) ** 2}
    weights |= {name: normal(5) + i for i, name in enumerate(["scale", "shift", "mean"])}
    return save_model(folder / "m.onnx", nodes, {"x": (TensorProto.FLOAT, shape)}, weights)


PIXELS = np.random.default_rng(0).integers(0, 256, (20, 4, 6), np.uint8)


@pytest.fixture
def images(tmp_path):
    np.savez(tmp_path / "i.npz", x=PIXELS, y=np.arange(20) % 2)
    return tmp_path / "i.npz"


@pytest.mark.parametrize("channels_last", [False, True])
def test_grey_images_become_the_models_input(tmp_path, images, channels_last):
    mean, stddev = np.float32([0.4, 0.5, 0.6]), np.float32([0.2, 0.3, 0.4])
    x = (PIXELS[..., None] / np.float32(255) - mean) / stddev
    if channels_last:
        model = convolutional(tmp_path, ["n", 4, 6, 3], [node("Transpose", ["x"], ["t"], perm=[0, 3, 1, 2])])
    else:
        model, x = convolutional(tmp_path, ["n", 3, 4, 6]), x.transpose(0, 3, 1, 2)
    # A frozen part keeps its statistics too.
    settings = {"mean": mean.tolist(), "stddev": stddev.tolist(), "freeze": ["conv"]}
    ig.train(images, tmp_path / "run", model=model, **settings, **UNTRAINED)
    np.testing.assert_allclose(probabilities(tmp_path / "run", images), reference(model, x=x), atol=1e-5)


def test_a_model_file_cuts_the_network_and_adds_layers(tmp_path, images):
    convolutional(tmp_path, ["n", 3, "h", "w"])
    (tmp_path / "m.toml").write_text(
        "version = 1\nlayers = [{ type = 'conv2d', filters = 7 }, { type = 'global_max_pool' }]\n"
        "[pretrained]\nfile = 'm.onnx'\nfeatures = 'maps'\n[training]\nfreeze = 'conv2d1.bias'"
    )
    ig.train(images, tmp_path / "run", model=tmp_path / "m.toml", size=9, steps=2)
    shown = ig.Model.load(tmp_path / "run").inspect()
    assert "[batch, 8, 8, 5]" in shown
    assert "of which 7 are frozen" in shown
    assert not np.array_equal(weights_of(tmp_path / "run")["pretrained.mean"], normal(5) + 2)


@pytest.mark.parametrize("time", [6, "time"])
def test_tokens_are_pooled_without_their_padding(tmp_path, time):
    nodes = [
        node("Gather", ["words", "input_ids"], ["w"]),
        node("Gather", ["types", "token_type_ids"], ["t"]),
        node("Cast", ["attention_mask"], ["m"], to=TensorProto.FLOAT),
        node("Unsqueeze", ["m", "last"], ["u"]),
        node("Sum", ["w", "t", "u"], ["hidden"]),
    ]
    inputs = dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], (TensorProto.INT64, ["batch", time]))
    weights = {"words": normal(9, 4), "types": normal(2, 4), "last": np.array([2])}
    model = save_model(tmp_path / "m.onnx", nodes, inputs, weights)
    ids = np.random.default_rng(0).integers(0, 9, (30, 6), np.int32)
    mask = np.arange(6) <= np.arange(30)[:, None] % 6
    np.savez(tmp_path / "d.npz", attention_mask=mask, input_ids=ids, y=ids[:, 0] % 2)
    ig.train(tmp_path / "d.npz", tmp_path / "run", model=model, steps=5)

    tuned = weights_of(tmp_path / "run")
    hidden = tuned["pretrained.words"][ids] + tuned["pretrained.types"][0] + 1
    odds = np.exp(hidden.mean(1, where=mask[..., None]) @ tuned["head.weight"].T + tuned["head.bias"])
    expected = odds / odds.sum(1, keepdims=True)
    np.testing.assert_allclose(probabilities(tmp_path / "run", tmp_path / "d.npz"), expected, atol=1e-5)
    length = 6 if time == 6 else 3
    answer = ig.Model.load(tmp_path / "run").predict({"input_ids": ids[2, :length], "attention_mask": mask[2, :length]})
    np.testing.assert_allclose(answer.probabilities, expected[2], atol=1e-5)

    for arrays, cause in (
        ({"input_ids": ids, "attention_mask": mask[:, ::-1]}, "has padding before a token"),
        ({"input_ids": ids + 0.5, "attention_mask": mask}, "'input_ids' holds fractions"),
        ({"input_ids": ids + 1, "attention_mask": mask}, "'input_ids' holds the id 9, but the model's go from 0 to 8"),
        ({"ids": ids, "attention_mask": mask}, "but the model takes 'input_ids', "),
    ):
        np.savez(tmp_path / "bad.npz", **arrays, y=ids[:, 0] % 2)
        with pytest.raises(ig.InputError, match=cause):
            ig.train(tmp_path / "bad.npz", tmp_path / "bad", model=model)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"head": "keep"}, "the file's has 10 outputs, and the task needs 3"),
        ({"head": "old"}, "new or keep"),
        ({"features": "frist"}, "Did you mean 'first'"),
        ({"freeze": ["bdy"]}, "Did you mean 'body'"),
        ({"freeze": ["*"]}, "Every parameter would be frozen"),
        ({"mean": [1, 2]}, "one for each of 4"),
        ({"stddev": 0}, "above 0"),
        ({"size": 8}, "--size is for images"),
        ({"model": "m.pt"}, "Export it to ONNX"),
        ({"model": "m.safetensors"}, "Export it to ONNX"),
        ({"model": "mlp", "head": "new"}, "are for a model from an ONNX file"),
        ({"model": "gone.onnx"}, r"gone\.onnx"),
    ],
)
def test_wrong_settings_are_refused(tmp_path, arrays, settings, cause):
    with pytest.raises(ig.InputError, match=cause):
        ig.train(arrays, tmp_path / "run", **{"model": perceptron(tmp_path, outputs=10), **settings})
    assert not (tmp_path / "run").exists()


def test_what_a_model_cannot_take_is_refused(tmp_path, arrays):
    (tmp_path / "texts").write_text("__label__a one\n__label__b two\n" * 3)
    with pytest.raises(ig.InputError, match="tokenizer"):
        ig.train(tmp_path / "texts", tmp_path / "run", model=perceptron(tmp_path))
    # The batch is not this Reshape's first axis, though the sizes of one example would allow it.
    nodes = [node("Transpose", ["x"], ["t"]), node("Reshape", ["t", "shape"], ["y"])]
    save_model(tmp_path / "one.onnx", nodes, {"x": (TensorProto.FLOAT, [1, 4])}, {"shape": np.array([1, -1])})
    with pytest.raises(ig.InputError, match="dynamic_shapes"):
        ig.train(arrays, tmp_path / "run", model=tmp_path / "one.onnx")


@pytest.mark.parametrize("batch", [1, 2])
def test_a_fixed_batch_is_freed(tmp_path, arrays, batch):
    nodes = [
        node("Constant", [], ["square"], value=numpy_helper.from_array(np.array([batch, 2, 2]))),
        node("Reshape", ["x", "square"], ["s"]),
        node("Transpose", ["s"], ["t"], perm=[0, 2, 1]),
        node("Reshape", ["t", "flat"], ["h"], allowzero=1),
        node("Gemm", ["h", "fc"], ["y"]),
        node("Softmax", ["y"], ["probabilities"]),
    ]
    weights = {"flat": np.array([batch, -1]), "fc": normal(4, 3)}
    model = save_model(tmp_path / "m.onnx", nodes, {"x": (TensorProto.FLOAT, [batch, 4])}, weights)
    ig.train(arrays, tmp_path / "run", model=model, **UNTRAINED)
    expected = np.concatenate([reference(model, x=x) for x in POINTS.reshape(-1, batch, 4)])
    np.testing.assert_allclose(probabilities(tmp_path / "run", arrays), expected, atol=1e-5)


def in_module(module, *arguments, **attributes):
    """A node as PyTorch's default exporter writes it."""
    made = node(*arguments, name=f"node_{arguments[2][0]}", **attributes)
    made.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=str(["", module, "op"]))
    return made


def test_nameless_weights_get_their_layers_names_and_masks_are_constants(tmp_path, capfd):
    nodes = [
        node("MatMul", ["x", "val_0"], ["a"]),
        node("Add", ["a", "qkv.bias"], ["b"]),
        in_module("block.out", "MatMul", ["b", "val_1"], ["c"]),
        node("Sum", ["c", "pe", "mask", "val_2"], ["d"]),
        node("Softmax", ["d"], ["e"]),
        node("Transpose", ["e"], ["f"], perm=[1, 0, 2]),
        in_module("rnn", "GRU", ["f", "val_3", "val_4"], ["", "g"], hidden_size=2),
        node("GRU", ["g", "onnx::GRU_5", "onnx::GRU_6"], ["", "h"], name="/rnn/GRU_1", hidden_size=2),
        node("Squeeze", ["h", "first"], ["y"]),
    ]
    weights = {"val_0": normal(2, 3), "qkv.bias": normal(3), "val_1": normal(3, 2), "val_2": normal(1)}
    weights |= {"pe": normal(2, 2), "mask": np.float32([[0, -np.inf], [0, 0]]), "first": np.array([0])}
    weights |= dict.fromkeys(["val_3", "val_4", "onnx::GRU_5", "onnx::GRU_6"], normal(1, 6, 2))
    model = save_model(tmp_path / "m.onnx", nodes, {"x": (TensorProto.FLOAT, ["n", 2, 2])}, weights)
    np.savez(tmp_path / "d.npz", x=POINTS.reshape(-1, 2, 2), y=LABELS)
    ig.train(tmp_path / "d.npz", tmp_path / "run", model=model, freeze="mask,qkv", steps=3)
    after = {name.removeprefix("pretrained."): value for name, value in weights_of(tmp_path / "run").items()}
    recurrent = {f"rnn.weight_{kind}_l{layer}" for kind in ("ih", "hh") for layer in (0, 1)}
    assert set(after) == {"qkv.weight", "qkv.bias", "block.out.weight", "pe", "head.weight", "head.bias", *recurrent}
    np.testing.assert_array_equal(after["qkv.weight"], weights["val_0"])
    assert re.search(r"buffers .*: 'pe'\n", capfd.readouterr().err)


def test_the_recorded_command_can_be_pasted(tmp_path, arrays):
    out = tmp_path / "l'été 模"
    ig.train(arrays, out, model=perceptron(tmp_path), freeze="*.bias", mean=0.5, steps=1)
    command = json.loads((out / "training.json").read_text())["command"]
    assert "été 模" in command
    words = subprocess.check_output(["bash", "-c", f"printf '%s\\n' {command}"], text=True).splitlines()
    assert {out.name, "*.bias", "0.5"} <= set(words)
    with pytest.raises(ig.InputError, match="'7' is not among the model's"):
        ig.Model.load(out).train_step([POINTS[0]], ["7"])


def test_wrong_keywords_get_short_errors(tmp_path, arrays):
    with pytest.raises(
        TypeError, match=r"^train\(\) got an unexpected keyword argument 'epoch'. Did you mean 'epochs'"
    ):
        ig.train(arrays, tmp_path / "run", epoch=3)
    with pytest.raises(TypeError, match=r"^train\(\) cannot take .*epochs=str"):
        ig.train(arrays, tmp_path / "run", epochs="3")
    with pytest.raises(TypeError, match=r"^train\(\) cannot take out=NoneType"):
        ig.train(arrays)
    with pytest.raises(TypeError, match=r"^train\(\) takes all but `data` and `out` by keyword"):
        ig.train(arrays, tmp_path / "run", arrays)
