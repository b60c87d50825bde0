"""Imported ONNX models: shapes, control flow, functions, weights and gradients, beside ONNX Runtime."""

import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ingot as ig

onnx = pytest.importorskip("onnx")
ort = pytest.importorskip("onnxruntime")
ort.set_default_logger_severity(3)

HEADER = '<ir_version: 9, opset_import: ["" : 18, "local" : 1]>'
LOCAL = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(len(shape)).normal(size=shape).astype(dtype)


def model_bytes(text, **initializers):
    model = onnx.parser.parse_model(HEADER + text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(v), k) for k, v in initializers.items())
    return model.SerializeToString()


def imported(text, **initializers):
    return ig.onnx.Model.from_bytes(model_bytes(text, **initializers), "m.onnx")


def reference(data):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(data, options)
    return lambda *arrays: session.run(None, {x.name: a for x, a in zip(session.get_inputs(), arrays, strict=True)})


def assert_same(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        assert_allclose(np.asarray(result), wanted, rtol=1e-5, atol=1e-6, strict=True)


def compiled_once(model):
    inputs = model.placeholders()
    return ig.compile(inputs, model.apply(model.weights.inference(), inputs))


CONSTANTS = {
    "zero": 0, "one": 1, "two": 2, "at0": [0], "at1": [1], "at2": [2], "last": [-1], "end": [2**63 - 1],
}  # fmt: skip
SIZES = "s = Shape(x) b = Slice(s, at0, at1) t = Slice(s, at1, at2) n = Gather(s, one)"
ARITHMETIC = {
    "heads": "to = Concat<axis=0>(b, t, at2, last) y = Reshape(x, to)",
    "merged": "bt = Mul(b, t) to = Concat<axis=0>(bt, last) y = Reshape(x, to)",
    "expand": """to = Concat<axis=0>(at2, b, last, last) rank = Shape(to)
        ones = ConstantOfShape<value=int64[1]{1}>(rank) open = Equal(to, last) fixed = Where(open, ones, to)
        y = Expand(x, fixed)""",
    "positions": """r = Range(zero, n, one) f = Cast<to=1>(r) u = Unsqueeze(f, at1) y = Add(x, u)""",
    "float range": """m = Cast<to=1>(n) a = Cast<to=1>(zero) d = Cast<to=1>(two) y = Range(a, m, d)""",
    "causal mask": """to = Concat<axis=0>(t, t) o = ConstantOfShape<value=float[1]{1}>(to) y = Trilu<upper=0>(o)""",
    "from the end": "h = Div(t, at2) back = Neg(h) y = Slice(x, back, end, at1)",
    "end of either sign": "d = Sub(t, at2) stop = Sub(d, at2) y = Slice(x, at0, stop, at1)",
    "negative quotient": """d = Sub(at1, t) q = Div(d, at2) m = Mod<fmod=1>(d, at2) p = Mul(q, m)
        y = Slice(x, p, end, at1)""",
    "pad to even": "m = Mod(t, at2) p = Concat<axis=0>(at0, at0, at0, at0, m, at0) y = Pad(x, p)",
    "pad or cut": "m = Sub(at2, t) p = Concat<axis=0>(at0, at0, at0, at0, m, at0) y = Pad(x, p)",
    "product": "p = ReduceProd(s) y = Reshape(x, p)",
    "tile": "counts = Concat<axis=0>(at1, b, at1) y = Tile(x, counts)",
    "split": "h = Div(t, at2) r = Sub(t, h) parts = Concat<axis=0>(h, r) first, y = Split<axis=1>(x, parts)",
    "scale": "c = Cast<to=1>(n) r = Sqrt(c) y = Div(x, r)",
    "top": "k = Min(t, at2) y, i = TopK<axis=1>(x, k)",
}


@pytest.mark.parametrize("name", ARITHMETIC)
def test_one_compile_serves_every_size(name):
    data = model_bytes(f"g (float[batch, time, 4] x) => (y) {{ {SIZES} {ARITHMETIC[name]} }}", **CONSTANTS)
    function, expected = compiled_once(ig.onnx.Model.from_bytes(data)), reference(data)
    for shape in [(1, 1, 4), (2, 3, 4), (3, 6, 4)]:
        assert_same(function(noise(*shape)), expected(noise(*shape)))


def test_an_open_size_beside_a_computed_one_is_a_number():
    text = "g (float[batch, time, 2, 4] x) => (y) { p = Pad(x, pads) y = Reshape(p, to) }"
    model = imported(text, pads=[0, 1, 0, 0, 0, 0, 0, 0], to=[0, 0, -1])
    assert model.apply(model.weights.inference(), model.placeholders())[0].shape[2] == 8


@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_slices_of_a_named_size(step):
    ends = list(itertools.product([-(2**63), -4, -1, 0, 2, 5, 2**62], repeat=2))
    nodes = " ".join(f"y{i} = Slice(x, start{i}, stop{i}, axis, step)" for i in range(len(ends)))
    bounds = {
        f"{key}{i}": [value] for i, pair in enumerate(ends) for key, value in zip(["start", "stop"], pair, strict=True)
    }
    outputs = ", ".join(f"y{i}" for i in range(len(ends)))
    data = model_bytes(f"g (float[n] x) => ({outputs}) {{ {nodes} }}", axis=[0], step=[step], **bounds)
    function, expected = compiled_once(ig.onnx.Model.from_bytes(data)), reference(data)
    for size in [1, 3, 7]:
        assert_same(function(noise(size)), expected(noise(size)))


REBUILT = {
    "an axis of 1 broadcasts": (
        "g (float[n] a, float[m] b) => (y) { y = Add(a, b) }",
        [(noise(3), noise(3)), (noise(1), noise(4)), (noise(4), noise(1)), (noise(2), noise(2))],
    ),
    "one name, two sizes": (
        "g (float[n] a, float[n] b) => (y) { y = Concat<axis=0>(a, b) }",
        [(noise(3), noise(3)), (noise(1), noise(4))],
    ),
    "the rank depends on a size": (
        "g (float[n, m] x) => (y) { y = Squeeze(x) }",
        [(noise(1, 3),), (noise(2, 3),), (noise(1, 1),)],
    ),
    "the shape is an argument": (
        "g (float[n] x, int64[2] to) => (y) { y = Reshape(x, to) }",
        [(noise(12), np.array([rows, -1])) for rows in [2, 3, 2, 4]],
    ),
    "more signatures than are kept": (
        "g (float[n] x) => (y) { r = Relu(x) y = NonZero(r) }",
        [(noise(size),) for size in [*range(1, 20), 1, 20_000]],
    ),
    "branches of two shapes": (
        """g (float[n] x, bool c) => (y) { y = If(c) <then_branch = a () => (p) { p = Neg(x) },
            else_branch = b () => (q) { q = Concat<axis=0>(x, x) }> }""",
        [(noise(2), np.array(taken)) for taken in [True, False, True]],
    ),
}


@pytest.mark.parametrize("name", REBUILT)
def test_run_rebuilds_where_it_must(name):
    text, calls = REBUILT[name]
    model, expected = imported(text), reference(model_bytes(text))
    for arguments in calls:
        assert_same(model.run(arguments), expected(*arguments))


def test_a_kept_function_does_not_borrow_its_argument():
    model = imported("g (float[n] x, int64[2] to) => (y) { f = Cast<to=1>(to) r = Reshape(x, to) y = Mul(r, f) }")
    x, to = np.ones(2, np.float32), np.array([1, 2])
    model.run([x, to])
    to[:] = 7
    assert_array_equal(model.run([x, np.array([1, 2])])[0], [[1, 2]])


def test_a_shape_follows_the_weights_that_decide_it():
    model = imported("g () => (y) { y = NonZero(w) }", w=np.float32([1, 0, 2]))
    assert_array_equal(model.run([])[0], [[0, 2]])
    model.weights["w"].assign(np.float32([0, 3, 0]))
    assert_array_equal(model.run([])[0], [[1]])


def test_threads_share_a_model():
    model = imported("g (float[n, m] x) => (y) { y = Squeeze(x) }")
    with ThreadPoolExecutor(4) as pool:
        shapes = list(pool.map(lambda n: model.run(noise(1, n))[0].shape, range(2, 30)))
    assert shapes == [(n,) for n in range(2, 30)]


BODIES = {
    "if": """total = ReduceSum<keepdims=0>(x) first = ReduceMax<keepdims=0>(w) c = Greater(total, first)
        y = If(c) <then_branch = a () => (p) { p = Mul(x, w) },
        else_branch = b () => (q) { e = Exp(w) q = Sub(x, e) }>""",
    "scan": """start = Neg(w) last_state, y = Scan(start, x) <num_scan_inputs=1, scan_input_directions=[1],
        scan_output_axes=[1], body = step (h, row) => (next, out) { p = Mul(h, w) s = Add(p, row) next = Tanh(s)
        out = Sin(next) }>""",
    "loop": """s = Shape(x) n = Gather(s, zero) go = Constant<value=bool{1}>()
        last_state, y = Loop(n, go, w) <body = step (int64 i, bool c, h) => (more, next, out) { more = Identity(c)
        row = Gather(x, i) p = Mul(h, row) next = Add(p, w) out = Tanh(next) }>""",
    "scatter": """rows = Constant<value=int64[2, 3]{0, 1, 0, 0, 1, 1}>() u = Slice(x, at0, at2) v = Mul(u, w)
        m = ScatterElements<reduction="mul">(x, rows, v) y = ScatterElements<reduction="add">(m, rows, v)""",
    "functions": "h = local.Twice<gain=0.5>(x, w) y = local.Scaled(h, w)",
}
FUNCTIONS = f"""
    {LOCAL} Scaled <gain: float = 3.0> (a, b) => (c) {{ k = Constant<value_float: float = @gain>() d = CastLike(k, a)
        p = Mul(a, b) c = Mul(p, d) }}
    {LOCAL} Twice <gain> (a, b) => (c) {{ p = local.Scaled<gain: float = @gain>(a, b) c = local.Scaled(p, b) }}"""


def body_model(name, kind, w):
    return model_bytes(f"g ({kind}[n, 3] x) => (y) {{ {BODIES[name]} }} {FUNCTIONS}", w=w, **CONSTANTS)


@pytest.mark.parametrize("name", BODIES)
def test_bodies_and_functions(name):
    data = body_model(name, "float", noise(3))
    function, expected = compiled_once(ig.onnx.Model.from_bytes(data)), reference(data)
    for x in [noise(2, 3) + 2, noise(5, 3) - 2]:
        assert_same(function(x), expected(x))


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize("offset", [-1, 1])
def test_gradients_match_finite_differences(name, offset):
    w, x = noise(3, dtype=float), noise(4, 3, dtype=float) + offset
    model = ig.onnx.Model.from_bytes(body_model(name, "double", w))
    (placeholder,) = model.placeholders()
    cost = ig.sum(ig.sin(model.apply(model.weights.training(), placeholder)[0]))
    slopes = ig.compile([placeholder], ig.grad(cost, [model.weights["w"], placeholder]))(x)

    def cost_at(w, x):
        model.weights["w"].assign(w)
        return np.sin(np.asarray(model.run(x)[0])).sum()

    dw, dx = 1e-6 * np.cos(w * 9), 1e-6 * np.cos(x * 9)
    change = (cost_at(w + dw, x + dx) - cost_at(w - dw, x - dx)) / 2
    assert_allclose(np.vdot(slopes[0], dw) + np.vdot(slopes[1], dx), change, rtol=1e-6)


LINE = """g (float[batch, 2] x) => (float[batch, 2] y) {
    scaled = Mul(x, gain) hidden = Clip(scaled, low) shifted = Add(hidden, bias) y = Mul(shifted, half) }"""
LINE_VALUES = {"gain": np.float32([1, 1]), "bias": np.float32([0]), "low": np.float32([-99]), "half": np.float32(0.5)}


def test_only_weights_are_trained_and_the_saved_file_has_them(tmp_path):
    model = imported(LINE, **LINE_VALUES)
    net = model.weights.training()
    assert [name for name, _ in net.parameters()] == ["gain", "bias"]

    (x,) = model.placeholders()
    loss = ig.mean((model.apply(net, x)[0] - (x * np.float32([2, -1]) + 1)) ** 2)
    step = ig.compile([x], [loss], updates=ig.optim.SGD(lr=1.0).minimize(loss, net))
    points = noise(32, 2)
    model.run(points)
    for _ in range(200):
        step(points)
    assert_allclose(model.run(points)[0], points * [2, -1] + 1, atol=1e-4)
    model.save(tmp_path / "tuned.onnx")
    onnx.checker.check_model(tmp_path / "tuned.onnx")
    assert_same(model.run(points), reference(tmp_path / "tuned.onnx")(points))


def test_a_cut_model_brings_only_its_own_weights_into_another():
    model, weights = imported(LINE, **LINE_VALUES), ig.nn.Weights()
    (hidden,) = model.apply(weights.training() / "body", noise(3, 2), ["hidden"])
    assert [name for name, _ in weights.training().parameters()] == ["body.gain"]
    assert_array_equal(hidden, noise(3, 2))


def test_a_model_describes_itself():
    proto = onnx.parser.parse_model(HEADER + "g (float[batch, ?, 2] x, int32 k) => (float[batch] y) { y = Neg(x) }")
    proto.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "past + 1"
    onnx.helper.set_model_props(proto, {"labels": "é"})
    model = ig.onnx.Model.from_bytes(proto.SerializeToString())
    assert [(x.name, x.dtype, x.shape) for x in model.inputs] == [
        ("x", ig.float32, ["past + 1", None, 2]),
        ("k", ig.int32, []),
    ]
    assert [y.name for y in model.outputs] == ["y"]
    assert model.metadata == {"labels": "é"}
    assert [str(size) for size in model.placeholders()[0].shape] == ["past___1", "x_1", "2"]
    assert_array_equal(model.run({"k": 3, "x": np.ones((1, 1, 2))})[0], [[[-1, -1]]])


def test_errors_name_the_input_or_the_node():
    model = imported("g (float[n, 2] x, int64[1] i) => (y) { r = Relu(x) [pick] y = Gather(r, i) }")
    x, i = noise(3, 2), np.array([0])
    for inputs, message in [
        ([x], r"expected 2 inputs \(x, i\), got 1"),
        ([noise(3, 3), i], r"'x' is float32\[n, 2\], but its argument is float32\[3, 3\]"),
        ({"x": x}, "'i' is not given"),
        ({"z": x}, "no input 'z'. It has: x, i"),
        ([x, i + 3], r"m\.onnx:2, in pick"),
    ]:
        with pytest.raises(ig.Error, match=message):
            model.run(inputs)
    with pytest.raises(ig.InputError, match="no value named 'q'"):
        model.apply(model.weights.inference(), [x, i], ["q"])
    reshape = imported("g (float[n] x, int64[2] to) => (y) { y = Reshape(x, to) }")
    with pytest.raises(ig.InputError, match=r"Reshape.*depends on the elements of 'to'"):
        compiled_once(reshape)


def test_random_operators_draw_their_distributions():
    model = imported("""g (float[n] p, float[1, 2] logits) => (u, z, b, c) {
        u = RandomUniformLike<low=2.0, high=4.0>(p) z = RandomNormal<shape=[4000], mean=1.0, scale=3.0, seed=5.0>()
        b = Bernoulli(p) c = Multinomial<sample_size=4000>(logits) }""")
    inputs = [np.full(4000, 0.25), np.log([[0.2, 0.8]])]
    draws = [np.asarray(y) for y in model.run(inputs)]
    assert_allclose([y.mean() for y in draws], [3, 1, 0.25, 0.8], rtol=0.15)
    assert_allclose([y.std() for y in draws], [1 / 3**0.5, 3, 3**0.5 / 4, 0.4], rtol=0.05)
    assert not np.array_equal(model.run(inputs)[0], draws[0])


def test_the_backend_runs_a_node_and_is_imported_only_on_demand():
    node = onnx.helper.make_node("Sub", ["a", "b"], ["y"])
    assert issubclass(ig.onnx.Backend, onnx.backend.base.Backend)
    assert ig.onnx.Backend.run_node(node, [np.float32([3]), np.float32([1])])["y"] == 2
    assert ig.onnx.Backend.supports_device("CPU")
    assert not ig.onnx.Backend.supports_device("TPU")
    script = "import sys, ingot.onnx; assert 'onnx' not in sys.modules; from ingot.onnx import Backend"
    subprocess.run([sys.executable, "-c", script], cwd=Path(ig.__file__).parents[1], check=True)
