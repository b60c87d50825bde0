"""ONNX files that are damaged, that lie, that ask too much, or that keep their data elsewhere."""

import contextlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ingot as ig

onnx = pytest.importorskip("onnx")

OPSETS = 'opset_import: ["" : 18, "local" : 1]'


def parsed(text):
    return onnx.parser.parse_model(f"<ir_version: 9, {OPSETS}> {text}")


def function(name, body):
    return f'<domain: "local", {OPSETS}> {name} (a) => (b) {{ {body} }}'


def run(proto):
    model = ig.onnx.Model.from_bytes(proto.SerializeToString(), "m.onnx")
    return model.run([np.ones(1, np.float32)] * len(model.inputs))


def graph(nodes, constants="int64[1] unused = {0}"):
    return f"g (float[n] x) => (y) <{constants}> {{ {nodes} }}"


def nested_branches(depth):
    inner = "y0 = Neg(x)"
    for i in range(depth):
        inner = f"y{i + 1} = If(c) <then_branch = a () => (y{i}) {{ {inner} }}, else_branch = b () => (x) {{ }}>"
    return graph(f"c = Cast<to=9>(x) {inner} y = Neg(y{depth})")


DOUBLING = function("F0", "b = Neg(a)") + "".join(
    function(f"F{i + 1}", f"m = local.F{i}(a) b = local.F{i}(m)") for i in range(30)
)
HUGE = "int64[2] s = {1000000, 1000000}"
REFUSED = {
    "missing operators": (
        graph("a = Foo(x) b = com.acme.Bar(a) y = Baz(b)", "uint32[1] u = {1}"),
        "does not support the operators Baz, Foo, com.acme.Bar; nor the type uint32",
    ),
    "a missing operator in a function": (graph("y = local.F(x)") + function("F", "b = Foo(a)"), "the operator Foo"),
    "an unknown attribute": (graph("y = Relu<slope=2>(x)"), "Relu.*the attribute 'slope' is not supported"),
    "an extra input": (graph("y = Relu(x, x)"), "input 1 is not supported"),
    "an extra output": (graph("z, y = Relu(x)"), "output 1 is not supported"),
    "a missing input": (graph("y = Add(x)"), "Add.*input 1 is missing"),
    "a missing attribute": (graph("y = Cast(x)"), "'to' is missing"),
    "a mistyped attribute": (graph('y = Cast<to="a">(x)'), "'to' has the wrong type"),
    "a cycle": (graph("a = Add(x, y) y = Neg(a)"), "cycle"),
    "a cycle through a body": (
        graph("y = If(x) <then_branch = a () => (y) { }, else_branch = b () => (x) { }>"),
        "cycle",
    ),
    "no source": (graph("y = Neg(z)"), "'z' is used, but no node"),
    "two sources": (graph("y = Neg(x) y = Abs(x)"), "two values are named 'y'"),
    "recursion": (graph("y = local.F(x)") + function("F", "b = local.F(a)"), "calls itself"),
    "doubling functions": (graph("y = local.F30(x)") + DOUBLING, "with its functions written out"),
    "too few elements": (graph("y = Add(x, w)", "float[5] w = {1, 2}"), "'w'.*takes 20 bytes, but the file has 8"),
    "huge stated sizes": (graph("y = Add(x, w)", "float[4294967296, 4294967296] w = {1}"), "past the limit"),
    "a huge constant": (graph("y = ConstantOfShape(s)", HUGE), "ConstantOfShape.*past the limit"),
    "a huge expansion": (graph("y = Expand(x, s)", HUGE), "Expand.*past the limit"),
    "a huge tiling": (graph("y = Tile(x, s)", "int64[1] s = {1000000000000}"), "Tile.*past the limit"),
    "a huge range": (graph("y = Range(a, b, a)", "int64 a = {1}, int64 b = {1000000000000}"), "past the limit"),
    "a costly shape": (
        graph("c = ConstantOfShape<value=float[1]{1}>(s) y = NonZero(c)", "int64[1] s = {2000000000}"),
        "too much work",
    ),
    "many axes": (graph("s = Expand(one, k) y = Reshape(x, s)", "int64 one = {1}, int64[1] k = {33}"), "33 axes"),
    "an endless loop": (
        graph('y = Loop(k, "", x) <body = b (i, c, h) => (c, next) { next = Neg(h) }>', "int64 k = {1000000000}"),
        "1000000000 trips",
    ),
    "a loop that may stop": (
        graph(
            "y = Loop(k, go, x) <body = b (i, c, h) => (more, h) { more = Less(i, k) }>", "int64 k = {3}, bool go = {1}"
        ),
        "a Loop that may stop early is not supported",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name):
    text, message = REFUSED[name]
    with pytest.raises(ig.InputError, match=rf"^m\.onnx: .*{message}"):
        run(parsed(text))


def test_deep_nesting_is_refused():
    assert run(parsed(nested_branches(20)))[0] == 1

    # Python's protobuf refuses to build such a message, so its fields are written by hand.
    def field(number, content):
        size = len(content)
        return bytes([number << 3 | 2, size & 127 | 128, size >> 7 & 127 | 128, size >> 14]) + content

    body = b""
    for _ in range(1000):
        body = field(1, field(5, field(6, body)))
    with pytest.raises(ig.InputError, match="nested too deeply"):
        ig.onnx.Model.from_bytes(field(7, body))


def test_a_size_whose_expression_explodes_is_computed_as_a_number():
    squares = " ".join(f"p{i} = Mul(s{i}, s{i}) q{i} = Add(p{i}, s{i}) s{i + 1} = Div(q{i}, two)" for i in range(200))
    assert run(parsed(graph(f"s0 = Shape(x) {squares} y = Reshape(x, s200)", "int64 two = {2}")))[0] == 1


def test_a_long_chain_in_any_order():
    nodes = [f"v{i + 1} = Neg(v{i})" for i in range(5000)]
    assert run(parsed(graph("y = Neg(v5000) " + " ".join(reversed(nodes)) + " v0 = Abs(x)")))[0] == -1


SMALL = graph("s = Shape(x) e = Expand(w, s) t = local.F(e) y = Concat<axis=0>(t, x)", "float[1] w = {2}")
SMALL += function("F", "b = Elu<alpha=2.0>(a)")


def test_every_truncation_is_refused():
    data = parsed(SMALL).SerializeToString()
    for length in range(len(data)):
        with pytest.raises(ig.InputError):
            ig.onnx.Model.from_bytes(data[:length])


def test_a_changed_byte_gives_a_result_or_an_error():
    data = parsed(SMALL).SerializeToString()
    results = 0
    for at in range(len(data)):
        for flip in [1, 4, 128]:
            with contextlib.suppress(ig.Error):
                model = ig.onnx.Model.from_bytes(data[:at] + bytes([data[at] ^ flip]) + data[at + 1 :])
                results += len(model.run([np.ones(2)]))
    assert 0 < results < len(data)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "no graph"), (b"<html>", "not an ONNX model"), (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS")],
)
def test_other_files_are_refused(tmp_path, content, message):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(ig.InputError, match=message):
        ig.onnx.load(tmp_path / "m.onnx")


def with_external_data(folder, copies=1, **entries):
    """A model of x + [2, 3], if its entries lead to those numbers."""
    folder.mkdir(exist_ok=True)
    (folder / "w.bin").write_bytes(b"\0" + np.float32([1, 2, 3]).tobytes())
    proto = parsed(graph("y = Add(x, w0)"))
    for i in range(copies):
        tensor = proto.graph.initializer.add(
            name=f"w{i}", dims=[2], data_type=1, data_location=onnx.TensorProto.EXTERNAL
        )
        for key, value in ({"location": "w.bin", "offset": 5} | entries).items():
            tensor.external_data.add(key=key, value=str(value))
    (folder / "m.onnx").write_bytes(proto.SerializeToString())
    return folder / "m.onnx"


@pytest.mark.parametrize("entries", [{}, {"length": 8}, {"location": "./w.bin"}])
def test_external_data_is_found_beside_the_model(tmp_path, monkeypatch, entries):
    with_external_data(tmp_path / "é model", **entries)
    monkeypatch.chdir(tmp_path)
    model = ig.onnx.load("é model/m.onnx")
    (tmp_path / "é model/w.bin").write_bytes(b"")
    assert_array_equal(model.run(np.zeros(2))[0], [2, 3])


def test_external_data_in_a_cache_of_links(tmp_path):
    with_external_data(tmp_path / "blobs")
    (tmp_path / "snapshot").mkdir()
    for name in ["m.onnx", "w.bin"]:
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{name}")
    assert_array_equal(ig.onnx.load(tmp_path / "snapshot/m.onnx").weights["w0"], [2, 3])


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"location": "../other/w.bin"}, "outside the model's folder"),
        ({"location": "{root}/other/w.bin"}, "outside the model's folder"),
        ({"location": "link"}, "outside the model's folder"),
        ({"location": "gone.bin"}, "'gone.bin', is not there"),
        ({"location": ""}, "no location"),
        ({"offset": 6}, "has only 13"),
        ({"offset": 2**64 - 1}, "has only 13"),
        ({"offset": -1}, "not a count of bytes"),
        ({"length": 4}, "takes 8 bytes, but the file has 4"),
        ({"copies": 7}, "over 4 times"),
    ],
)
def test_bad_external_data(tmp_path, entries, message):
    with_external_data(tmp_path / "other")
    given = {key: value.format(root=tmp_path) if key == "location" else value for key, value in entries.items()}
    path = with_external_data(tmp_path / "model", **given)
    (tmp_path / "model/link").symlink_to("../other/w.bin")
    with pytest.raises(ig.InputError, match=message):
        ig.onnx.load(path)


def test_bytes_have_no_external_data(tmp_path):
    with pytest.raises(ig.InputError, match="by its path"):
        ig.onnx.Model.from_bytes(with_external_data(tmp_path).read_bytes())
