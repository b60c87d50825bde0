"""Metrics, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import special, stats

import ingot as ig


@pytest.mark.parametrize("seed", range(3))
def test_class_metrics(seed):
    rng = np.random.default_rng(seed)
    targets = rng.integers(0, 4, 200)
    scores = np.round(rng.standard_normal((200, 4)) + np.eye(4)[targets], 1)  # with ties
    predictions = scores.argmax(1)
    matrix = stats.contingency.crosstab(targets, predictions).count
    precision, recall = matrix.diagonal() / matrix.sum(0), matrix.diagonal() / matrix.sum(1)
    f1 = stats.hmean([precision, recall])
    areas = [
        stats.mannwhitneyu(scores[targets == c, c], scores[targets != c, c]).statistic / (n * (200 - n))
        for c, n in enumerate(matrix.sum(1))
    ]
    best_two = np.argsort(-scores, axis=1, kind="stable")[:, :2]
    losses = -special.log_softmax(scores, 1)[np.arange(200), targets]

    np.testing.assert_array_equal(ig.metrics.confusion_matrix(targets, predictions), matrix)
    assert [c.precision for c in ig.metrics.class_counts(targets, predictions)] == pytest.approx(precision)
    for actual, expected in [
        (ig.metrics.accuracy(targets, predictions), np.mean(targets == predictions)),
        (ig.metrics.precision(targets, predictions), precision.mean()),
        (ig.metrics.recall(targets, predictions, positive=2), recall[2]),
        (ig.metrics.f1(targets, predictions, weighted=True), np.average(f1, weights=matrix.sum(1))),
        (ig.metrics.top_k_accuracy(targets, scores, k=2), np.mean((best_two == targets[:, None]).any(1))),
        (ig.metrics.roc_auc(targets, scores), np.mean(areas)),
        (ig.metrics.roc_auc(targets == 3, scores[:, 3]), areas[3]),
        (ig.metrics.perplexity(targets, scores), np.exp(losses.mean())),
    ]:
        assert actual == pytest.approx(expected, rel=1e-12)


def test_r_squared_is_the_mean_over_columns():
    targets = np.array([[1.0, 100, 5], [2, 200, 5], [6, 300, 5]])
    predictions = targets + np.array([[1, 0, 0], [3, 10, 0], [-4, 0, 0]])
    assert ig.metrics.r_squared(targets, predictions) == pytest.approx(np.mean([1 - 26 / 14, 1 - 100 / 20000, 1]))


def test_errors_of_lists_and_formulas():
    targets, predictions = [1, 2, 6], ig.asarray([1.0, 2.5, 1.0]) * 2
    assert ig.metrics.mae(targets, predictions) == pytest.approx(8 / 3)
    assert ig.metrics.rmse(targets, predictions) == pytest.approx(np.sqrt(26 / 3))
    assert ig.metrics.r_squared(targets, predictions) == pytest.approx(1 - 26 / 14)
    with pytest.raises(ig.Error, match=r"(?s)targets' shape.*test_metrics\.py"):
        ig.metrics.rmse(targets, [1.0])


def test_event_file(tmp_path):
    ig.EventFile(tmp_path).add("loss/train", step=3, value=0.25)
    (written,) = tmp_path.glob("*tfevents*")
    assert b"loss/train\x15" + np.float32(0.25).tobytes() in written.read_bytes()
