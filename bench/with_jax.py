"""The workloads in JAX: the whole step under one jit, with donated buffers."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

import workloads as W

Tree = Any  # arrays in nested tuples, lists and dicts
Pair = tuple[Array, Array]
# The loss, the initial parameters, the optimizer and the batch.
Workload = tuple[Callable[[Tree, Array, Array, Array], Array], Tree, optax.GradientTransformation, tuple[Array, ...]]

rng = np.random.default_rng(0)


def normal(*shape: int, scale: float = 1.0) -> Array:
    return jnp.asarray(scale * rng.standard_normal(shape), jnp.float32)


def integers(low: int, high: int, *shape: int) -> Array:
    return jnp.asarray(rng.integers(low, high, shape), jnp.int32)


def weights(*shape: int) -> Array:
    return normal(*shape, scale=np.prod(shape[:-1]) ** -0.5)


def affine(*shape: int) -> Pair:
    return weights(*shape), jnp.zeros(shape[-1])


def scale_shift(size: int) -> Pair:
    return jnp.ones(size), jnp.zeros(size)


def dense(p: Pair, x: Array) -> Array:
    return (x.reshape(-1, x.shape[-1]) @ p[0] + p[1]).reshape(*x.shape[:-1], -1)  # XLA is faster in 2-D


def conv(w: Array, x: Array, stride: int = 1) -> Array:
    pad = w.shape[0] // 2
    return jax.lax.conv_general_dilated(
        x, w, (stride, stride), [(pad, pad)] * 2, dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


def norm(p: Pair, x: Array, axes: int | tuple[int, ...]) -> Array:
    return jax.nn.standardize(x, axes, epsilon=1e-5) * p[0] + p[1]


def entropy(logits: Array, y: Array) -> Array:
    return optax.softmax_cross_entropy_with_integer_labels(logits, y).mean()


def mlp(c: W.Sizes) -> Workload:
    s, batch = c["sizes"], c["batch"]

    def loss(p: Tree, key: Array, x: Array, y: Array) -> Array:
        return entropy(dense(p[2], jax.nn.relu(dense(p[1], jax.nn.relu(dense(p[0], x))))), y)

    params = [affine(a, b) for a, b in pairwise(s)]
    return loss, params, optax.adam(1e-3), (normal(batch, s[0]), integers(0, s[-1], batch))


def textcnn(c: W.Sizes) -> Workload:
    def loss(p: Tree, key: Array, x: Array, y: Array) -> Array:
        embedded, layout = p["table"][x], ("NWC", "WIO", "NWC")
        maps = [
            jax.lax.conv_general_dilated(embedded, w, (1,), "VALID", dimension_numbers=layout) + b
            for w, b in p["convs"]
        ]
        pooled = jnp.concatenate([jax.nn.relu(m).max(1) for m in maps], 1)
        return entropy(dense(p["head"], 2 * pooled * jax.random.bernoulli(key, 0.5, pooled.shape)), y)

    params = dict(
        table=normal(c["vocab"], c["embed"]),
        convs=[affine(w, c["embed"], c["filters"]) for w in c["widths"]],
        head=affine(c["filters"] * len(c["widths"]), c["classes"]),
    )
    data = integers(0, c["vocab"], c["batch"], c["length"]), integers(0, c["classes"], c["batch"])
    return loss, params, optax.adagrad(1e-2, initial_accumulator_value=0.0, eps=1e-20), data


def cnn(c: W.Sizes) -> Workload:
    c0, c1, c2 = c["channels"]

    def loss(p: Tree, key: Array, x: Array, y: Array) -> Array:
        for w, b in p[:2]:
            x = jax.nn.relu(conv(w, x) + b)
            n, rows, columns, channels = x.shape
            x = x[:, : rows - rows % 2, : columns - columns % 2]
            x = x.reshape(n, rows // 2, 2, columns // 2, 2, channels).max((2, 4))
        return entropy(dense(p[3], jax.nn.relu(dense(p[2], x.reshape(len(x), -1)))), y)

    params = [
        affine(3, 3, c0, c1),
        affine(3, 3, c1, c2),
        affine((c["side"] // 4) ** 2 * c2, c["hidden"]),
        affine(c["hidden"], c["classes"]),
    ]
    data = normal(c["batch"], c["side"], c["side"], c0), integers(0, c["classes"], c["batch"])
    return loss, params, optax.adam(1e-3), data


def resnet(c: W.Sizes) -> Workload:
    c0, c1, c2 = c["channels"]

    def unit(size: int, before: int, after: int) -> tuple[Array, Pair]:
        return weights(size, size, before, after), scale_shift(after)

    def conv_norm(p: Tree, x: Array, stride: int = 1) -> Array:
        return norm(p[1], conv(p[0], x, stride), (0, 1, 2))

    def loss(p: Tree, key: Array, x: Array, y: Array) -> Array:
        x = jax.nn.silu(conv_norm(p["stem"], x))
        for first, second, skip in p["blocks"]:
            inner = jax.nn.silu(conv_norm(first, x, 2 if skip else 1))
            x = jax.nn.silu(conv_norm(second, inner) + (conv_norm(skip, x, 2) if skip else x))
        return entropy(dense(p["head"], x.mean((1, 2))), y)

    blocks = [
        (unit(3, a, b), unit(3, b, b), unit(1, a, b) if a != b else None) for a, b in ((c0, c0), (c0, c1), (c1, c2))
    ]
    params = dict(stem=unit(3, 3, c0), blocks=blocks, head=affine(c2, c["classes"]))
    data = normal(c["batch"], c["side"], c["side"], 3), integers(0, c["classes"], c["batch"])
    return loss, params, optax.sgd(1e-2, 0.9), data


def recurrent(c: W.Sizes, gates: int, step: Callable[[Tree, Array, Array], Array], *extra: Tree) -> Workload:
    """`step` takes the parameters, the state and one projected input to the next state."""
    size = c["hidden"]

    def loss(p: Tree, key: Array, x: Array, y: Array) -> Array:
        def body(h: Array, projected: Array) -> Pair:
            h = step(p, h, projected)
            return h, h

        states = jax.lax.scan(body, jnp.zeros((c["batch"], size)), dense(p[0], x))[1]
        return jnp.square(dense(p[-1], states) - y).mean()

    params = [affine(c["inputs"], gates * size), weights(size, gates * size), *extra, affine(size, 1)]
    data = normal(c["steps"], c["batch"], c["inputs"]), normal(c["steps"], c["batch"], 1)
    return loss, params, optax.adam(1e-3), data


def rnn(c: W.Sizes) -> Workload:
    return recurrent(c, 1, lambda p, h, projected: jnp.tanh(projected + h @ p[1]))


def gru(c: W.Sizes) -> Workload:
    def step(p: Tree, h: Array, projected: Array) -> Array:
        (xr, xz, xn), (hr, hz, hn) = jnp.split(projected, 3, 1), jnp.split(h @ p[1], 3, 1)
        candidate = jnp.tanh(xn + jax.nn.sigmoid(xr + hr) * hn)
        return candidate + jax.nn.sigmoid(xz + hz) * (h - candidate)

    return recurrent(c, 3, step)


def cell(c: W.Sizes) -> Workload:
    def step(p: Tree, h: Array, projected: Array) -> Array:
        gate, candidate = jnp.split(norm(p[2], projected + h @ p[1], -1), 2, 1)
        return h + jax.nn.sigmoid(gate) * (jnp.tanh(candidate) - h)

    return recurrent(c, 2, step, scale_shift(2 * c["hidden"]))


def ctc(c: W.Sizes) -> Workload:
    h = c["hidden"]

    def lstm(p: Tree, x: Array, reverse: bool) -> Array:
        def cell(state: Pair, projected: Array) -> tuple[Pair, Array]:
            i, f, g, o = jnp.split(projected + state[0] @ p[1], 4, 1)
            memory = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
            out = jax.nn.sigmoid(o) * jnp.tanh(memory)
            return (out, memory), out

        return jax.lax.scan(cell, (jnp.zeros((c["batch"], h)),) * 2, dense(p[0], x), reverse=reverse)[1]

    def loss(p: Tree, key: Array, x: Array, y: Array) -> Array:
        logits = dense(p[2], jnp.concatenate([lstm(p[0], x, False), lstm(p[1], x, True)], 2)).swapaxes(0, 1)
        return optax.ctc_loss(logits, jnp.zeros(logits.shape[:2]), y, jnp.zeros(y.shape)).mean() / c["labels"]

    params = [*((affine(c["inputs"], 4 * h), weights(h, 4 * h)) for _ in range(2)), affine(2 * h, c["symbols"])]
    data = normal(c["steps"], c["batch"], c["inputs"]), integers(1, c["symbols"], c["batch"], c["labels"])
    return loss, params, optax.adam(1e-3), data


def gpt(c: W.Sizes) -> Workload:
    w = c["width"]

    def loss(p: Tree, key: Array, x: Array, y: Array) -> Array:
        x = p["table"][x] + p["position"]
        for norm1, qkv, out, norm2, up, down in p["blocks"]:
            q, k, v = jnp.split(dense(qkv, norm(norm1, x, -1)).reshape(*x.shape[:2], 3 * c["heads"], -1), 3, 2)
            x = x + dense(out, jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape))
            x = x + dense(down, jax.nn.gelu(dense(up, norm(norm2, x, -1)), approximate=False))
        return entropy(dense(p["head"], norm(p["norm"], x, -1)), y)

    blocks = [
        (scale_shift(w), affine(w, 3 * w), affine(w, w), scale_shift(w), affine(w, 4 * w), affine(4 * w, w))
        for _ in range(c["layers"])
    ]
    params = dict(
        table=normal(c["vocab"], w),
        position=normal(c["context"], w, scale=0.02),
        blocks=blocks,
        norm=scale_shift(w),
        head=affine(w, c["vocab"]),
    )
    data = tuple(integers(0, c["vocab"], 2, c["batch"], c["context"]))
    return loss, params, optax.adamw(1e-3, weight_decay=1e-2), data


def gp(c: W.Sizes) -> Workload:
    n, dims = c["points"], c["dims"]

    def loss(logs: Array, key: Array, x: Array, y: Array) -> Array:
        z = x * jnp.exp(-logs[:dims])
        squares = (z * z).sum(1)
        distance = squares[:, None] + squares[None] - 2 * z @ z.T
        factor = jnp.linalg.cholesky(jnp.exp(logs[dims] - 0.5 * distance) + jnp.exp(logs[dims + 1]) * jnp.eye(n))
        white = jax.scipy.linalg.solve_triangular(factor, y, lower=True)
        return 0.5 * jnp.square(white).sum() + jnp.log(jnp.diagonal(factor)).sum()

    return loss, jnp.zeros(dims + 2), optax.adam(1e-3), (normal(n, dims), normal(n, 1))


def build(name: str) -> Callable[[], float]:
    """Returns a function that runs one step and returns its loss."""
    c = W.SIZES[name]
    loss, params, optimizer, data = globals()[c["model"]](c)

    def update(state: Tree, data: tuple[Array, ...]) -> tuple[Tree, Array]:
        params, moments, key = state
        key, used = jax.random.split(key)
        value, gradient = jax.value_and_grad(loss)(params, used, *data)
        change, moments = optimizer.update(gradient, moments, params)
        return (optax.apply_updates(params, change), moments, key), value

    compiled, state = jax.jit(update, donate_argnums=0), (params, optimizer.init(params), jax.random.key(0))

    def step() -> float:
        nonlocal state
        state, value = compiled(state, data)
        return float(value)

    return step
