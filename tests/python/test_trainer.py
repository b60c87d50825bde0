"""Data sources, validation and checkpoints in `fit`, and whole runs with `train`."""

import numpy as np
import pytest

import ingot as ig

SLOPES = np.array([1.0, -2.0])


def regression():
    x, y = ig.input("x", ("batch", 2)), ig.input("y", ("batch", 1))
    weights = ig.nn.Weights(0)
    net = weights.training()
    loss = ig.nn.mse_loss(ig.nn.linear(net / "line", ig.nn.dropout(net / "drop", x, 0.01), 1), y)
    return weights, ig.TrainingStep([x, y], loss, updates=ig.optim.Adam(lr=0.05).minimize(loss, net))


def draw(count, seed):
    x = np.random.default_rng(seed).normal(size=(count, 2))  # float64, for inputs of float32
    return x, x @ SLOPES[:, None]


def test_a_source_is_asked_for_each_position_once():
    asked = []

    def epoch(seed):
        return lambda first, count: asked.append((first, count)) or draw(count, seed)

    assert ig.fit(regression()[1], ig.DataSource(9, epoch), batch=4).examples == 9
    assert asked == [(0, 4), (4, 5)]
    with pytest.raises(ZeroDivisionError):
        ig.fit(regression()[1], ig.sampled_source(9, lambda count, seed: 1 / 0))


def test_an_interrupted_run_resumes_with_the_same_bits(tmp_path):
    def run(**options):
        weights, step = regression()

        def validate():
            return {"error": np.abs(np.asarray(weights["line.weight"]) - SLOPES).max()}

        source = ig.sampled_source(320, draw)
        common = {"epochs": 8, "batch": 16, "average": 0.8, "monitor": "error"}
        return weights, ig.fit(step, source, weights=weights, validate=validate, **common, **options)

    def interrupt(progress):
        if progress.step == 33:
            raise KeyboardInterrupt

    expected, whole = run()
    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=tmp_path / "saved", after_step=interrupt)
    starts = []
    weights, end = run(checkpoint=tmp_path / "saved", at_start=lambda state: starts.append(state.step))
    assert starts == [33]
    assert [record.validation for record in end.history] == [record.validation for record in whole.history]
    assert end.history[end.best_epoch - 1].validation["error"] < 0.05
    np.testing.assert_array_equal(weights["line.weight"], expected["line.weight"])


def test_train_writes_a_run_that_can_be_stopped_and_resumed(tmp_path):
    data = tmp_path / "words.txt"
    data.write_text("".join(f"{i % 2}\t{['where', 'who'][i % 2]} is {i}\n" for i in range(60)))
    settings = {"test": data, "steps": 30, "model": "mlp"}
    stopped = ig.train(data, tmp_path / "run", after_step=lambda p: p.step < 5, **settings)
    assert (stopped.state.step, stopped.state.finished, stopped.test) == (5, False, None)
    assert ig.train(data, tmp_path / "run", resume=True, **settings).test["accuracy"] == 1
    with pytest.raises(ig.InputError, match="--lr was"):
        ig.train(data, tmp_path / "run", resume=True, lr=0.5, **settings)
