"""The workloads in PyTorch, each on its fastest ordinary path (fused optimizers, channels-last)."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import workloads as W


class Workload(NamedTuple):
    loss: Callable[..., Tensor]
    optimizers: list[torch.optim.Optimizer]
    batch: tuple[Tensor, Tensor]
    eager_part: Callable[[], tuple[Tensor, ...]] = tuple  # makes the arguments of `loss`, outside torch.compile
    waits_for_host: bool = False  # so that the step cannot be one CUDA graph


def mlp(c: W.Sizes) -> Workload:
    s0, s1, s2, s3 = c["sizes"]
    net = nn.Sequential(nn.Linear(s0, s1), nn.ReLU(), nn.Linear(s1, s2), nn.ReLU(), nn.Linear(s2, s3))
    x, y = torch.randn(c["batch"], s0), torch.randint(s3, (c["batch"],))
    optimizer = torch.optim.Adam(net.parameters(), 1e-3, fused=True)
    return Workload(lambda: F.cross_entropy(net(x), y), [optimizer], (x, y))


def convolve(conv: nn.Conv1d, x: Tensor) -> Tensor:
    """Conv1d over (batch, time, channels) as one product and shifted sums, which beats oneDNN's convolution."""
    taps = F.linear(x, conv.weight.permute(2, 0, 1).flatten(0, 1)).split(conv.out_channels, 2)
    return sum((tap.narrow(1, i, x.shape[1] - len(taps) + 1) for i, tap in enumerate(taps)), conv.bias)


def textcnn(c: W.Sizes, dropout: float = 0.5) -> Workload:
    on_cpu = torch.get_default_device().type == "cpu"  # on a GPU, a sparse gradient makes the host wait
    table = nn.Embedding(c["vocab"], c["embed"], sparse=on_cpu)
    convs = nn.ModuleList(nn.Conv1d(c["embed"], c["filters"], w) for w in c["widths"])
    head = nn.Linear(c["filters"] * len(convs), c["classes"])
    x = torch.randint(c["vocab"], (c["batch"], c["length"]))
    y = torch.randint(c["classes"], (c["batch"],))

    def tail(embedded: Tensor) -> Tensor:
        pooled = torch.cat([convolve(conv, embedded).max(1).values for conv in convs], 1).relu()
        return F.cross_entropy(head(F.dropout(pooled, dropout)), y)

    dense = [*convs.parameters(), *head.parameters()]
    with torch.device("cpu"):  # where Adagrad's step counts belong, since the host reads them
        optimizers = [torch.optim.Adagrad(table.parameters(), 1e-2), torch.optim.Adagrad(dense, 1e-2, fused=x.is_cpu)]
    return Workload(tail, optimizers, (x, y), lambda: (table(x),))


def cnn(c: W.Sizes) -> Workload:
    c0, c1, c2 = c["channels"]
    net = nn.Sequential(
        nn.Conv2d(c0, c1, 3, padding=1),
        nn.MaxPool2d(2),
        nn.ReLU(),
        nn.Conv2d(c1, c2, 3, padding=1),
        nn.MaxPool2d(2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear((c["side"] // 4) ** 2 * c2, c["hidden"]),
        nn.ReLU(),
        nn.Linear(c["hidden"], c["classes"]),
    ).to(memory_format=torch.channels_last)
    x = torch.randn(c["batch"], c0, c["side"], c["side"]).to(memory_format=torch.channels_last)
    y = torch.randint(c["classes"], (c["batch"],))
    optimizer = torch.optim.Adam(net.parameters(), 1e-3, fused=True)
    return Workload(lambda: F.cross_entropy(net(x), y), [optimizer], (x, y))


def conv_norm(before: int, after: int, size: int, stride: int) -> nn.Module:
    conv = nn.Conv2d(before, after, size, stride, size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(after, track_running_stats=False))


class Residual(nn.Module):
    def __init__(self, before: int, after: int, stride: int) -> None:
        super().__init__()
        self.first, self.second = conv_norm(before, after, 3, stride), conv_norm(after, after, 3, 1)
        self.skip = conv_norm(before, after, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return F.silu(self.second(F.silu(self.first(x))) + self.skip(x))


def resnet(c: W.Sizes) -> Workload:
    c0, c1, c2 = c["channels"]
    net = nn.Sequential(
        conv_norm(3, c0, 3, 1),
        nn.SiLU(),
        Residual(c0, c0, 1),
        Residual(c0, c1, 2),
        Residual(c1, c2, 2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(c2, c["classes"]),
    ).to(memory_format=torch.channels_last)
    x = torch.randn(c["batch"], 3, c["side"], c["side"]).to(memory_format=torch.channels_last)
    y = torch.randint(c["classes"], (c["batch"],))
    optimizer = torch.optim.SGD(net.parameters(), 1e-2, 0.9, fused=True)
    return Workload(lambda: F.cross_entropy(net(x), y), [optimizer], (x, y))


def one_bias(layer: nn.RNNBase) -> nn.RNNBase:
    """PyTorch's recurrent layers have two biases where the model has one."""
    for name, parameter in layer.named_parameters():
        if name.startswith("bias_hh"):
            parameter.requires_grad_(False).zero_()
    return layer


def recurrent(c: W.Sizes, layer: nn.Module) -> Workload:
    head = nn.Linear(c["hidden"], 1)
    x, y = torch.randn(c["steps"], c["batch"], c["inputs"]), torch.randn(c["steps"], c["batch"], 1)
    optimizer = torch.optim.Adam([*layer.parameters(), *head.parameters()], 1e-3, fused=True)
    return Workload(lambda: F.mse_loss(head(layer(x)[0]), y), [optimizer], (x, y))


def rnn(c: W.Sizes) -> Workload:
    torch.set_num_threads(1)  # too small to share between threads
    return recurrent(c, one_bias(nn.RNN(c["inputs"], c["hidden"])))


def gru(c: W.Sizes) -> Workload:
    return recurrent(c, one_bias(nn.GRU(c["inputs"], c["hidden"])))


class HandWritten(nn.Module):
    """A gate and a candidate under one layer norm. torch.compile unrolls the loop."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.input, self.hidden = nn.Linear(inputs, 2 * hidden), nn.Linear(hidden, 2 * hidden, bias=False)
        self.norm = nn.LayerNorm(2 * hidden)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        h, weight, states = x.new_zeros(x.shape[1], self.hidden.in_features), self.hidden.weight.T, []
        for projected in self.input(x).unbind():
            gate, candidate = self.norm(torch.addmm(projected, h, weight)).chunk(2, 1)
            h = torch.lerp(h, candidate.tanh(), gate.sigmoid())
            states.append(h)
        return torch.stack(states), h


def cell(c: W.Sizes) -> Workload:
    return recurrent(c, HandWritten(c["inputs"], c["hidden"]))


def ctc(c: W.Sizes) -> Workload:
    lstm = one_bias(nn.LSTM(c["inputs"], c["hidden"], bidirectional=True))
    head = nn.Linear(2 * c["hidden"], c["symbols"])
    x, y = torch.randn(c["steps"], c["batch"], c["inputs"]), torch.randint(1, c["symbols"], (c["batch"], c["labels"]))
    steps, labels = [c["steps"]] * c["batch"], [c["labels"]] * c["batch"]
    optimizer = torch.optim.Adam([*lstm.parameters(), *head.parameters()], 1e-3, fused=True)

    def loss() -> Tensor:
        return F.ctc_loss(head(lstm(x)[0]).log_softmax(2), y, steps, labels)

    return Workload(loss, [optimizer], (x, y), waits_for_host=True)


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.norm1, self.norm2 = heads, nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm1(x)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.out(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.norm2(x))))


def gpt(c: W.Sizes) -> Workload:
    table, position = nn.Embedding(c["vocab"], c["width"]), nn.Parameter(0.02 * torch.randn(c["context"], c["width"]))
    net = nn.Sequential(
        *(Block(c["width"], c["heads"]) for _ in range(c["layers"])),
        nn.LayerNorm(c["width"]),
        nn.Linear(c["width"], c["vocab"]),
    )
    x, y = torch.randint(c["vocab"], (2, c["batch"], c["context"]))
    optimizer = torch.optim.AdamW([position, *table.parameters(), *net.parameters()], 1e-3, fused=True)
    return Workload(lambda: F.cross_entropy(net(table(x) + position).flatten(0, 1), y.flatten()), [optimizer], (x, y))


def gp(c: W.Sizes) -> Workload:
    n, dims = c["points"], c["dims"]
    x, y, eye, logs = torch.randn(n, dims), torch.randn(n, 1), torch.eye(n), nn.Parameter(torch.zeros(dims + 2))

    def loss() -> Tensor:
        z = x * (-logs[:dims]).exp()
        squares = (z * z).sum(1)
        distance = squares[:, None] + squares[None] - 2 * z @ z.T
        kernel = (logs[dims] - 0.5 * distance).exp() + logs[dims + 1].exp() * eye
        factor = torch.linalg.cholesky_ex(kernel).L
        white = torch.linalg.solve_triangular(factor, y, upper=False)
        return 0.5 * white.square().sum() + factor.diagonal().log().sum()

    return Workload(loss, [torch.optim.Adam([logs], 1e-3, fused=True)], (x, y))


def make(name: str, device: str, dropout: bool = True) -> Workload:
    """The workload with its initial weights and batch, the same on every call."""
    c = W.SIZES[name]
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    with torch.device(device):  # not set_default_device, which sends every later call through Python
        if c["model"] == "textcnn" and not dropout:
            return textcnn(c, dropout=0.0)
        return globals()[c["model"]](c)


def update(workload: Workload, loss: Callable[..., Tensor]) -> Tensor:
    for optimizer in workload.optimizers:
        optimizer.zero_grad()
    value = loss(*workload.eager_part())
    value.backward()
    for optimizer in workload.optimizers:
        optimizer.step()
    return value.detach()


def training_step(workload: Workload, compiled: bool = False) -> Callable[[], float]:
    """Returns a function that runs one step and returns its loss."""
    loss = torch.compile(workload.loss) if compiled else workload.loss
    return lambda: update(workload, loss).item()


def graphed_step(workload: Workload) -> Callable[[], float]:
    """The compiled step and its optimizers as one CUDA graph; failing that, the graphs that torch.compile finds."""
    if workload.waits_for_host:
        parts = torch.compile(workload.loss, mode="reduce-overhead")
        return lambda: update(workload, parts).item()

    loss, graph, side = torch.compile(workload.loss), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    for optimizer in workload.optimizers:
        for group in optimizer.param_groups:
            group["capturable"] = True
    torch.cuda.synchronize()
    with torch.cuda.stream(side):  # a capture must follow some steps on a stream other than the default
        for _ in range(3):
            update(workload, loss)
    with torch.cuda.graph(graph, stream=side):
        value = update(workload, loss)

    def step() -> float:
        graph.replay()
        return value.item()

    return step
