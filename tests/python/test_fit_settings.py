"""What `fit` makes of its settings, and what it, `score` and freezing leave alone."""

import numpy as np
import pytest

import ingot as ig

FEATURES = np.random.default_rng(0).normal(size=(16, 3)).astype(np.float32)
LABELS = (FEATURES[:, 0] > 0).astype(np.int64)
EXAMPLES = ig.Dataset([FEATURES, LABELS])
X, Y = ig.input("x", ("batch", 3)), ig.input("y", ("batch",), ig.int64)
optim = ig.optim


def step_of(optimizer, **options):
    net = ig.nn.Weights().training()
    loss = ig.nn.cross_entropy(ig.nn.linear(net / "head", X, 2), Y)
    return ig.TrainingStep([X, Y], loss, updates=optimizer.minimize(loss, net, **options))


def best_of_rising_scores(name, **options):
    scores = iter([0.5, 0.7, 0.9])
    step = step_of(optim.SGD())
    return ig.fit(step, EXAMPLES, epochs=3, monitor=name, validate=lambda: {name: next(scores)}, **options).best_epoch


@pytest.mark.parametrize(("name", "best"), [("accuracy", 3), ("val_AUC", 3), ("top5_error", 1), ("val/loss", 1)])
def test_a_known_score_has_a_direction(name, best):
    assert best_of_rising_scores(name) == best
    assert best_of_rising_scores(name, maximize=best == 1) == 4 - best


@pytest.mark.parametrize("name", ["reward", "neg_log_loss", "terror"])
def test_any_other_score_needs_one(name):
    with pytest.raises(ig.Error, match="maximize"):
        best_of_rising_scores(name)
    assert best_of_rising_scores(name, maximize=False) == 1


def decay(rate):
    return lambda step: 1 / (1 + rate * step)


@pytest.mark.parametrize(
    ("optimizer", "options", "cause"),
    [
        (lambda: optim.AdamW(weight_decay=5), {}, "weight_decay of 'head.bias' was 0.01, and this run's is 5"),
        (lambda: optim.AdamW(beta2=0.99), {}, "beta2 was 0.999"),
        (lambda: optim.Adam(weight_decay=0.01), {}, "decoupled"),
        (optim.AdamW, {"clip_norm": 1}, "clip_norm was inf"),
        (optim.AdamW, {"groups": [optim.Group("*.bias", lr_scale=2)]}, "lr_scale of 'head.bias'"),
        (optim.AdamW, {"schedule": decay(0.2)}, "schedule at step"),
        (optim.AdamW, {"schedule": None}, "use of a schedule"),
    ],
)
def test_a_checkpoint_knows_its_optimizer(tmp_path, optimizer, options, cause):
    def run(optimizer, **options):
        step = step_of(optimizer(), **{"schedule": decay(0.1), **options})
        return ig.fit(step, EXAMPLES, epochs=3, checkpoint=tmp_path / "saved")

    first = run(optim.AdamW)
    with pytest.raises(ig.InputError, match=cause):
        run(optimizer, **options)
    assert run(optim.AdamW, groups=[optim.Group("head", weight_decay=0.01)]).loss == first.loss


def test_scoring_leaves_running_statistics_alone():
    weights = ig.nn.Weights()
    measure = ig.compile([X, Y], [ig.nn.cross_entropy(ig.nn.batch_norm(weights.training() / "norm", X), Y)])
    (mean,) = ig.score(measure, EXAMPLES)
    with pytest.raises(ig.Error):
        ig.score(measure, ig.Dataset([FEATURES, np.arange(16)]), batch=2)
    assert weights["norm.running_mean"].tolist() == [0, 0, 0]
    assert weights["norm.num_batches_tracked"].item() == 0
    assert measure(FEATURES, LABELS)[0].item() == pytest.approx(mean)
    np.testing.assert_allclose(weights["norm.running_mean"], 0.1 * FEATURES.mean(0), atol=1e-6)


@pytest.mark.parametrize(("freeze", "stays"), [("all", True), ("*.bias", False)])
def test_a_frozen_batch_norm_keeps_its_statistics(tmp_path, freeze, stays):
    np.savez(tmp_path / "data.npz", x=FEATURES, label=LABELS)
    (tmp_path / "model.toml").write_text("version = 1\n[[layers]]\ntype = 'batch_norm'\n")
    settings = {"steps": 2, "last_weights": True}
    ig.train(tmp_path / "data.npz", tmp_path / "first", model=tmp_path / "model.toml", **settings)
    ig.train(tmp_path / "data.npz", tmp_path / "second", init=tmp_path / "first", freeze=freeze, **settings)
    first, second = (ig.load(tmp_path / run / "weights.safetensors") for run in ("first", "second"))
    assert np.array_equal(first["batch_norm1.running_var"], second["batch_norm1.running_var"]) == stays
    assert not np.array_equal(first["head.weight"], second["head.weight"])


def test_a_head_of_another_size_replaces_an_ignored_one(tmp_path):
    def build(weights, classes):
        net = weights.training()
        return ig.nn.linear(net / "head", ig.nn.linear(net / "body", X, 4), classes)

    old, whole, headless = (ig.nn.Weights(seed=seed) for seed in range(3))
    build(old, 2)
    old.save(tmp_path / "old.safetensors")
    whole.load(tmp_path / "old.safetensors")
    with pytest.raises(ig.Error, match="`ignore`"):
        build(whole, 5)
    headless.load(tmp_path / "old.safetensors", ignore=["head"])
    assert build(headless, 5).shape[1] == 5
    np.testing.assert_array_equal(headless["body.weight"], old["body.weight"])
