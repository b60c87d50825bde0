"""Modules that PyTorch exports as the docs say must train here as they do there."""

import numpy as np
import pytest

import ingot as ig

torch = pytest.importorskip("torch")
ort = pytest.importorskip("onnxruntime")
pytest.importorskip("onnxscript")
nn = torch.nn

pytestmark = pytest.mark.filterwarnings("ignore")


class Residual(nn.Module):
    """With equal new parameters, buffers of each kind, a lone number to learn, and a frozen batch norm."""

    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.rand(3, 1, 1))
        self.register_buffer("gain", 1 + torch.rand(4), persistent=False)
        self.shift = torch.rand(4)
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3, bias=False), nn.BatchNorm2d(4, momentum=0.3), nn.ReLU())
        self.block = nn.Sequential(nn.Conv2d(4, 4, 3, padding=1), nn.Tanh(), nn.BatchNorm2d(4))
        self.frozen = nn.BatchNorm1d(4)
        self.power = nn.Parameter(torch.tensor(2.0))
        self.head = nn.Linear(4, 3)

    def train(self, mode=True):
        super().train(mode).frozen.eval()
        return self

    def forward(self, x):
        x = self.stem(x - self.mean)
        x = ((x + self.block(x)).abs() + 0.1).pow(self.power).mean((2, 3))
        return self.head(self.frozen(x * self.gain + self.shift) - 0.5 * x.detach())


class Decoder(nn.Module):
    """As GPT-2 does, it splits one product into queries, keys and values, and ties its head to its table."""

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(7, 8, padding_idx=0)
        self.register_buffer("positions", torch.randn(9, 8))
        self.before, self.after = nn.LayerNorm(8), nn.LayerNorm(8)
        self.qkv = nn.Linear(8, 24)
        self.head = nn.Linear(8, 7, bias=False)
        self.head.weight = self.table.weight

    def forward(self, ids):
        x = self.table(ids) + self.positions[: ids.shape[1]]
        q, k, v = (part[:, None] for part in self.qkv(self.before(x)).split(8, dim=2))
        x = x + nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)[:, 0]
        return self.head(self.after(x))[:, -1]


def partly_frozen():
    module = Residual()
    for part in module.stem, module.power, module.head.bias:
        part.requires_grad_(False)
    return module


def images(count):
    return torch.randn(count, 3, 6, 6)


def ids(count):
    return torch.randint(0, 7, (count, 5))


def export(module, example, path, optimize=False):
    program = torch.onnx.export(module, (example,), dynamic_shapes=({0: "batch"},), optimize=optimize, verbose=False)
    frozen = [name for name, p in module.named_parameters(remove_duplicate=False) if not p.requires_grad]
    program.model.graph.metadata_props["ingot.frozen"] = "\n".join(frozen)
    program.save(path)
    return ig.onnx.load(path)


def sgd_step(model, weights, lr=0.03):
    net = weights.training()
    (x,) = model.placeholders()
    y = ig.input("y", x.shape[:1], ig.int64)
    loss = ig.nn.cross_entropy(model.apply(net, [x])[0], y)
    return ig.compile([x, y], [loss], updates=ig.optim.SGD(lr=lr).minimize(loss, net))


@pytest.mark.parametrize(("make", "draw"), [(Residual, images), (partly_frozen, images), (Decoder, ids)])
def test_training_follows_pytorch(make, draw, tmp_path):
    torch.manual_seed(0)
    module = make().train()
    export(module, draw(2), tmp_path / "exported.onnx").save(tmp_path / "saved.onnx")
    model = ig.onnx.load(tmp_path / "saved.onnx")  # what the exporter recorded must outlast a save
    step = sgd_step(model, model.weights)
    optimizer = torch.optim.SGD(module.parameters(), lr=0.03)
    for count in (5, 3, 8, 5, 5):
        x, y = draw(count), torch.randint(0, 3, (count,))
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(module(x), y)
        loss.backward()
        optimizer.step()
        assert step(x.numpy(), y.numpy())[0].item() == pytest.approx(loss.item(), rel=1e-4)

    assert len(model.weights.training().parameters()) == sum(p.requires_grad for p in module.parameters())
    for name, value in module.state_dict().items():
        if name in model.weights:
            np.testing.assert_allclose(model.weights[name], value, atol=1e-5, err_msg=name)
    x = draw(4)
    expected = module.eval()(x).detach()
    np.testing.assert_allclose(model.run(x.numpy())[0], expected, atol=1e-4)
    model.save(tmp_path / "trained.onnx")
    (elsewhere,) = ort.InferenceSession(tmp_path / "trained.onnx").run(None, {model.inputs[0].name: x.numpy()})
    np.testing.assert_allclose(elsewhere, expected, atol=1e-4)


@pytest.mark.parametrize("layer", [nn.Dropout, nn.Dropout2d])
def test_dropout_drops_only_in_training(layer, tmp_path):
    x = torch.ones(50, 40, 2, 2)
    model = export(nn.Sequential(layer(0.25)).train(), x[:2], tmp_path / "model.onnx")
    np.testing.assert_allclose(model.run(x.numpy())[0], x, rtol=1e-6)
    dropped = np.asarray(model.apply(ig.nn.Weights(0).training(), [x.numpy()])[0])
    np.testing.assert_allclose(np.unique(dropped), [0, 4 / 3], rtol=1e-6)
    assert (dropped == 0).mean() == pytest.approx(0.25, abs=0.04)
    assert (dropped == dropped[..., :1, :1]).all() == (layer is nn.Dropout2d)


def test_ingot_train_keeps_buffers_and_predicts_as_the_module_would(tmp_path):
    torch.manual_seed(0)
    module, x = Residual().train(), images(40)
    export(module, x[:2], tmp_path / "model.onnx")
    np.savez(tmp_path / "data.npz", x=x.numpy(), label=np.arange(40) % 3)
    ig.train(tmp_path / "data.npz", tmp_path / "first", model=tmp_path / "model.onnx", task="classify", steps=4)
    ig.train(tmp_path / "data.npz", tmp_path / "second", init=tmp_path / "first", steps=4)
    weights = ig.Model.load(tmp_path / "second").weights
    prefix = next(name for name in weights if name.endswith("stem.0.weight")).removesuffix("stem.0.weight")
    for name in ["mean", "gain", "shift"]:
        np.testing.assert_array_equal(weights[prefix + name], getattr(module, name))
    assert weights[prefix + "power"].item() != 2


class Folded(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Conv2d(3, 4, 6), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(4, 3))


class Merged(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Flatten(), nn.Linear(108, 4), nn.LayerNorm(4), nn.Tanh(), nn.LayerNorm(4), nn.Linear(4, 3))


@pytest.mark.parametrize("make", [Folded, Merged])
def test_an_optimized_export_that_lost_parameters_runs_but_trains_only_frozen(make, tmp_path):
    torch.manual_seed(0)
    module, x, y = make().eval(), images(40), np.arange(40) % 3
    model = export(module, x[:2], tmp_path / "model.onnx", optimize=True)
    np.testing.assert_allclose(model.run(x.numpy())[0], module(x).detach(), atol=1e-5)
    with pytest.raises(ig.Error, match=r"cannot be trained.*optimize=False"):
        sgd_step(model, model.weights)(x.numpy(), y)

    np.savez(tmp_path / "data.npz", x=x.numpy(), label=y)
    settings = {"model": tmp_path / "model.onnx", "task": "classify", "steps": 2}
    with pytest.raises(ig.InputError, match=r"cannot be trained.*optimize=False"):
        ig.train(tmp_path / "data.npz", tmp_path / "run", **settings)
    assert ig.train(tmp_path / "data.npz", tmp_path / "run", freeze="all", **settings).state.finished


def test_an_optimized_export_that_lost_nothing_trains_its_parameters_alone(tmp_path):
    class Plain(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("table", torch.rand(9, 6))
            self.twice = nn.Linear(6, 6)

        def forward(self, x):
            return self.twice(self.twice(x + self.table[:6]).tanh()).mean((1, 2))

    torch.manual_seed(0)
    module, x, y = Plain().eval(), images(5), torch.arange(5)
    model = export(module, x[:2], tmp_path / "model.onnx", optimize=True)
    sgd_step(model, model.weights, lr=1)(x.numpy(), y.numpy())
    nn.functional.cross_entropy(module(x), y).backward()
    torch.optim.SGD(module.parameters(), lr=1).step()
    np.testing.assert_allclose(model.run(x.numpy())[0], module(x).detach(), atol=1e-5)
