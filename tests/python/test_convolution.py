"""Convolution beside PyTorch, on seeded random configurations, where it is installed."""

import numpy as np
import pytest

import ingot as ig

MODES = ["zeros", "reflect", "replicate", "circular"]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def configuration(rng):
    """The input's shape, the filters, their size, whether it is transposed, and PyTorch's options."""
    rank = int(rng.integers(1, 4))

    def each(low, high):
        return tuple(rng.integers(low, high + 1, rank).tolist())

    groups, channels, filters = [(1, 3, 5), (1, 17, 9), (2, 2, 3), (11, 1, 1), (3, 1, 2)][rng.integers(5)]
    options = dict(stride=each(1, 3), dilation=each(1, 2), padding=each(0, 2), groups=groups)
    transposed = rng.random() < 0.4
    if transposed:
        options["output_padding"] = tuple(int(rng.integers(stride)) for stride in options["stride"])
    else:
        options["padding_mode"] = MODES[rng.integers(4)]
    return (2, *each(7, 9), groups * channels), groups * filters, each(1, 4), transposed, options


def check(torch, device, shape, filters, size, transposed, options):
    rng = np.random.default_rng(0)
    rank, values = len(shape) - 2, rng.standard_normal(shape)
    weights, x = ig.nn.Weights(), ig.input("x", ("batch", *shape[1:]), ig.float64)
    layer = getattr(ig.nn, f"conv{'_transpose' * transposed}{rank}d")
    y = ig.tanh(layer(weights.training(), x, filters, size, **options))
    slopes = ig.grad(ig.sum(y * y), [x, weights["weight"], weights["bias"]])
    found = ig.compile([x], [y, *slopes], device=device)(values)

    module = getattr(torch.nn, f"Conv{'Transpose' * transposed}{rank}d")(shape[-1], filters, size, **options).double()
    module.load_state_dict({name: torch.tensor(np.asarray(weight)) for name, weight in weights.items()})
    theirs = torch.tensor(values, requires_grad=True)
    expected = module(theirs.movedim(-1, 1)).movedim(1, -1).tanh()
    expected.square().sum().backward()
    for ours, wanted in zip(found, [expected.detach(), theirs.grad, module.weight.grad, module.bias.grad], strict=True):
        np.testing.assert_allclose(ours, wanted, atol=1e-10)


@pytest.mark.parametrize("seed", range(60))
def test_matches_torch(torch, seed):
    check(torch, "cpu", *configuration(np.random.default_rng(seed)))


@pytest.mark.parametrize("seed", range(100, 104))
def test_matches_torch_on_opencl(torch, seed):
    if not any(device.name.startswith("opencl") for device in ig.devices()):
        pytest.skip("There is no OpenCL device.")
    check(torch, "opencl", *configuration(np.random.default_rng(seed)))


@pytest.mark.parametrize(("padding", "transposed"), [(0, False), (1, False), (1, True)])
def test_winograd_matches_torch(torch, padding, transposed):
    check(torch, "cpu", (12, 14, 15, 24), 35, 3, transposed, dict(padding=padding))


def test_separable_is_depthwise_then_pointwise():
    weights, x = ig.nn.Weights(), np.random.default_rng(0).standard_normal((2, 6, 7, 3))
    y = ig.nn.separable_conv2d(weights.training(), x, 4, 3, stride=2, padding="same", depth_multiplier=2)
    apart = np.asarray(ig.nn.convolve(x, weights["depthwise.weight"], stride=2, padding=[(0, 1), 1], groups=3))
    mix, bias = np.asarray(weights["pointwise.weight"]), np.asarray(weights["pointwise.bias"])
    np.testing.assert_allclose(y, apart @ mix[:, :, 0, 0].T + bias, atol=1e-12)


def test_lengths_and_declared_shapes():
    assert np.asarray(ig.nn.conv_lengths([0, 9], 3, stride=(1, 2), length_axis=2)).tolist() == [0, 4]
    assert np.asarray(ig.nn.conv_transpose_lengths([0, 4], 3, stride=2, padding="same")).tolist() == [0, 8]
    x, weight = np.ones((1, 4, 4, 1)), np.ones((2, 1, 3, 3))
    assert ig.nn.convolve(x, weight, input_shape=(-1, 4, 4, 1), weight_shape=(2, 1, 3, 3)).shape == (1, 2, 2, 2)
    with pytest.raises(ig.Error, match=r"expected the shape \[1, 5, 4, 1\]"):
        ig.nn.convolve(x, weight, input_shape=(-1, 5, 4, 1))
    with pytest.raises(ig.Error, match="circular, got 'wrap'"):
        ig.nn.convolve(x, weight, padding_mode="wrap")
