"""A value that would wrap around, lose its mask or be no probability is refused."""

import numpy as np
import pytest

import ingot as ig

BYTES = ig.asarray(np.uint8([1]))


@pytest.mark.parametrize(
    "make",
    [
        lambda: ig.pad(BYTES, 1, constant_values=256),
        lambda: ig.pad(BYTES, 1, constant_values=-1),
        lambda: ig.pad(ig.asarray([1]), 1, constant_values=np.nan),
        lambda: ig.arange(254, 258, dtype=ig.uint8),
        lambda: ig.arange(2.0, -2, -1, dtype=ig.uint8),
        lambda: ig.arange(0, 2**32, 2**31, dtype=ig.int32),
        lambda: ig.linspace(0, 300, 3, dtype=ig.uint8),
        lambda: ig.nn.Weights().training().state("count", (), ig.nn.init.constant(300), ig.uint8),
    ],
)
def test_a_number_must_fit_its_dtype(make):
    with pytest.raises(ig.Error, match="does not fit in"):
        make().tolist()


def test_the_whole_range_of_a_dtype_is_usable():
    for xp in np, ig:
        assert xp.pad(np.uint8([1]), 1, constant_values=255.5).tolist() == [255, 1, 255]
        assert xp.arange(256, dtype=xp.uint8).tolist() == list(range(256))
        assert xp.arange(255, -1, -85, dtype=xp.uint8).tolist() == [255, 170, 85, 0]
        assert xp.linspace(0, 256, 2, endpoint=False, dtype=xp.uint8).tolist() == [0, 128]


def test_a_range_of_a_named_size_is_checked_in_the_call():
    x = ig.input("x", ("n",))
    positions = ig.compile([x], [ig.arange(x.shape[0], dtype=ig.int8)])
    assert positions(np.zeros(128, np.float32))[0].tolist() == list(range(128))
    with pytest.raises(ig.Error, match="does not fit in int8"):
        positions(np.zeros(129, np.float32))


def test_a_masked_array_must_hide_nothing():
    x = ig.input("x", (2,), ig.float64)
    hiding = np.ma.array([1.0, 999], mask=[False, True])
    for use in ig.mean, ig.compile([x], [x]), lambda a: ig.asarray([[a], [a]]):
        with pytest.raises(ig.Error, match="masked array"):
            use(hiding)
    with pytest.raises(TypeError):
        ig.Dataset([hiding])
    assert ig.mean(np.ma.array([1.0, 3], mask=False)).item() == 2


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    ("loss", "wrong"),
    [
        (ig.nn.binary_cross_entropy_with_logits, -1),
        (ig.nn.binary_cross_entropy_with_logits, 2),
        (ig.nn.cross_entropy, -1),
    ],
)
def test_targets_must_be_probabilities(loss, wrong, reduction):
    logits, targets = ig.variable(np.float32([[0, 0]])), ig.input("targets", (1, 2))
    (gradient,) = ig.grad(ig.sum(loss(logits, targets, reduction=reduction)), [logits])
    slopes = ig.compile([targets], [gradient])
    assert np.sign(slopes([[0, 1.000001]])[0].numpy()).tolist() == [[1, -1]]
    with pytest.raises(ig.Error, match="targets"):
        slopes([[0, wrong]])


@pytest.mark.parametrize("as_bias", [False, True])
def test_attention_ignores_what_its_mask_hides_from_every_query(as_bias):
    random = np.random.default_rng(0)
    x, memory = ig.variable(random.normal(size=(2, 3, 4))), random.normal(size=(2, 5, 4))
    seen = np.arange(5) % 2 == 0
    mask = np.where(seen, 0, -np.inf) if as_bias else seen
    spoiled = np.where(seen[:, None], memory, np.nan)
    net = ig.nn.Weights().training()

    def results(memory, **options):
        heads = memory.reshape(2, -1, 2, 2)
        plain = ig.nn.attention(ig.reshape(x, (2, 3, 2, 2)), heads, heads, **options)
        layer = ig.nn.multi_head_attention(net, x, heads=2, memory=memory, **options)
        return [plain, layer, *ig.grad(ig.sum(plain) + ig.sum(layer), [x, *dict(net.parameters()).values()])]

    for actual, expected in zip(results(spoiled, mask=mask), results(memory[:, seen]), strict=True):
        np.testing.assert_allclose(actual.numpy(), expected.numpy(), atol=1e-12, equal_nan=False)
