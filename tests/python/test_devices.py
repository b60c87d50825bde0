"""Tensors and functions on accelerators. The tests of CUDA's DLPack need a card, and PyTorch or CuPy."""

import numpy as np
import pytest

import ingot as ig


def require(kind):
    device = next(device for device in ig.devices() if device.name.startswith(kind))
    if not device.available:
        pytest.skip(device.description)
    return kind


@pytest.fixture(params=["cuda", "opencl"])
def device(request):
    return require(request.param)


@pytest.fixture
def torch():
    require("cuda")
    return pytest.importorskip("torch")


@pytest.mark.parametrize("device", ["cpu", "cuda", "opencl"])
def test_float64_is_rounded_to_float16_once(device):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float64)
    ties = (halves + np.append(halves[1:], 65536)) / 2
    values = np.concatenate([np.nextafter(ties, 0), ties, -np.nextafter(ties, np.inf), [1e300, 1e-300, np.nan]])
    x = ig.input("x", values.shape, ig.float64)
    (actual,) = ig.compile([x], [ig.astype(x, ig.float16)], device=require(device))(values)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(np.asarray(actual), values.astype(np.float16))
    assert ig.full((), 65519.9999, ig.float16).item() == 65504


def test_tensors_move_compute_and_print(device):
    x = ig.to_device(np.arange(3, dtype=np.float32), device)
    y = ig.eval(x * 2 + 1)
    assert (y.device, y.to_device("cpu").device) == (f"{device}:0", "cpu")
    np.testing.assert_array_equal(y, [1, 3, 5])
    assert str(y) == str(y.to_device("cpu"))
    assert f"{device}:0" in repr(y)
    np.testing.assert_array_equal(np.from_dlpack(y, device="cpu"), [1, 3, 5])


def test_raw_kernel(device):
    source = {
        "cuda": 'extern "C" __global__ void twice(const int* x, int* y, long n) '
        "{ int i = threadIdx.x; if (i < n) y[i] = 2 * x[i]; }",
        "opencl": "kernel void twice(global const int* x, global int* y, long n) "
        "{ int i = get_global_id(0); if (i < n) y[i] = 2 * x[i]; }",
    }
    x = ig.input("x", ("n",), ig.int32)
    (y,) = ig.RawKernel("twice", source[device])([x], [(x.shape, x.dtype)], threads=x.size, sizes=[x.size])
    np.testing.assert_array_equal(ig.compile([x], [y], device=device)([1, 2, 3])[0], [2, 4, 6])


def slow_function(n):
    """Adds 1, after many products with the identity."""
    x, identity = ig.input("x", (n, n)), ig.variable(np.eye(n, dtype=np.float32))
    y = x
    for _ in range(20):
        y = y @ identity
    return ig.compile([x], [y + 1], device="cuda")


def test_pytorch_shares_memory_both_ways(torch):
    for dtype in (torch.float32, torch.bfloat16, torch.int64, torch.bool):
        theirs = torch.arange(600, device="cuda").to(dtype)
        back = torch.from_dlpack(ig.from_dlpack(theirs))
        assert back.data_ptr() == theirs.data_ptr() and back.dtype == dtype
    assert torch.from_dlpack(ig.asarray(theirs)).data_ptr() != theirs.data_ptr()
    assert torch.from_dlpack(ig.sum(ig.from_dlpack(theirs))).item() == 599
    assert ig.from_dlpack(torch.zeros(0, 2, device="cuda")).shape == (0, 2)


def test_pytorch_views_are_copied(torch):
    view = torch.arange(24.0, device="cuda").reshape(4, 6).T[1::2]
    np.testing.assert_array_equal(ig.from_dlpack(view), view.cpu())
    with pytest.raises(ValueError, match="not dense"):
        ig.from_dlpack(view, copy=False)


def test_pytorch_streams_wait_for_each_other(torch):
    f = slow_function(4096)
    with torch.cuda.stream(torch.cuda.Stream()):
        for value in range(1, 5):
            theirs = torch.zeros(4096, 4096, device="cuda")
            torch.cuda._sleep(50_000_000)
            theirs += value
            ours = ig.from_dlpack(theirs)  # kept, since letting go of it waits for the card
            assert torch.from_dlpack(f(ours)[0]).eq(value + 1).all().item()


def test_a_borrowed_argument_may_change_after_the_call(torch):
    f = slow_function(4096)
    theirs = torch.ones(4096, 4096, device="cuda")
    for value in range(1, 4):
        (result,) = f(theirs)
        theirs += 1
        assert ig.min(result).item() == ig.max(result).item() == value + 1


def test_cupy_both_ways():
    require("cuda")
    cupy = pytest.importorskip("cupy")
    f = slow_function(2048)
    with cupy.cuda.Stream(non_blocking=True):
        theirs = cupy.full((2048, 2048), 2, cupy.float32)
        ours = ig.from_dlpack(theirs)
        assert cupy.from_dlpack(ours).data.ptr == theirs.data.ptr
        assert (cupy.from_dlpack(f(ours)[0]) == 3).all()
        np.testing.assert_array_equal(ig.from_dlpack(cupy.arange(5)[::-2]), [4, 2, 0])
