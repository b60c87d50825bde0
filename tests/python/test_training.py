"""Layers, optimizers, the training loop and SciPy's optimizers."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

import ingot as ig

POINTS = np.random.default_rng(0).normal(size=(200, 2))
LABELS = (POINTS[:, 0] > POINTS[:, 1]).astype(np.int64)


class Classifier:
    def __init__(self, optimizer):
        x, y = ig.input("x", ("batch", 2)), ig.input("y", "batch", ig.int64)
        self.weights = ig.nn.Weights(seed=0)
        net = self.weights.training()
        loss = ig.nn.cross_entropy(ig.nn.linear(net / "head", x, 2), y)
        self.step = ig.compile([x, y], [loss], updates=optimizer.minimize(loss, net))
        logits = ig.nn.linear(self.weights.inference() / "head", x, 2)
        self.accuracy = ig.compile([x, y], [ig.mean(ig.argmax(logits, -1) == y)])


def test_fit_and_score():
    model, epochs = Classifier(ig.optim.Adam(lr=0.1)), []
    examples = ig.Dataset([POINTS, LABELS])
    end = ig.fit(model.step, examples, epochs=10, batch=50, after_epoch=lambda p: epochs.append(p.epoch))
    assert (end.step, epochs) == (40, list(range(1, 11)))
    assert ig.score(model.accuracy, examples)[0] > 0.97
    assert ig.fit(model.step, [POINTS, LABELS], steps=9, after_step=lambda p: p.step < 3).step == 3
    with pytest.raises(ZeroDivisionError):
        ig.fit(model.step, examples, after_step=lambda p: 1 / 0)


@pytest.mark.parametrize(("name", "options"), [("SGD", {"momentum": 0.9, "nesterov": True}), ("Adam", {"eps": 0.1})])
def test_training_agrees_with_pytorch(name, options):
    torch = pytest.importorskip("torch")
    model = Classifier(getattr(ig.optim, name)(lr=0.1, weight_decay=0.01, **options))
    peer = torch.nn.ModuleDict({"head": torch.nn.Linear(2, 2)})
    peer.load_state_dict({key: torch.from_dlpack(value) for key, value in model.weights.items()})
    optimizer = getattr(torch.optim, name)(peer.parameters(), lr=0.1, weight_decay=0.01, **options)
    for _ in range(5):
        model.step(POINTS, LABELS)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(peer["head"](torch.tensor(POINTS).float()), torch.tensor(LABELS)).backward()
        optimizer.step()
    for key, value in peer.state_dict().items():
        assert_allclose(model.weights[key], value.numpy(), atol=1e-5)


def test_initializers_may_be_python_functions():
    weights = ig.nn.Weights()
    y = ig.nn.linear(
        weights.training(),
        ig.ones((1, 3)),
        2,
        weight_init=lambda shape, dtype, generator: np.full(shape, 2.0),
        bias_init=ig.nn.init.constant(1),
    )
    assert (list(weights), y.tolist()) == (["weight", "bias"], [[7, 7]])


def test_files(tmp_path):
    path = tmp_path / "weights.safetensors"
    ig.save(path, {"a": POINTS, "b": ig.asarray(LABELS) + 1})
    assert_array_equal(ig.load(str(path))["b"], LABELS + 1)
    weights = ig.nn.Weights()
    weights.load(path)
    assert_array_equal(weights["a"], POINTS)
    path.write_bytes(b"\xff" * 20)
    with pytest.raises(ig.InputError, match=r"weights\.safetensors"):
        ig.load(path)


def test_one_thread_predicts_while_another_trains():
    a, b = ig.variable(np.zeros(10_000)), ig.variable(np.zeros(10_000))
    train = ig.compile([], [], updates={a: a + 1, b: b - 1})
    predict = ig.compile([], [ig.max(abs(a + b)), ig.max(a)])
    done = threading.Event()

    def keep_training():
        while not done.is_set():
            train()

    seen = set()
    with ThreadPoolExecutor(1) as pool:
        trainer = pool.submit(keep_training)
        try:
            while len(seen) < 50 and not trainer.done():
                imbalance, steps = predict()
                assert imbalance.item() == 0
                seen.add(steps.item())
        finally:
            done.set()
        trainer.result()


ENDLESS = """
import signal, threading
import ingot as ig
signal.signal(signal.SIGINT, signal.default_int_handler)
x = ig.input("x", "batch")
step = ig.compile([x], [ig.mean(x)])
data = ig.Dataset([ig.ones(8)])
threading.Timer(0.2, print, ["running"], dict(flush=True)).start()  # it needs the GIL to speak
"""
LOOPS = ["ig.fit(step, data, steps=10**15)", "while True: step(*data.tensors())"]
PACKAGES = Path(ig.__file__).parents[1]


@pytest.mark.parametrize("loop", LOOPS)
def test_ctrl_c_stops_a_run(loop):
    command = [sys.executable, "-c", ENDLESS + loop]
    with subprocess.Popen(command, cwd=PACKAGES, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()


@pytest.mark.parametrize("loop", LOOPS)
def test_the_process_can_end_while_a_daemon_thread_runs(loop):
    program = f"{ENDLESS}threading.Thread(target=exec, args=({loop!r}, globals()), daemon=True).start()"
    assert subprocess.run([sys.executable, "-c", program], cwd=PACKAGES, timeout=60, check=False).returncode == 0


def test_objective_gives_scipy_what_it_needs():
    a, b = ig.variable(-1.2), ig.variable(np.ones((1, 1)))
    steepness = ig.input("steepness", (), ig.float64)
    f = ig.objective(ig.sum(steepness * (b - a**2) ** 2 + (1 - a) ** 2), [a, b], inputs=[steepness])
    assert f.x0.tolist() == [-1.2, 1]
    x, direction = np.array([0.3, -0.7]), np.array([2.0, 5.0])
    assert_allclose(f.value(x, 100), optimize.rosen(x))
    assert_allclose(f.gradient(x, 100), optimize.rosen_der(x))
    assert_allclose(f.hessp(x, direction, 100), optimize.rosen_hess_prod(x, direction))
    f.assign(optimize.minimize(f, f.x0, args=(100,), jac=True, hessp=f.hessp, method="trust-ncg", tol=1e-9).x)
    assert_allclose([a.item(), b.item()], 1, atol=1e-6)
    with pytest.raises(ig.Error, match="a vector of 2 values"):
        f([1, 2, 3], 100)


def test_pretrained_vectors_start_an_embedding(tmp_path):
    (tmp_path / "glove.txt").write_text("cat 1 2\ncow 3 4\n\u732b 5 6\n", encoding="utf-8")
    vocabulary = ["<pad>", "\u732b", "eel", "cat"]
    read = ig.read_word_vectors(tmp_path / "glove.txt", only=vocabulary)
    assert read.words == ["cat", "\u732b"]
    init = read.initializer(vocabulary, otherwise=ig.nn.init.provided(np.full((4, 2), 9)))
    net = ig.nn.Weights().training()
    table = ig.nn.embedding(net, np.arange(4), 4, read.width, padding=0, init=init, frozen=True)
    assert_array_equal(table, [[0, 0], [5, 6], [9, 9], [1, 2]])
    assert net.parameters() == []


def test_descending_along_clipped_gradients():
    table = ig.variable(np.zeros((3, 1)))
    gradients = ig.grad(ig.sum(ig.nn.lookup(table, [0, 0, 0, 1, 2, 2, 2, 2], padding=1)), [table])
    assert float(ig.optim.global_norm(gradients)) == 5
    ig.compile([], [], updates=ig.optim.SGD(1.0).descend([table], ig.optim.clip_by_norm(gradients, 1)))()
    assert_allclose(table, [[-0.6], [0], [-0.8]], atol=1e-6)


@pytest.mark.parametrize("schedule", [lambda t: 1.0 if t < 2 else 0.0, lambda t: 0.5 ** float(t), lambda t: min(1, t)])
def test_a_schedule_cannot_read_its_step(schedule):
    w = ig.variable(0.0)
    for given in (schedule, ig.optim.schedule.warmup(2, schedule)):
        with pytest.raises(ig.Error, match="use `where` in place of `if`"):
            ig.optim.SGD(1.0).minimize(w, [w], schedule=given)


def test_a_schedule_of_ones_own_follows_the_steps():
    w = ig.variable(0.0)
    updates = ig.optim.SGD(1.0).minimize(w, [w], schedule=lambda t: ig.where(t < 2, 1.0, 0.0))
    step = ig.compile([], [], updates=updates)
    for _ in range(4):
        step()
    assert float(w) == -2
