"""safetensors, npy and npz, both ways with the libraries that own them."""

import json
import struct
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy

import ingot as ig

HELD = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]
WIDENED = {"uint16": "int32", "uint32": "int64", "uint64": "int64"}


def samples(dtype):
    """Arrays of several shapes, with any bits that the dtype allows: NaN and subnormal numbers too."""
    bits = np.random.default_rng(0).integers(0, 2 if dtype == "bool" else 256, 24 * np.dtype(dtype).itemsize)
    values = bits.astype(np.uint8).view(dtype).reshape(2, 3, 4)
    values = values >> 1 if dtype == "uint64" else values
    return {"a/b.weight": values, "größe": values[0, 0], "scalar": np.array(values[1, 1, 1]), "empty": values[:, :0]}


def assert_same(read, written):
    assert sorted(read) == sorted(written)
    for name, expected in written.items():
        expected = expected.astype(WIDENED.get(expected.dtype.name, expected.dtype.name))
        got = np.asarray(read[name])
        got = got.view(ml_dtypes.bfloat16) if got.dtype == "V2" else got
        assert (got.dtype, got.shape, got.tobytes()) == (expected.dtype, expected.shape, expected.tobytes()), name


def safetensors_bytes(header, data, length=None):
    text = json.dumps(header).encode().ljust(length or 0)
    return struct.pack("<Q", len(text)) + text + data


def is_mapped(path):
    return str(path) in Path("/proc/self/maps").read_text()


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("dtype", [*HELD, *WIDENED])
def test_safetensors_moves_both_ways(tmp_path, dtype, mmap):
    arrays = {name: array.copy() for name, array in samples(dtype).items()}
    safetensors.numpy.save_file(arrays, tmp_path / "a.safetensors")
    loaded = ig.load(tmp_path / "a.safetensors", mmap=mmap)
    assert_same(loaded, arrays)
    ig.save(tmp_path / "b.safetensors", loaded)
    assert_same(safetensors.numpy.load_file(tmp_path / "b.safetensors"), arrays)


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("dtype", [*HELD, *WIDENED])
def test_npy_moves_both_ways_in_any_order(tmp_path, dtype, mmap):
    for index, array in enumerate(samples(dtype).values()):
        swapped = array if dtype == "bfloat16" else array.byteswap().view(array.dtype.newbyteorder())
        for order, stored in enumerate([array, swapped, np.array(array, order="F"), np.array(swapped, order="F")]):
            path = tmp_path / f"{index}{order}.npy"
            np.save(path, stored)
            loaded = ig.load(path, mmap=mmap)
            assert_same(loaded, {path.stem: array})
        ig.save(tmp_path / "back.npy", loaded)
        assert_same({"": np.load(tmp_path / "back.npy")}, {"": array})


@pytest.mark.parametrize("compress", [False, True])
def test_npz_moves_both_ways(tmp_path, compress):
    arrays = {f"{dtype} {name}": array for dtype in [*HELD, *WIDENED] for name, array in samples(dtype).items()}
    arrays["large"] = np.arange(30_000.0)
    for written in (arrays, {}):
        (np.savez_compressed if compress else np.savez)(tmp_path / "a.npz", **written)
        loaded = ig.load(tmp_path / "a.npz")
        assert_same(loaded, written)
        ig.save(tmp_path / "b.npz", loaded, compress=compress)
        with np.load(tmp_path / "b.npz") as back:
            assert_same(back, written)
            methods = {entry.compress_type for entry in back.zip.infolist()}
            assert methods <= {zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED}


@pytest.mark.parametrize("dtype", HELD)
def test_state_dicts_move_both_ways_with_torch(tmp_path, dtype):
    torch = pytest.importorskip("torch")
    import safetensors.torch

    values = torch.arange(24).reshape(2, 3, 4).to(getattr(torch, dtype))
    state = {"turned": values.transpose(0, 2), "scalar": values[1, 1, 1], "empty": values[:0]}
    ig.save(tmp_path / "a.safetensors", state)
    theirs = safetensors.torch.load_file(tmp_path / "a.safetensors")
    safetensors.torch.save_file(theirs, tmp_path / "b.safetensors")
    ours = {name: torch.from_dlpack(x) for name, x in ig.load(tmp_path / "b.safetensors").items()}
    torch.testing.assert_close(theirs, state, rtol=0, atol=0)
    torch.testing.assert_close(ours, state, rtol=0, atol=0)


def test_metadata_moves_both_ways(tmp_path):
    path, texts = tmp_path / "a.safetensors", {"format": "pt", 'é "\n': "\0"}
    safetensors.numpy.save_file({}, path, texts)
    assert (ig.load(path), ig.load_metadata(path)) == ({}, texts)
    ig.save(path, {"x": np.ones(2)}, metadata=texts)
    with safetensors.safe_open(path, "numpy") as file:
        assert file.metadata() == texts
    ig.save(path, {})
    assert (safetensors.numpy.load_file(path), ig.load_metadata(path)) == ({}, {})


@pytest.mark.parametrize("name", ["x.npy", "x.safetensors"])
def test_loaded_tensors_and_weights_are_snapshots(tmp_path, name):
    path, values = tmp_path / name, np.arange(5000.0)
    ig.save(path, {"x": values})
    x = ig.load(path)["x"]
    weights = ig.nn.Weights()
    weights.load(path)
    assert not is_mapped(path)
    path.write_bytes(b"")
    np.testing.assert_array_equal(x, values)
    np.testing.assert_array_equal(weights["x"], values)


@pytest.mark.parametrize("name", ["x.npy", "x.safetensors"])
def test_mapped_tensors_outlive_a_save_over_their_file(tmp_path, name):
    path, values = tmp_path / name, np.arange(5000.0)
    ig.save(path, {"x": values})
    x = ig.load(path, mmap=True)["x"]
    assert is_mapped(path)
    ig.save(path, {"x": x[:10] + 1})
    np.testing.assert_array_equal(ig.load(path)["x"], values[:10] + 1)
    path.unlink()
    np.testing.assert_array_equal(x * 2, values * 2)
    x = ig.asarray(x, copy=True)
    assert not is_mapped(path)


def test_misaligned_tensors_are_copied_out_of_a_mapping(tmp_path):
    path = tmp_path / "a.safetensors"
    header = {"x": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}
    path.write_bytes(safetensors_bytes(header, struct.pack("<2f", 1.5, -2), length=101))
    x = ig.load(path, mmap=True)["x"]
    assert (x.tolist(), is_mapped(path)) == ([1.5, -2], False)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.npy", {"metadata": {"a": "b"}}, "only safetensors files have metadata"),
        ("a.npz", {"metadata": {"a": "b"}}, "only safetensors files have metadata"),
        ("a.safetensors", {"compress": True}, "only npz files can be compressed"),
        ("a.npz", {}, r"cannot have the name 'a\\x00b'"),
        ("a.pt", {}, "Use .safetensors"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, name, options, message):
    with pytest.raises(ig.Error, match=message):
        ig.save(tmp_path / name, {"a\0b": np.ones(1)}, **options)
    assert not list(tmp_path.iterdir())


def test_what_ingot_cannot_hold_is_refused(tmp_path):
    np.savez(tmp_path / "objects.npz", things=np.array([{}]))
    np.save(tmp_path / "complex.npy", np.ones(2, np.complex64))
    safetensors.numpy.save_file({"n": np.array([2**63], np.uint64)}, tmp_path / "huge.safetensors")
    (tmp_path / "folder.npy").mkdir()
    (tmp_path / "nothing.safetensors").touch()
    for name, message in {
        "objects.npz": r"'things': it has the dtype '\|O'",
        "complex.npy": "the dtype '<c8'",
        "huge.safetensors": "'n': it has a uint64 that is too large",
        "folder.npy": "Is a directory",
        "nothing.safetensors": "it has only 0 bytes",
    }.items():
        with pytest.raises(ig.InputError, match=message):
            ig.load(tmp_path / name)
    (tmp_path / "a.safetensors").write_bytes(safetensors_bytes({"__metadata__": {"a": 1}}, b""))
    with pytest.raises(ig.InputError, match="not a map of texts"):
        ig.load_metadata(tmp_path / "a.safetensors")
