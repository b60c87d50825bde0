"""What each rank runs for test_ranks.py: `rank_program.py FOLDER SCENE...`.

Starting ranks is slow, so one launch plays many scenes. Each rank works in a folder of its own, as on a host with its
own disk, and leaves its findings there.
"""

import os
import pickle
import shutil
import signal
import sys
from pathlib import Path

import numpy as np

import ingot as ig

RANK = ig.distributed.rank()
# With batches of 12, the last has two examples: fewer than three ranks.
POINTS = np.random.default_rng(0).normal(size=(62, 5)).astype(np.float32)
LABELS = (POINTS[:, 0] > POINTS[:, 1]).astype(np.int64)
EXCHANGES = {"exact": {}, "one_bit": {"one_bit": True}, "blocks": {"block_momentum": 4}}
TASKS = {
    "table": {"data": "table.csv", "target": "kind", "balance": True},
    "regress": {"data": "table.csv", "target": "y"},
    "stream": {"data": "table.csv", "target": "kind", "window": 0.004},
    "text": {"data": "words.txt", "model": "recurrent.toml"},
    "tag": {"data": "steps.ctf", "target": "label", "model": "recurrent.toml"},
    "language": {"data": "words.txt", "task": "language", "format": "plain", "model": "attention.toml"},
    "images": {"data": "images", "model": "convolution.toml"},
    "transcribe": {"data": "lines.csv", "model": "lines.toml"},
}


def values(weights):
    return {name: np.asarray(weights[name]) for name in weights}


def classifier(norm=False, seed=0):
    x, y = ig.input("x", ("batch", 5)), ig.input("y", ("batch",), ig.int64)
    weights = ig.nn.Weights(seed)
    net = weights.training()
    hidden = ig.nn.linear(net / "hidden", x, 16)
    hidden = ig.nn.dropout(net / "drop", ig.tanh(ig.nn.batch_norm(net / "norm", hidden) if norm else hidden), 0.3)
    loss = ig.nn.cross_entropy(ig.nn.linear(net / "head", hidden, 2), y)
    return weights, [x, y], loss, ig.optim.Adam(lr=0.02).minimize(loss, net)


def fit(norm=False, seed=0, examples=(POINTS, LABELS), **options):
    weights, inputs, loss, updates = classifier(norm, seed)
    step = ig.TrainingStep(inputs, loss, updates=updates)
    end = ig.fit(step, examples, **{"epochs": 4, "batch": 12, "weights": weights, **options})
    return {"step": end.step, "examples": end.examples, "losses": [r.loss for r in end.history], **values(weights)}


def plain():
    weights, inputs, loss, updates = classifier()
    ig.fit(ig.compile(inputs, [loss], updates=updates), [POINTS, LABELS], epochs=2, batch=12)
    # Ranks that begin with other weights and masks get rank 0's.
    return {"function": values(weights), "step": fit(seed=RANK, average=0.9)}


def batch_norm():
    return fit(norm=True)


def positions():
    asked = []

    def epoch(seed):
        return lambda first, count: asked.append((first, count)) or (POINTS[first:][:count], LABELS[first:][:count])

    fit(examples=ig.DataSource(59, epoch), epochs=1)
    return asked[4:] if ig.distributed.size() > 1 else asked  # ranks first compare two batches, twice


def tasks():
    found = {}
    for name, settings in TASKS.items():
        paths = {key: f"../data/{settings[key]}" for key in ("data", "model") if key in settings}
        settings = {"model": "../data/dense.toml", **settings, **paths, "test": paths["data"], "out": name}
        result = ig.train(**settings, epochs=2, batch=32, last_weights=True)
        assert ig.train(**settings, epochs=2, batch=32, last_weights=True, resume=True).test == result.test
        found[name] = {"loss": result.state.loss, "validation": result.validation["loss"], "test": result.test["loss"]}
    return found


def resumes():
    found = {}
    for name, options in EXCHANGES.items():
        options = {**options, "average": 0.5, "checkpoint": name}
        stopped = fit(**options, after_step=lambda p: p.step != 8 or RANK != 1)
        if RANK == 0:
            shutil.copy(name, f"../{name}.stopped")
        found[name] = stopped["step"], fit(**options), fit(**{**options, "checkpoint": None})
    return found


def takes_over():
    found = {}
    for name, options in EXCHANGES.items():
        if RANK == 0:
            shutil.copy(f"../{name}.stopped", name)
        found[name] = fit(**options, average=0.5, checkpoint=name)
    return found


def block_momentum():
    w, x = ig.variable(np.zeros(5, np.float32)), ig.input("x", ("batch", 5))
    loss = ig.mean(ig.sum((x - w) ** 2, axis=1))
    source = ig.DataSource(60, lambda seed: lambda first, count: [POINTS[first:][:count]])
    step = ig.TrainingStep([x], loss, updates=ig.optim.SGD(lr=0.1).minimize(loss, [w]))
    loss = ig.fit(step, source, epochs=2, batch=12, block_momentum=2).loss
    return {"w": np.asarray(w), "loss": loss}


def patience():
    scores = iter([3, 1, 2, 2] if RANK == 0 else [4, 3, 2, 1])
    return fit(epochs=9, validate=lambda: {"loss": next(scores)}, patience=2)


def first_block():
    losses = []
    fit(epochs=1, block_momentum=4, after_step=lambda p: losses.append(p.loss))
    return losses[0]


def drifting(**options):
    weights, inputs, loss, _ = classifier()
    sgd = ig.optim.SGD(lr=0.1)
    step = ig.TrainingStep(inputs, loss, updates=sgd.minimize(loss, weights.training()))
    ig.fit(step, [POINTS, LABELS], after_step=lambda p: setattr(sgd, "lr", 0.1 + RANK), batch=12, **options)


def maximum():
    x = ig.input("x", (3,))
    return ig.compile([x], [ig.distributed.all_reduce(x, "max")])


def nan_maximum():
    return np.asarray(maximum()(np.where(np.arange(3) == RANK, np.nan, RANK))[0])


def summed_loss():
    w, x = ig.variable(np.zeros(5, np.float32)), ig.input("x", ("batch", 5))
    loss = ig.nn.mse_loss(x * w, x, reduction="sum")
    end = ig.fit(ig.TrainingStep([x], loss, updates=ig.optim.SGD(lr=0.01).minimize(loss, [w])), [POINTS])
    return {"w": np.asarray(w), "loss": end.loss}


def errors_of(attempts):
    found = {}
    for name, attempt in attempts.items():
        try:
            attempt()
        except Exception as error:
            found[name] = f"{type(error).__name__}: {error}"
    return found


def desertion():
    """It comes last: rank 1 has nothing more to do."""
    return {} if RANK == 1 else errors_of({"call": lambda: maximum()(np.ones(3)), "fit": fit, "again": fit})


def termination():
    """It comes last, and does not return."""
    fit(
        checkpoint="term.safetensors", after_step=lambda p: signal.raise_signal(signal.SIGTERM) if p.step == 3 else None
    )


def failures():
    def on_last(*arguments):
        if ig.distributed.size() - 1 == RANK:
            raise ValueError("no luck")

    def source(spoil):
        return ig.DataSource(60, lambda seed: lambda first, count: spoil(first) or (POINTS[:count], LABELS[:count]))

    attempts = {
        "callback": lambda: fit(after_step=on_last),
        "validation": lambda: fit(validate=lambda: on_last() or {"loss": 0}),
        "source": lambda: fit(examples=source(lambda first: first > 24 and on_last())),
        "label": lambda: fit(examples=source(lambda first: first == 18 and (POINTS[:6], LABELS[:6] + 7))),
        "nan": lambda: fit(examples=source(lambda first: first == 18 and (POINTS[:6] * np.nan, LABELS[:6]))),
        "settings": lambda: fit(batch=12 + RANK),
        "disk": lambda: fit(checkpoint="no/such/folder"),
        "argument": lambda: maximum()("abc" if RANK else np.ones(3)),
        "shards": lambda: fit(examples=(POINTS[RANK::2], LABELS[RANK::2])),
        "sharded source": lambda: fit(examples=source(lambda first: (POINTS[RANK::2][:6], LABELS[:6]))),
        "drift": drifting,
        "drift at a save": lambda: drifting(checkpoint="drift", checkpoint_every=2),
        "drift at an epoch": lambda: drifting(epochs=1000),
        "one example": lambda: fit(norm=True, batch=3),
    }
    return errors_of(attempts)


if __name__ == "__main__":
    home = Path(sys.argv[1]) / f"{RANK}of{ig.distributed.size()}"
    home.mkdir()
    os.chdir(home)
    findings = {}
    for scene in sys.argv[2:]:
        findings[scene] = globals()[scene]()
        Path("findings").write_bytes(pickle.dumps(findings))
