"""Convolution over time and CTC. The comparisons with PyTorch run where it is installed."""

import numpy as np
import pytest

import ingot as ig


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("blank", [0, 6])
def test_ctc_matches_torch(torch, reduction, blank):
    rng = np.random.default_rng(0)
    values = 3 * rng.standard_normal((5, 90, 7))
    targets = (blank + rng.integers(1, 7, (5, 70))) % 7
    frames, labels = [90, 60, 9, 30, 4], [70, 20, 0, 1, 12]  # the last does not fit
    logits = ig.variable(values)
    loss = ig.nn.ctc_loss(logits, targets, frames, labels, blank, reduction, zero_infinity=True)

    theirs = torch.tensor(values, requires_grad=True)
    scores = theirs.log_softmax(2).transpose(0, 1)
    expected = torch.nn.functional.ctc_loss(scores, torch.tensor(targets), frames, labels, blank, reduction, True)
    expected.sum().backward()
    np.testing.assert_allclose(loss, expected.detach(), rtol=1e-12)
    np.testing.assert_allclose(ig.grad(ig.sum(loss), [logits])[0], theirs.grad, atol=1e-11)


@pytest.mark.parametrize("options", [{}, {"stride": 2, "padding": 3}, {"dilation": 2, "padding": "same"}])
@pytest.mark.parametrize("pooled", [False, True])
def test_conv1d_matches_torch(torch, options, pooled):
    values = np.random.default_rng(1).standard_normal((3, 11, 5))
    weights, x = ig.nn.Weights(), ig.variable(values)
    y = ig.nn.conv1d(weights.training(), x, 6, 4, **options)
    y = ig.nn.max_over_time(ig.tanh(y)) if pooled else y

    layer = torch.nn.Conv1d(5, 6, 4, dtype=torch.float64, **options)
    layer.load_state_dict({name: torch.tensor(np.asarray(weight)) for name, weight in weights.items()})
    theirs = torch.tensor(values, requires_grad=True)
    expected = layer(theirs.mT).mT
    expected = expected.tanh().max(1).values if pooled else expected
    expected.square().sum().backward()
    np.testing.assert_allclose(y, expected.detach(), atol=1e-12)
    slopes = ig.grad(ig.sum(y * y), [x, weights["weight"], weights["bias"]])
    for slope, parameter in zip(slopes, [theirs, layer.weight, layer.bias], strict=True):
        np.testing.assert_allclose(slope, parameter.grad, atol=1e-12)


def test_padding_and_lengths():
    x, ones = np.arange(1.0, 7).reshape(1, 6, 1), np.ones((1, 1, 3))
    for padding, expected in [("same", [6, 12, 10]), ("same_lower", [4, 9, 8]), ([(2, 1)], [4, 9, 8]), ("valid", [9])]:
        assert np.ravel(ig.nn.convolve(x, ones, stride=2, dilation=2, padding=padding)).tolist() == expected
    assert np.ravel(ig.nn.convolve(x, ones, padding="causal", lengths=[2]))[:3].tolist() == [1, 3, 3]
    assert np.asarray(ig.nn.conv_lengths([0, 1, 6], 3)).tolist() == [0, 1, 4]
    assert (ig.nn.max_over_time(x, [4]).item(), ig.nn.mean_over_time(x, [4]).item()) == (4, 2.5)
    assert ig.nn.text_cnn(ig.nn.Weights().training(), x, [2], widths=(2, 9), filters=4).shape == (1, 8)
    with pytest.raises(ig.Error, match="same_lower, causal, got 'full'"):
        ig.nn.convolve(x, ones, padding="full")


def test_decoding():
    logits = np.log([[[0.6, 0.4], [0.6, 0.4]]])
    assert ig.nn.ctc_greedy_decode(logits, [2]) == [[]]
    assert ig.nn.ctc_greedy_decode(logits, [2], blank=1) == [[0]]
    (found,) = ig.nn.ctc_beam_decode(logits, [2], width=4)
    assert [hypothesis.labels for hypothesis in found] == [[1], []]
    assert np.exp(found[0].log_probability) == pytest.approx(0.64)
    assert ig.nn.ctc_frames_needed([1, 1, 2]) == 4


def test_error_rates():
    assert ig.nn.edit_distance("kitten", "sitting") == 3
    assert ig.nn.edit_distance(np.array([1, 2, 3]), [1, 3]) == 1
    assert ig.nn.edit_distance(ig.asarray([1, 2, 3]), [1, 3]) == 1
    assert ig.nn.word_error_rate("one two", "one too") == 0.5
    assert ig.nn.word_error_rate(["one two", "three four"], ["one", "three four"]) == 0.25
    assert ig.nn.character_error_rate(["naïve"], ["naive"]) == 0.2
