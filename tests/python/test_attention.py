"""Attention and the blocks, in seeded random configurations against PyTorch where it is installed."""

from typing import Any

import numpy as np
import pytest

import ingot as ig


def tensors(*arrays: Any) -> list[ig.Tensor]:
    return [ig.asarray(array.detach().numpy()) for array in arrays]


def check(ours: ig.Tensor, our_wrt: list[ig.Tensor], theirs: Any, their_wrt: list[Any], device: str = "cpu") -> None:
    """Compares a value and its gradients."""
    torch = pytest.importorskip("torch")
    slopes = torch.autograd.grad(theirs.sin().sum(), their_wrt)
    results = ig.compile([], [ours, *ig.grad(ig.sum(ig.sin(ours)), our_wrt)], device=device)()
    for actual, expected in zip(results, [theirs, *slopes], strict=True):
        np.testing.assert_allclose(actual, expected.detach(), atol=1e-9)


def take_weights(weights: ig.nn.Weights, module: Any) -> tuple[list[ig.Tensor], list[Any]]:
    """Gives both sides the same random parameters, and returns them."""
    assert sorted(weights.keys()) == sorted(module.state_dict())
    for name, parameter in module.named_parameters():
        weights[name].assign(parameter.detach().uniform_(-0.5, 0.5).numpy())
    return [weights[name] for name, _ in module.named_parameters()], list(module.parameters())


def check_attention(seed: int, device: str) -> None:
    torch = pytest.importorskip("torch")
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    batch, heads, group, width, value_width, queries, keys = rng.integers(1, [4, 3, 3, 40, 40, 150, 220]).tolist()
    causal, padded, scaled = (rng.random(3) < 0.5).tolist()
    shapes = [(queries, heads * group, width), (keys, heads, width), (keys, heads, value_width)]
    arguments = [torch.randn(batch, *shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    lengths = rng.integers(0, keys + 1, batch) if padded else np.full(batch, keys)
    seen = np.arange(keys) < lengths[:, None, None, None]
    seen = seen & np.tri(queries, keys, keys * (not causal), dtype=bool)
    bias = torch.zeros((), dtype=torch.float64)
    options = {"causal": causal, "lengths": lengths if padded else None, "scale": 0.3 if scaled else None}
    if seed % 5 == 3:
        options["mask"] = rng.random((queries, keys)) < 0.7
        seen = seen & options["mask"]
    if seed % 5 == 4:
        bias = torch.randn(heads * group, 1, keys, dtype=torch.float64, requires_grad=True)
        arguments.append(bias)
    theirs = torch.nn.functional.scaled_dot_product_attention(
        *(x.transpose(1, 2) for x in arguments[:3]),
        torch.where(torch.from_numpy(seen), bias, -torch.inf),
        scale=options["scale"],
        enable_gqa=True,
    )
    ours = tensors(*arguments)
    if len(ours) > 3:
        options["mask"] = ours[3]
    check(ig.nn.attention(*ours[:3], **options), ours, theirs.transpose(1, 2), arguments, device)


@pytest.mark.parametrize("seed", range(30))
def test_attention_is_pytorchs(seed: int) -> None:
    check_attention(seed, "cpu")


def test_attention_is_pytorchs_on_opencl() -> None:
    if not any(device.name.startswith("opencl") for device in ig.devices()):
        pytest.skip("There is no OpenCL device.")
    check_attention(2, "opencl")


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("memory_width", [None, 12, 7])
def test_multi_head_attention_is_pytorchs(memory_width: int | None, bias: bool) -> None:
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    module = torch.nn.MultiheadAttention(12, 3, bias=bias, kdim=memory_width, vdim=memory_width, batch_first=True)
    arguments = [torch.randn(2, 5, 12, dtype=torch.float64, requires_grad=True)]
    if memory_width:
        arguments.append(torch.randn(2, 9, memory_width, dtype=torch.float64, requires_grad=True))
    ours = tensors(*arguments)
    weights = ig.nn.Weights()
    options = {"memory": ours[1], "lengths": [9, 4]} if memory_width else {"causal": True}
    y = ig.nn.multi_head_attention(weights.training(), ours[0], heads=3, bias=bias, **options)
    our_parameters, parameters = take_weights(weights, module.double())
    if memory_width:
        masks = {"key_padding_mask": torch.arange(9) >= torch.tensor([[9], [4]])}
    else:
        masks = {"attn_mask": torch.ones(5, 5, dtype=torch.bool).triu(1)}
    theirs = module(arguments[0], arguments[-1], arguments[-1], **masks)[0]
    check(y, ours + our_parameters, theirs, arguments + parameters)


@pytest.mark.parametrize("seed", range(8))
def test_transformer_blocks_are_pytorchs(seed: int) -> None:
    torch = pytest.importorskip("torch")
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    heads, width, hidden, time = rng.integers(2, [4, 9, 30, 80]).tolist()
    decodes, norm_first = seed % 2 == 1, seed % 4 < 2
    causal, bias, relu = (rng.random(3) < 0.5).tolist()
    layer = torch.nn.TransformerDecoderLayer if decodes else torch.nn.TransformerEncoderLayer
    module = layer(
        heads * width,
        heads,
        hidden,
        0.0,
        "relu" if relu else "gelu",
        batch_first=True,
        norm_first=norm_first,
        bias=bias,
    ).double()
    arguments = [
        torch.randn(2, steps, heads * width, dtype=torch.float64, requires_grad=True)
        for steps in (time, 6)[: 1 + decodes]
    ]
    ours = tensors(*arguments)
    weights = ig.nn.Weights()
    y = ig.nn.transformer_block(
        weights.training(),
        ours[0],
        heads=heads,
        hidden=hidden,
        causal=causal,
        norm_first=norm_first,
        activation=ig.relu if relu else None,
        bias=bias,
        memory=ours[1] if decodes else None,
    )
    our_parameters, parameters = take_weights(weights, module)
    theirs = module(*arguments, torch.ones(time, time, dtype=torch.bool).triu(1) if causal else None)
    check(y, ours + our_parameters, theirs, arguments + parameters)


@pytest.mark.parametrize(("filters", "stride"), [(3, 1), (5, 1), (3, 2)])
def test_a_residual_block_is_pytorchs_layers(filters: int, stride: int) -> None:
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    nn = torch.nn
    block = nn.ModuleDict(
        {
            "conv1": nn.Conv2d(3, filters, 3, stride, 1, bias=False),
            "bn1": nn.BatchNorm2d(filters),
            "conv2": nn.Conv2d(filters, filters, 3, 1, 1, bias=False),
            "bn2": nn.BatchNorm2d(filters),
            "downsample": nn.Identity()
            if (filters, stride) == (3, 1)
            else nn.Sequential(nn.Conv2d(3, filters, 1, stride, bias=False), nn.BatchNorm2d(filters)),
        }
    ).double()
    x = torch.randn(2, 7, 6, 3, dtype=torch.float64, requires_grad=True)
    ours = tensors(x)
    weights = ig.nn.Weights()
    y = ig.nn.residual_block(weights.training(), ours[0], filters, stride=stride)
    our_parameters, parameters = take_weights(weights, block)
    image = x.permute(0, 3, 1, 2)
    theirs = (block.bn2(block.conv2(block.bn1(block.conv1(image)).relu())) + block.downsample(image)).relu()
    check(y, ours + our_parameters, theirs.permute(0, 2, 3, 1), [x, *parameters])


def test_positions_are_their_formulas() -> None:
    x = np.random.default_rng(0).normal(size=(2, 5, 3, 8))
    angles = np.arange(7, 12)[:, None] / 100.0 ** (np.arange(4) / 4)
    turned = (x[..., :4] + 1j * x[..., 4:]) * np.exp(1j * angles[:, None])
    np.testing.assert_allclose(ig.nn.rotary_positions(x, 7, 100), np.concatenate([turned.real, turned.imag], -1))
    waves = np.stack([np.sin(angles), np.cos(angles)], -1).reshape(5, 8)
    np.testing.assert_allclose(ig.nn.sinusoidal_positions(x[:, :, 0], 7, 100), x[:, :, 0] + waves)
    weights = ig.nn.Weights()
    y = ig.nn.learned_positions(weights.training(), x[:, :, 0], 9, start=2)
    np.testing.assert_allclose(y, x[:, :, 0] + np.asarray(weights["weight"])[2:7])


def test_generation_is_the_same_with_a_cache_without_and_by_hand() -> None:
    net = ig.nn.Weights().inference()

    def model(ids: ig.Tensor, cache: ig.nn.KeyValueCache | None) -> ig.Tensor:
        x = ig.nn.embedding(net / "table", ids, rows=9, width=8)
        x = ig.nn.transformer_block(net / "block", x, heads=2, causal=True, rotary=True, cache=cache)
        return ig.nn.linear(net / "head", x, 9)

    expected = ig.nn.generate(model, [[1, 2]], 6, temperature=0).tolist()
    assert ig.nn.generate(model, [[1, 2]], 6, top_k=1, cache=False).tolist() == expected

    cache = ig.nn.KeyValueCache(1, 8)
    ids = ig.input("ids", (1, "time"), ig.int64)
    step = ig.compile([ids], [ig.nn.sample(model(ids, cache)[:, -1:], temperature=0)], updates=cache.updates())
    made = [np.array([[1, 2]])]
    for _ in range(6):
        made.append(np.asarray(step(made[-1])[0]))
    assert np.concatenate(made[1:], 1).tolist() == expected
    assert cache.length().item() == 7
    cache.clear()
    assert cache.length().item() == 0
