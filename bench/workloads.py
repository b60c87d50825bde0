"""The benchmark workloads: sizes, and the arithmetic that one training step needs.

README.md describes each model. A step is forward, backward and the optimizer's update, in float32.
"""

from typing import Any

Sizes = dict[str, Any]  # "model" names the function of with_torch.py and with_jax.py that takes them

STANDARD: dict[str, Sizes] = {
    "mlp": dict(model="mlp", batch=64, sizes=(784, 256, 128, 10)),
    "textcnn": dict(
        model="textcnn", batch=50, length=37, vocab=9448, embed=300, widths=(3, 4, 5), filters=100, classes=6
    ),
    "cnn": dict(model="cnn", batch=64, side=28, channels=(1, 32, 64), hidden=128, classes=10),
    "resnet": dict(model="resnet", batch=64, side=32, channels=(16, 32, 64), classes=10),
    "rnn": dict(model="rnn", batch=16, steps=100, inputs=16, hidden=64),
    "ctc": dict(model="ctc", batch=16, steps=100, inputs=40, hidden=128, symbols=29, labels=20),
    "gpt": dict(model="gpt", batch=12, context=64, vocab=65, width=128, heads=4, layers=4),
    "gp": dict(model="gp", points=512, dims=8),
}

# Chosen before any was timed. Never change one because of a time.
VARIED: dict[str, Sizes] = {
    "mlp-1": dict(model="mlp", batch=1, sizes=(617, 301, 97, 26)),
    "mlp-wide": dict(model="mlp", batch=512, sizes=(1024, 2048, 2048, 1000)),
    "textcnn-odd": dict(
        model="textcnn", batch=23, length=101, vocab=20011, embed=127, widths=(2, 5, 7), filters=75, classes=5
    ),
    "cnn-512": dict(model="cnn", batch=512, side=22, channels=(3, 24, 40), hidden=100, classes=37),
    "resnet-1": dict(model="resnet", batch=1, side=97, channels=(24, 40, 72), classes=101),
    "gru": dict(model="gru", batch=37, steps=71, inputs=33, hidden=201),
    "cell": dict(model="cell", batch=32, steps=50, inputs=24, hidden=160),
    "ctc-1": dict(model="ctc", batch=1, steps=333, inputs=81, hidden=192, symbols=47, labels=61),
    "gpt-long": dict(model="gpt", batch=3, context=257, vocab=1001, width=216, heads=3, layers=3),
    "gp-10x": dict(model="gp", points=1103, dims=5),
}

SETS = {"standard": STANDARD, "varied": VARIED}
SIZES = STANDARD | VARIED
NAMES = tuple(SIZES)


def _step_flops(first: float, rest: float) -> float:
    """Flops from forward multiply-adds; the first layer needs no input gradient."""
    return 2 * (2 * first + 3 * rest)


def flops(name: str) -> float:
    """Dense, direct-method flops in the matrix products and convolutions of one step."""
    c = SIZES[name]
    model = c["model"]
    if model == "mlp":
        b, s = c["batch"], c["sizes"]
        return _step_flops(b * s[0] * s[1], b * (s[1] * s[2] + s[2] * s[3]))
    if model == "textcnn":
        taps = sum((c["length"] - w + 1) * w for w in c["widths"])
        return _step_flops(0, c["batch"] * taps * c["embed"] * c["filters"])
    if model == "cnn":
        b, side, (c0, c1, c2), h = c["batch"], c["side"], c["channels"], c["hidden"]
        rest = (side // 2) ** 2 * 9 * c1 * c2 + (side // 4) ** 2 * c2 * h + h * c["classes"]
        return _step_flops(b * side**2 * 9 * c0 * c1, b * rest)
    if model == "resnet":
        side, before, rest = c["side"], c["channels"][0], 0
        stem = side**2 * 27 * before
        for stage, after in enumerate(c["channels"]):
            side = (side + 1) // 2 if stage else side
            rest += side**2 * after * (9 * before + 9 * after + (before if stage else 0))
            before = after
        return _step_flops(c["batch"] * stem, c["batch"] * rest)
    if gates := dict(rnn=1, cell=2, gru=3).get(model):
        n, h = c["batch"] * c["steps"], c["hidden"]
        return _step_flops(n * c["inputs"] * gates * h, n * h * gates * h)
    if model == "ctc":
        n, h = c["batch"] * c["steps"], c["hidden"]
        return _step_flops(2 * n * c["inputs"] * 4 * h, 2 * n * h * (4 * h + c["symbols"]))
    if model == "gpt":
        n, w = c["batch"] * c["context"], c["width"]
        return _step_flops(0, n * (c["layers"] * (12 * w * w + 2 * c["context"] * w) + w * c["vocab"]))
    return float(c["points"] ** 3)
