"""`ig.onnx.save`: graphs give in ONNX Runtime what they give in Ingot."""

import inspect
import re

import numpy as np
import onnx
import pytest

import ingot as ig
from differential import DTYPES, sample, seeded
from exported import compare, operators, session_for
from ingot import nn

SIZES = [{"batch": 2, "time": 7, "width": 6}, {"batch": 3, "time": 10, "width": 9}, {"batch": 1, "time": 5, "width": 5}]
# A case's parameters name its inputs; `net` is a scope.
INPUTS = {
    "x": (("batch", "time", 4), "float32"),
    "y": (("batch", "time", 4), "float32"),
    "v": (("time",), "float32"),
    "m": (("batch", 4), "float32"),
    "d": (("batch", "time", 4), "float64"),
    "q": (("batch", "time", 2, 4), "float32"),
    "image": (("batch", "time", "width", 4), "float32"),
    "fixed": (("batch", 8, 7, 1), "float32"),
    "volume": (("batch", "time", 3, 4, 2), "float32"),
    "i": (("batch", "time"), "int64"),
    "j": (("batch", "time"), "int64"),
    "lengths": (("batch",), "int64"),
}


def argument(rng, name, sizes):
    shape, dtype = INPUTS[name]
    if name == "lengths":
        return np.array([sizes["time"] - 1, 0, sizes["time"]][: sizes["batch"]])
    return sample(rng, [sizes.get(size, size) for size in shape], dtype)


def build(case):
    """The inputs, the outputs, and the arguments of some calls."""
    names = [name for name in inspect.signature(case).parameters if name != "net"]
    inputs = {name: ig.input(name, *INPUTS[name]) for name in names}
    weights = nn.Weights(seed=0)
    scope = {"net": weights.inference()} if "net" in inspect.signature(case).parameters else {}
    if scope:
        case(net=weights.training(), **inputs)
        for name in weights:  # so that no scale is 1 and no bias 0
            weight = weights[name]
            if weight.dtype != ig.int64:
                weight.assign(weight + seeded(name).uniform(0, 0.1, weight.shape).astype(np.float32))
    rng = seeded(*names)
    calls = [{name: argument(rng, name, sizes) for name in names} for sizes in SIZES]
    return list(inputs.values()), case(**scope, **inputs), calls


def every(names, *operands):
    return [getattr(ig, name)(*operands) for name in names.split()]


def states(result):
    return [result.outputs, result.last, *result.state]


def sizes_of(x):
    batch, time = x.shape[:2]
    sizes = [time // 2, (3 - time) // 2, time // (batch - 1), 5 // time, time // -3, (time + 1) // (batch + 1) * batch]
    return [ig.arange(1) + size for size in [*sizes, 2 * batch * time - batch + 1, -time]]


def nested_loops(x):
    def outer(carry, row):
        inner, _ = ig.scan(lambda c, _: (ig.tanh(c + row) * x.shape[0], None), carry, None, length=3)
        return ig.cond(ig.sum(row) > 0, lambda: inner, lambda: carry / 2), ig.sum(inner)

    return ig.scan(outer, ig.zeros((x.shape[0], 4)), ig.permute_dims(x, (1, 0, 2)), reverse=True)


def one_side_fails(v, i):
    far = ig.abs(i[0, 0]) + 100
    return ig.cond(far < v.shape[0], lambda: v[far], lambda: v[0])


CASES = {
    "unary": lambda x: every("negative abs sign relu floor ceil round trunc exp expm1 tanh sigmoid erf erfc", x),
    "circular": lambda x: [*every("sin cos tan asin acos atan sinh cosh asinh atanh", x / 4), ig.acosh(4 + x)],
    "logarithms": lambda x: [*every("log log1p log2 log10 sqrt", ig.abs(x)), ig.log_ndtr(3 * x)],
    "activations": lambda x: every("gelu gelu_tanh swish softplus log_sigmoid elu selu relu6 leaky_relu", 3 * x),
    "binary": lambda x, y: every("add subtract multiply divide maximum minimum logaddexp atan2 copysign hypot", x, y),
    "division": lambda x, y, i, j: every("floor_divide remainder", x, y) + every("floor_divide remainder", i, j),
    "powers": lambda x, y, i, j: [ig.abs(x) ** y, x**2, i ** ig.abs(j)],
    "bits": lambda i, j: every("bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift", i, 12 * j),
    "float64": lambda net, d: [ig.softmax(d), ig.log1p(d * d), nn.layer_norm(net, d), nn.conv1d(net / "c", d, 3, 2)],
    "broadcasts": lambda x, v, m: [x + v[:, None], m[:, None] * v[:, None], ig.broadcast_to(v, (2, 3, v.shape[0]))],
    "transposes": lambda x, y, v: [x.mT + y.mT, ig.permute_dims(x, (2, 0, 1)) * v, ig.permute_dims(x, (1, 2, 0))],
    "reshapes": lambda x: [
        ig.reshape(x, (-1, 4)),
        ig.reshape(x.mT, (x.shape[0], -1)),
        ig.reshape(x, (2, x.shape[1], -1)),
    ],
    "slices": lambda x: [x[:, 1:], x[:, ::-1], x.mT[..., -2::-2], x[:, 6::3], x[:, :-7:-1, 0], x[:, -8::-1], x[-1]],
    "joins": lambda x, y: [ig.concat([x.mT, y.mT], axis=2), ig.stack([x, y]), ig.roll(x, 2, axis=1), ig.tile(x, 2)],
    "pads": lambda x: [ig.pad(x, [(0, 0), (2, 1), (0, 3)], mode=mode) for mode in ("constant", "reflect", "wrap")],
    "sizes": lambda x: sizes_of(x),
    "constants": lambda x: [ig.ones(x.shape), ig.zeros(()), ig.arange(x.shape[1]), x, x, ig.exp(ig.asarray([1.0, 2]))],
    "reductions": lambda x: [
        y for axis in (1, None, (0, 2)) for y in every("sum prod mean max min std", x.mT / 2, axis)
    ],
    "positions": lambda x, i: [ig.argmax(x.mT, 1), ig.argmin(i, 1), ig.argmax(ig.where(x > 2, ig.nan, x), 1)],
    "softmax": lambda x: [f(x.mT, axis) for f in (ig.softmax, ig.log_softmax, ig.logsumexp) for axis in (0, 2)],
    "masked softmax": lambda x: (
        [*every("softmax log_softmax", ig.where(x > 1.5, x, -ig.inf)), ig.logsumexp(ig.where(x > 1.5, x, -ig.inf), 2)]
    ),
    "unstable forms": lambda x: [ig.log(ig.sum(ig.exp(100 * x), 1)), ig.log(ig.sigmoid(100 * x))],
    "sorting": lambda x, i: [ig.sort(x, 1), ig.argsort(i), ig.argsort(i, descending=True), *ig.top_k(x, 2, 1)],
    "searching": lambda v, x, i, j: [ig.searchsorted(ig.sort(v), x), ig.searchsorted(ig.sort(i[0]), j, side="right")],
    "running": lambda x, i: [
        ig.cumulative_sum(x.mT, axis=2),
        ig.cumulative_prod(x / 2, axis=1),
        ig.cumulative_sum(i, axis=1),
    ],
    "gathers": lambda x, i: [
        ig.take(x, i % 5 - 2, axis=1),
        ig.take_along_axis(x, i[..., None] % 4, axis=2),
        x[0][i % 5],
    ],
    "products": lambda x, y, m: [x @ y.mT, m.mT @ m, m @ m.mT, x @ m.mT, x[0] @ y.mT, ig.einsum("btf,bf->t", x, m)],
    "gradients": lambda x, i: ig.grad(
        ig.sum(x[:, ::-2] ** 3) + ig.sum(ig.sqrt(1 + ig.take(x, i % 5, axis=1) ** 2)), [x]
    ),
    "assertions": lambda x: ig.stop_gradient(ig.assert_finite(x)) + 1,
    "nested loops": nested_loops,
    "branch not taken": one_side_fails,
    "linear": lambda net, m, x: [nn.linear(net, m, 3), nn.linear(net, x, 3), nn.prelu(net / "p", x, per_channel=True)],
    "embedding": lambda net, i: nn.embedding(net, i + 6, 13, 3),
    "row norms": lambda net, x, m: [nn.layer_norm(net, x), nn.layer_norm(net, m), nn.rms_norm(net / "r", x)],
    "group norm": lambda net, image, lengths: [
        nn.group_norm(net, image, 2),
        nn.group_norm(net, image, 2, lengths=lengths),
    ],
    "batch norm": lambda net, m, image: [nn.batch_norm(net, m), nn.batch_norm(net, nn.conv2d(net / "c", image, 4, 3))],
    "conv1d": lambda net, x: [
        nn.conv1d(net / p, x, 2, 4, padding=p, stride=s) for p in ("same", "causal", "valid") for s in (1, 3)
    ],
    "conv1d of short texts": lambda net, x, lengths: [
        nn.conv1d(net, x, 2, 6),
        nn.text_cnn(net / "t", x, lengths, widths=[2, 6], filters=2),
    ],
    "conv2d": lambda net, image: nn.conv2d(net, image, 6, (3, 2), stride=(2, 1), dilation=(1, 2), padding=1, groups=2),
    "conv2d of one size": lambda net, fixed: [
        nn.conv2d(net, fixed, 1, 3, stride=s, padding=p) for s in (2, 3) for p in (0, "same")
    ],
    "conv2d with lengths": lambda net, image, lengths: nn.conv2d(
        net, image, 2, 3, stride=2, padding="same", lengths=lengths
    ),
    "conv2d, reflected": lambda net, image: nn.separable_conv2d(net, image, 2, 3, padding=1, padding_mode="reflect"),
    "conv3d": lambda net, volume: nn.max_pool(nn.conv3d(net, volume, 2, 2, padding=1), 2),
    "transposed conv": lambda net, image, fixed: [
        nn.conv_transpose2d(net / "a", image, 2, 3, stride=2, padding=1, output_padding=1, groups=2),
        nn.conv_transpose2d(net / "b", fixed, 2, 3, stride=2, padding=1),
        nn.conv_transpose2d(net / "c", fixed, 2, 2, stride=3, output_padding=2, dilation=2),
    ],
    "pools": lambda image, fixed: [
        pool(x, size, **options)
        for pool in (nn.max_pool, nn.avg_pool)
        for x in (image, fixed)
        for size, options in [
            (2, {}),
            (3, {"stride": 2, "padding": 1, "ceil_mode": True}),
            (2, {"dilation": 3, "padding": 2}),
        ]
    ],
    "pools with lengths": lambda image, lengths: [
        nn.max_pool(image, 2, lengths=lengths),
        nn.avg_pool(image, 3, padding=1, count_include_pad=False, lengths=lengths),
        nn.global_max_pool(image, lengths=lengths),
        nn.global_avg_pool(image, lengths=lengths),
    ],
    "resizing": lambda image: [
        nn.adaptive_max_pool(image, (2, 3)),
        nn.upsample(image, 2),
        nn.resize(image, (4, 11), mode="linear"),
    ],
    "pool's gradient": lambda image: ig.grad(ig.sum(nn.max_pool(image, 2) ** 2), [image]),
    "attention": lambda q, lengths: [
        nn.attention(q, q, q, causal=c, lengths=n) for c in (False, True) for n in (None, lengths)
    ],
    "attention over NaN": lambda q: nn.attention(
        q,
        ig.concat([q, q * ig.nan], axis=1),
        ig.concat([q, q * ig.nan], axis=1),
        lengths=ig.full(q.shape[0], 3, ig.int64),
    ),
    "attention with a mask": lambda q, i: nn.attention(q, q, q, mask=(i > 0)[:, None, :, None]),
    "transformer": lambda net, x, lengths: nn.transformer_block(net, x, heads=2, lengths=lengths, rotary=True),
    "rnn": lambda net, x: states(nn.rnn(net, x, 3, direction="backward", nonlinearity="relu")),
    "lstm": lambda net, x, lengths: states(nn.lstm(net, x, 3, lengths=lengths, direction="both", layers=2)),
    "gru": lambda net, x, m, lengths: states(nn.gru(net, x, 4, lengths=lengths, initial=[m[None]])),
}


@pytest.mark.parametrize("name", CASES)
def test_onnx_runtime_agrees(name, tmp_path):
    compare(tmp_path / "m.onnx", *build(CASES[name]))


def random_step(rng, x):
    """Views pile up in the exporter until an op needs them, so their order matters."""
    axis = int(rng.integers(x.ndim))
    before, after = x.shape[:axis], x.shape[axis:]
    steps = [
        lambda: ig.permute_dims(x, rng.permutation(x.ndim).tolist()),
        lambda: ig.broadcast_to(ig.expand_dims(x, axis), (*before, int(rng.integers(1, 3)), *after)),
        lambda: ig.reshape(x, (*before, -1, *after[2:])),
        lambda: ig.sum(x, axis, keepdims=True),
        lambda: ig.flip(x, axis),
        lambda: ig.concat([ig.max(x, axis, keepdims=True), x], axis),
        lambda: ig.sin(x) + ig.reshape(ig.arange(after[0]), (-1, *[1] * (len(after) - 1))).astype(ig.float32),
        lambda: ig.take(x, [0, -1], axis),
        lambda: ig.softmax(x, axis),
    ]
    return steps[rng.integers(len(steps))]()


@pytest.mark.parametrize("seed", range(12))
def test_random_chains_of_views_agree(seed, tmp_path):
    inputs, x, calls = build(lambda x: x)
    rng = seeded("views", seed)
    chain = [x]
    for _ in range(10):
        chain.append(random_step(rng, chain[-1]))
    compare(tmp_path / "m.onnx", inputs, chain[5::5], calls[1:])


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_computes_as_in_ingot(dtype, tmp_path):
    a, b = (ig.input(name, ("batch", 5), dtype) for name in "ab")
    outputs = every("add multiply maximum minimum equal not_equal less greater_equal", a, b)
    outputs += [*every("sum max abs", a), ig.argmax(a, 1), ig.sort(a), ig.where(a < b, a, b), ig.pad(a, [(1, 2)])[::-1]]
    outputs += [(a * a * a * a * a).astype(to) for to in DTYPES]
    rng = seeded(dtype)
    compare(tmp_path / "m.onnx", [a, b], outputs, [{name: sample(rng, (4, 5), dtype) for name in "ab"}])


@pytest.mark.parametrize("name", ["log1p", "expm1", "erfc", "softplus", "log_ndtr"])
def test_formulas_keep_their_relative_accuracy(name, tmp_path):
    sizes = np.array([0, 1e-30, 1e-8, 1e-4, 0.3, 0.99, 2.01, 5, 9, 60, 1e30, np.inf, np.nan], np.float32)
    values = np.concatenate([sizes, -sizes])
    x = ig.input("x", "n")
    ig.onnx.save(tmp_path / "m.onnx", [x], {"y": getattr(ig, name)(x)})
    (actual,) = session_for(tmp_path / "m.onnx").run(None, {"x": values})
    np.testing.assert_allclose(actual, getattr(ig, name)(values.astype(np.float64)).astype(ig.float32), 2e-5, 1e-37)


def test_an_empty_batch_runs(tmp_path):
    inputs, outputs, _ = build(lambda net, x: ig.reshape(nn.linear(net, x, 2), (x.shape[1], x.shape[0], 2)))
    compare(
        tmp_path / "m.onnx", inputs, outputs, [{"x": np.zeros(shape, np.float32)} for shape in [(0, 3, 4), (2, 0, 4)]]
    )


def test_a_convolutional_network_is_channels_first_throughout(tmp_path):
    def network(net, image):
        x = nn.max_pool(ig.relu(nn.batch_norm(net / "norm", nn.conv2d(net / "first", image, 3, 3, padding=1))), 2)
        x = nn.avg_pool(ig.relu6(x + nn.conv2d(net / "second", x, 3, 3, padding="same")), 2)
        return nn.linear(net / "head", nn.global_avg_pool(ig.leaky_relu(x)), 2)

    compare(tmp_path / "m.onnx", *build(network))
    found = operators(tmp_path / "m.onnx")
    expected = "Transpose Conv BatchNormalization Relu MaxPool Conv Add Clip AveragePool LeakyRelu ReduceSum"
    assert found[:11] == expected.split()
    assert (found.count("Transpose"), found.count("Gemm")) == (1, 1)
    stored = {weight.name: list(weight.dims) for weight in onnx.load(tmp_path / "m.onnx").graph.initializer}
    assert {"first.weight": [3, 4, 3, 3], "norm.running_var": [3], "head.weight": [2, 3]}.items() <= stored.items()


def test_a_file_has_names_metadata_and_the_same_bytes_each_time(tmp_path):
    def save(path):
        x = ig.input("größe", ("batch", 2))
        first, second = (ig.variable(np.full(2, value, np.float32), "w") for value in (2, 3))
        first.assign(5)
        ig.onnx.save(path, [x], {"w": ig.concat([x * first, x + second])}, metadata={"note": "a\nb"})
        return path.read_bytes()

    assert save(tmp_path / "a.onnx") == save(tmp_path / "b.onnx")
    session = session_for(tmp_path / "a.onnx")
    assert [(y.name, y.shape) for y in session.get_outputs()] == [("w", ["2 * batch", 2])]
    assert session.get_modelmeta().custom_metadata_map == {"note": "a\nb"}
    assert session.run(None, {"größe": np.ones((1, 2), np.float32)})[0].tolist() == [[5, 5], [4, 4]]


def test_all_ops_that_onnx_lacks_are_named_with_their_lines(tmp_path):
    x = ig.input("x", (3, 3))
    line = inspect.currentframe().f_lineno
    factor = ig.linalg.cholesky(x)
    total, _ = ig.scan(lambda carry, row: (ig.lgamma(carry + row), None), x[0], factor)
    dropped = nn.dropout(nn.Weights().training(), total)
    (tmp_path / "m.onnx").write_text("older")
    with pytest.raises(ig.Error, match="inference") as error:
        ig.onnx.save(tmp_path / "m.onnx", [x], {"y": dropped})
    found = dict(re.findall(r"(\w+), made at test_onnx_export.py:(\d+)", str(error.value)))
    assert found == {"cholesky": str(line + 1), "lgamma": str(line + 2), "random": str(line + 3)}
    assert [path.read_text() for path in tmp_path.iterdir()] == ["older"]


def test_a_wrong_call_is_explained(tmp_path):
    x, other = ig.input("x", 3), ig.input("other", 3)
    huge = ig.asarray(np.zeros(2**31, np.uint8), copy=False)  # its pages are never touched
    for path, outputs, message in [
        ("m.onnx", {}, "at least one output"),
        ("m.onnx", {"": x}, "has no name"),
        ("m.onnx", {"x": x + 1}, "'x' names more than one"),
        ("m.onnx", {"y": x + other}, "'other', which is not listed"),
        ("m.onnx", {"y": ig.ones("n")}, "'n' is not that of any input"),
        ("m.onnx", {"y": huge[x.astype(ig.int64)]}, "larger than 2 GiB"),
        ("absent/m.onnx", {"y": x}, "absent"),
    ]:
        with pytest.raises(ig.Error, match=message):
            ig.onnx.save(tmp_path / path, [x], outputs)
    assert not list(tmp_path.iterdir())
