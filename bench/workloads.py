"""The eight benchmark workloads: sizes, and the arithmetic that one training step needs.

README.md describes each model. A step is forward, backward and the optimizer's update, in float32.
"""

from typing import Any

Sizes = dict[str, Any]

MLP: Sizes = dict(batch=64, sizes=(784, 256, 128, 10))
TEXTCNN: Sizes = dict(batch=50, length=37, vocab=9448, embed=300, widths=(3, 4, 5), filters=100, classes=6)
CNN: Sizes = dict(batch=64, side=28, channels=(1, 32, 64), hidden=128, classes=10)
RESNET: Sizes = dict(batch=64, side=32, channels=(16, 32, 64), classes=10)
RNN: Sizes = dict(batch=16, steps=100, inputs=16, hidden=64)
CTC: Sizes = dict(batch=16, steps=100, inputs=40, hidden=128, symbols=29, labels=20)
GPT: Sizes = dict(batch=12, context=64, vocab=65, width=128, heads=4, layers=4)
GP: Sizes = dict(points=512, dims=8)

NAMES = ("mlp", "textcnn", "cnn", "resnet", "rnn", "ctc", "gpt", "gp")


def _step_flops(first: float, rest: float) -> float:
    """Flops from forward multiply-adds; the first layer needs no input gradient."""
    return 2 * (2 * first + 3 * rest)


def flops(name: str) -> float:
    """Dense, direct-method flops in the matrix products and convolutions of one step."""
    if name == "mlp":
        b, s = MLP["batch"], MLP["sizes"]
        return _step_flops(b * s[0] * s[1], b * (s[1] * s[2] + s[2] * s[3]))
    if name == "textcnn":
        c = TEXTCNN
        taps = sum((c["length"] - w + 1) * w for w in c["widths"])
        return _step_flops(0, c["batch"] * taps * c["embed"] * c["filters"])
    if name == "cnn":
        b, (c0, c1, c2), h = CNN["batch"], CNN["channels"], CNN["hidden"]
        return _step_flops(b * 784 * 9 * c0 * c1, b * (196 * 9 * c1 * c2 + 49 * c2 * h + h * 10))
    if name == "resnet":
        side, before, rest = RESNET["side"], 16, 0
        for stage, after in enumerate(RESNET["channels"]):
            side //= 2 if stage else 1
            rest += side**2 * after * (9 * before + 9 * after + (before if stage else 0))
            before = after
        return _step_flops(RESNET["batch"] * 1024 * 27 * 16, RESNET["batch"] * rest)
    if name == "rnn":
        n, h = RNN["batch"] * RNN["steps"], RNN["hidden"]
        return _step_flops(n * RNN["inputs"] * h, n * h * h)
    if name == "ctc":
        n, h = CTC["batch"] * CTC["steps"], CTC["hidden"]
        return _step_flops(2 * n * CTC["inputs"] * 4 * h, 2 * n * h * (4 * h + CTC["symbols"]))
    if name == "gpt":
        n, w = GPT["batch"] * GPT["context"], GPT["width"]
        return _step_flops(0, n * (GPT["layers"] * (12 * w * w + 2 * GPT["context"] * w) + w * GPT["vocab"]))
    return float(GP["points"] ** 3)
