"""Loops with lengths, and the recurrent layers against PyTorch's where it is installed."""

import numpy as np
import pytest

import ingot as ig


@pytest.mark.parametrize("recompute", [False, True])
def test_scan_takes_a_length_for_each_example(recompute: bool) -> None:
    xs = ig.asarray([[1.0, 10.0], [2.0, np.nan], [3.0, np.nan]])
    last, totals = ig.scan(
        lambda c, x: (c + x, c + x), np.zeros(2), xs, reverse=True, lengths=[3, 1], recompute=recompute
    )
    assert last.tolist() == [6, 10]
    assert totals.tolist() == [[6, 10], [5, 0], [3, 0]]
    assert ig.grad(ig.sum(totals), [xs])[0].tolist() == [[1, 1], [2, 0], [3, 0]]


def test_the_result_unpacks() -> None:
    outputs, last, (h, c) = ig.nn.lstm(ig.nn.Weights().training(), np.zeros((1, 2, 3)), 4)
    assert [t.shape for t in (outputs, last, h, c)] == [(1, 2, 4), (1, 4), (1, 1, 4), (1, 1, 4)]


def test_a_wrong_direction_is_named() -> None:
    with pytest.raises(ig.Error, match="lstm: expected one of forward, backward, both, got 'up'"):
        ig.nn.lstm(ig.nn.Weights().training(), np.zeros((1, 2, 3)), 4, direction="up")


@pytest.mark.parametrize("both", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [("rnn", {}), ("rnn", {"nonlinearity": "relu"}), ("lstm", {}), ("gru", {}), ("gru", {"bias": False})],
)
def test_values_and_gradients_are_pytorchs(name: str, options: dict, both: bool) -> None:
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    lengths = [5, 1, 3, 4]
    module = getattr(torch.nn, name.upper())(3, 6, 2, batch_first=True, bidirectional=both, **options).double()
    x = torch.randn(4, 5, 3, dtype=torch.float64, requires_grad=True)
    initial = [
        torch.randn(4 if both else 2, 4, 6, dtype=torch.float64, requires_grad=True)
        for _ in range(1 + (name == "lstm"))
    ]
    packed = torch.nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
    packed, state = module(packed, tuple(initial) if name == "lstm" else initial[0])
    values = [
        torch.nn.utils.rnn.pad_packed_sequence(packed, batch_first=True)[0],
        *(state if name == "lstm" else [state]),
    ]
    slopes = torch.autograd.grad(sum(value.sin().sum() for value in values), [x, *initial, *module.parameters()])

    weights = ig.nn.Weights()
    arguments = [ig.asarray(tensor.detach().numpy()) for tensor in [x, *initial]]
    y = getattr(ig.nn, name)(
        weights.training(),
        arguments[0],
        6,
        lengths=lengths,
        direction="both" if both else "forward",
        layers=2,
        initial=arguments[1:],
        **options,
    )
    assert list(weights.keys()) == list(module.state_dict())
    for key, value in module.state_dict().items():
        weights[key].assign(value.numpy())
    ours = [y.outputs, *y.state]
    ours += ig.grad(
        sum(ig.sum(ig.sin(value)) for value in ours), [*arguments, *(weight for _, weight in weights.items())]
    )
    for actual, expected in zip(ig.compile([], ours)(), [*values, *slopes], strict=True):
        np.testing.assert_allclose(actual, expected.detach(), atol=1e-10)
    np.testing.assert_allclose(y.last, torch.cat(list(values[1][-1 - both :]), 1).detach(), atol=1e-10)
