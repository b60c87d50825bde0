"""Values and two derivatives against PyTorch, where it is installed."""

import numpy as np
import pytest

import ingot as ig
from differential import seeded

torch = pytest.importorskip("torch")

ROWS, COLUMNS = [2, 0, 2, -1], [1, 1, 1, 0]


def both(name, *arguments):
    return (lambda x, y: getattr(ig, name)(x, *arguments), lambda x, y: getattr(torch, name)(x, *arguments))


def written_alike(function):
    return (lambda x, y: function(ig, x, y), lambda x, y: function(torch, x, y))


def padded(mode, their_mode):
    return (
        lambda x, y: ig.pad(x, ((0, 0), (2, 3)), mode),
        lambda x, y: torch.nn.functional.pad(x, (2, 3), their_mode),
    )


# Functions of a 3 x 4 matrix x within (-1, 1) and a vector y of 4 within (1, 3): ours, then theirs.
UNARY = "abs acos asin asinh atan atanh cos cosh erf erfc exp expm1 log1p reciprocal sin sinh tan tanh tril triu"
BINARY = "atan2 copysign hypot logaddexp maximum minimum remainder xlogy"
CASES = {
    **{name: both(name) for name in [*UNARY.split(), "lgamma", "nan_to_num"]},
    **{name: written_alike(lambda xp, x, y, n=name: getattr(xp, n)(5 * x, y)) for name in BINARY.split()},
    **{
        name: written_alike(lambda xp, x, y, n=name: getattr(xp, n)(x + y + 1))
        for name in ["acosh", "log2", "log10", "digamma"]
    },
    "log_ndtr": (lambda x, y: ig.log_ndtr(15 * x), lambda x, y: torch.special.log_ndtr(15 * x)),
    "clip": written_alike(lambda xp, x, y: xp.clip(3 * x, -y, y)),
    "flip": both("flip", (0, 1)),
    "roll": both("roll", 3, 1),
    "tile": both("tile", (2, 1, 2)),
    "diff": both("diff"),
    "repeat": (lambda x, y: ig.repeat(x, [2, 0, 3], 0), lambda x, y: x.repeat_interleave(torch.tensor([2, 0, 3]), 0)),
    "pad_edge": padded("edge", "replicate"),
    "pad_reflect": padded("reflect", "reflect"),
    "pad_wrap": padded("wrap", "circular"),
    "var": written_alike(lambda xp, x, y: xp.var(x, 1, correction=1)),
    "std": written_alike(lambda xp, x, y: xp.std(x, 0, correction=0)),
    "sort": (lambda x, y: ig.sort(x, 0), lambda x, y: torch.sort(x, 0).values),
    "top_k": (lambda x, y: ig.top_k(x, 2).values, lambda x, y: torch.topk(x, 2).values),
    "cumulative_sum": (lambda x, y: ig.cumulative_sum(x, 1), lambda x, y: torch.cumsum(x, 1)),
    "cumulative_prod": (
        lambda x, y: ig.cumulative_prod(x * (x > -0.3), 1),
        lambda x, y: torch.cumprod(x * (x > -0.3), 1),
    ),
    "einsum": written_alike(lambda xp, x, y: xp.einsum("ij,ik,k->kj", x, x, y)),
    "tensordot": written_alike(lambda xp, x, y: xp.tensordot(x, y, 1)),
    "index": written_alike(lambda xp, x, y: x[ROWS, None, 1::2] * y[-1]),
    "mask": written_alike(lambda xp, x, y: (x * y)[x > 0]),
    "set": (
        lambda x, y: x.at[[2, 0]].set(y),
        lambda x, y: x.index_put((torch.tensor([2, 0]),), y),
    ),
    "add": (
        lambda x, y: x.at[ROWS, COLUMNS].add(y),
        lambda x, y: x.index_put((torch.tensor(ROWS), torch.tensor(COLUMNS)), y, accumulate=True),
    ),
}


def derivatives(function, arguments, total, gradients):
    """The value, then twice the gradients of a nonlinear sum of what came before."""
    layers = [[function(*arguments)]]
    for _ in range(2):
        layers.append(gradients(sum(total((part + 1) ** 2) for part in layers[-1]), arguments))
    return [part for layer in layers for part in layer]


@pytest.mark.parametrize("name", CASES)
def test_value_and_two_derivatives(name):
    rng = seeded(name)
    values = [rng.uniform(-0.95, 0.95, (3, 4)), rng.uniform(1, 3, 4)]
    ours, theirs = CASES[name]
    actual = derivatives(
        ours, [ig.asarray(value) for value in values], ig.sum, lambda cost, x: ig.grad(cost, x, allow_unused=True)
    )
    expected = derivatives(
        theirs,
        [torch.tensor(value, requires_grad=True) for value in values],
        torch.sum,
        lambda cost, x: torch.autograd.grad(cost, x, create_graph=True, materialize_grads=True),
    )
    # PyTorch's trigamma is good to about nine digits.
    for one, other in zip(actual, expected, strict=True):
        np.testing.assert_allclose(one, other.detach().numpy(), rtol=1e-7, atol=1e-10)
