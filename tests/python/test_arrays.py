"""Tensors, dtypes and sizes, and their exchange with other libraries."""

import gc
import operator
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ingot as ig

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
CUBE = np.arange(24.0).reshape(2, 3, 4)


@pytest.mark.parametrize("name", DTYPES)
def test_each_dtype_makes_the_round_trip(name):
    array = np.arange(6).reshape(2, 3).astype(name)
    x = ig.asarray(array)
    assert x.dtype is getattr(ig, name)
    assert x.dtype == array.dtype == np.dtype(x.dtype)
    assert ig.zeros(2, array.dtype).dtype is ig.zeros(2, name).dtype is x.dtype
    assert_array_equal(np.asarray(x), array, strict=True)
    assert_array_equal(np.from_dlpack(x), array, strict=True)


@pytest.mark.parametrize(
    "array",
    [
        CUBE.T,
        CUBE[::-1, 1:, ::2],
        CUBE[:, 1],
        CUBE[:, :0],
        np.broadcast_to(CUBE[0, 0], (5, 4)),
        CUBE.astype(">f8"),
        np.frombuffer(b"\0" + CUBE.tobytes(), offset=1),
        np.arange(5, dtype=np.uint32),
        np.float32(1.5),
        [[1, 2], [3, 4]],
        range(3),
        2.5,
    ],
)
def test_asarray_reads_any_layout(array):
    x = ig.asarray(array)
    assert x.shape == np.shape(array)
    assert_array_equal(x, array)


@pytest.mark.parametrize("bad", [np.ones(2, complex), ["a"], np.array([2**63], np.uint64)])
def test_asarray_refuses_what_it_cannot_hold(bad):
    with pytest.raises(ig.Error, match="asarray"):
        ig.asarray(bad)


def test_asarray_copies_unless_told_not_to():
    array = np.ones(3)
    assert not np.shares_memory(np.asarray(ig.asarray(array)), array)
    assert np.shares_memory(np.asarray(ig.asarray(array, copy=False)), array)
    assert np.shares_memory(np.from_dlpack(ig.from_dlpack(array)), array)
    for impossible in [lambda: ig.asarray(CUBE.T, copy=False), lambda: ig.asarray(array, ig.int8, copy=False)]:
        with pytest.raises(ValueError, match="copy=False"):
            impossible()


def test_a_tensor_keeps_a_shared_array_alive_and_then_lets_it_go():
    array = np.ones(3)
    alive = weakref.ref(array)
    x = ig.asarray(array, copy=False) + 1
    del array
    assert alive() is not None
    assert x.tolist() == [2, 2, 2]
    del x
    gc.collect()
    assert alive() is None


def test_exports_are_read_only_snapshots():
    w = ig.variable(np.ones(3))
    views = [np.asarray(w), np.from_dlpack(w), w.numpy()]
    w.assign(5)
    for view in views:
        assert not view.flags.writeable
        assert_array_equal(view, 1)
    assert np.array(w).flags.writeable
    assert np.from_dlpack(w, copy=True).flags.writeable


def test_pytorch_shares_memory_both_ways():
    torch = pytest.importorskip("torch")
    for dtype in [torch.float32, torch.float16, torch.bfloat16]:
        theirs = torch.arange(6, dtype=dtype).reshape(2, 3)
        back = torch.from_dlpack(ig.from_dlpack(theirs))
        assert (back.data_ptr(), back.dtype) == (theirs.data_ptr(), dtype)
        assert torch.equal(torch.from_dlpack(ig.asarray(theirs.T) * 2), theirs.T * 2)


def test_bfloat16_crosses_to_numpy_through_ml_dtypes():
    ml_dtypes = pytest.importorskip("ml_dtypes")
    array = np.array([1.5, -2], ml_dtypes.bfloat16)
    assert ig.asarray(array).dtype is ig.bfloat16
    assert_array_equal(np.asarray(ig.asarray(array)), array, strict=True)


def test_a_list_of_tensors_keeps_their_history():
    x = ig.asarray(3.0)
    assert ig.grad(ig.sum([x, x * x]), [x])[0].item() == 7


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow", "eq", "ne", "lt", "le", "gt", "ge"])
@pytest.mark.parametrize("other", [2, 2.5, np.float64(2), np.array([3, 2, 1], np.int8), [1.0, 2.0, 4.0]])
def test_operators_promote_as_in_numpy_on_either_side(name, other):
    apply = getattr(operator, name)
    array = np.array([1, 2, 3], np.float32)
    x = ig.asarray(array)
    for ours, theirs in [(apply(x, other), apply(array, other)), (apply(other, x), apply(other, array))]:
        assert isinstance(ours, ig.Tensor)
        assert_allclose(np.asarray(ours), theirs, rtol=1e-6, strict=True)


def test_matrix_operators():
    x = ig.asarray(CUBE)
    assert (x.ndim, x.size, len(x)) == (3, 24, 2)
    assert_array_equal(x.T, CUBE.T)
    assert_array_equal(CUBE @ x.mT, CUBE @ CUBE.mT)
    assert_array_equal(abs(-x), +x)


def test_one_element_converts_to_a_python_number():
    x = ig.asarray([2.75])
    assert (float(x), int(x), bool(x), x.item(), f"{x:.1f}") == (2.75, 2, True, 2.75, "2.8")
    assert ig.asarray(2**62 + 1).item() == 2**62 + 1
    assert "abc"[ig.asarray(1)] == "b"
    with pytest.raises(ig.Error, match=r"bool: expected one element, got the shape \[2\]"):
        bool(ig.ones(2))


def test_text():
    assert repr(ig.asarray([[1, 2], [3, 4]])) == "Tensor([[1, 2],\n        [3, 4]], dtype=int64)"
    assert repr(ig.input("x", ("batch", 3))) == "<input float32[batch, 3]>"


def test_named_sizes():
    x = ig.input("x", ("batch", 3))
    batch = x.shape[0]
    assert x.shape == ("batch", 3) == (ig.Dim("batch"), 3)
    assert x.size == 3 * batch == ig.reshape(x, -1).shape[0]
    assert (2 * batch + 2) // 2 - batch == 1
    results = ig.compile([x], [ig.sum(x) / batch, 1 / batch])(np.ones((4, 3)))
    assert [r.item() for r in results] == [3, 0.25]
    assert results[0].dtype is ig.float32


def test_other_objects_are_left_to_python():
    x = ig.ones(2)
    assert x not in [None, "x"]
    assert {x: 1}[x] == 1
    with pytest.raises(TypeError):
        x + "1"
