"""Compiling, calling, differentiating and looping."""

import collections
import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ingot as ig


def test_a_step_of_descent_on_an_unstable_cost():
    x = ig.input("x", ("batch", 3), ig.float64)
    w = ig.variable(np.ones(3))
    cost = ig.log(ig.sum(ig.exp(x @ w)))
    (slope,) = ig.grad(cost, [w])
    f = ig.compile([x], [cost], updates={w: w - 0.1 * slope}, device="cpu")
    (value,) = f(np.ones((5, 3)))
    assert_allclose(value, 3 + np.log(5))
    assert_allclose(w, [0.9] * 3)
    assert_allclose(f(np.full((1, 3), 1000))[0], 2700)


def test_arguments_convert_within_their_kind():
    x, n = ig.input("x", "size"), ig.input("n", (), ig.int8)
    f = ig.compile([x, n], [x * n])
    for argument in [np.arange(3.0), np.arange(3), [0, 1, 2], ig.asarray([0.0, 1, 2]), np.arange(6.0)[::2] / 2]:
        assert_array_equal(np.asarray(f(argument, 2)[0]), np.array([0, 2, 4], np.float32), strict=True)
    for arguments, complaint in [
        (([1], 2.5), "the input 'n' is int8"),
        (([1], 300), "300 does not fit in int8"),
        (([[1]], 2), r"the input 'x' is float32\[size\]"),
        (([1],), "expected 2 arguments"),
        (([1], 2, 3), "expected 2 arguments"),
    ]:
        with pytest.raises(ig.Error, match=complaint):
            f(*arguments)


def test_nothing_keeps_an_argument_after_the_call():
    x, w = ig.input("x", 3, ig.float64), ig.variable(np.zeros(3))
    array = np.ones(3)
    (same,) = ig.compile([x], [x], updates={w: x})(array)
    array[:] = 7
    assert same.tolist() == w.tolist() == [1, 1, 1]


def test_assign_converts_as_a_call_does():
    w = ig.variable(ig.zeros(2))
    w.assign(np.array([0.5, 2]))
    assert (w.tolist(), w.dtype) == ([0.5, 2], ig.float32)
    with pytest.raises(ig.Error, match="its new value is float64"):
        ig.variable([1, 2]).assign([0.5, 2])


def test_updates_combine_with_dicts():
    a, b, c = (ig.variable(value) for value in [1.0, 2.0, 3.0])
    updates = {a: b} | ig.Updates({b: a}) | {c: 0}
    ig.compile([], [], updates=updates)()
    assert [v.item() for v, _ in updates.items()] == [2, 1, 0]
    with pytest.raises(ig.Error, match="updated twice"):
        updates | {a: 1}
    with pytest.raises(ig.Error, match="Expected a variable"):
        ig.Updates({a + 1: 1})


def test_second_derivatives_and_vjp():
    x = ig.asarray([1.0, 2.0])
    (first,) = ig.grad(ig.sum(x**3), [x])
    assert_allclose(ig.vjp([first], [[1.0, 10.0]], [x])[0], [6, 120])


def test_rewrites_can_be_listed_and_switched_off():
    assert "stabilize" in {rule.tag for rule in ig.rewrites()}
    x = ig.input("x", ())
    assert ig.compile([x], [ig.log(1 + x)])(1e-20)[0].item() > 0
    assert ig.compile([x], [ig.log(1 + x)], disable=["stabilize"])(1e-20)[0].item() == 0


def test_scan_takes_nests():
    State = collections.namedtuple("State", "total count")

    def step(state, row):
        total = state.total + row["a"] * row["b"]
        return State(total, state.count + 1), [total, None]

    a = ig.asarray([1, 2, 3], ig.float32)
    last, (totals, nothing) = ig.scan(step, State(0, 0), {"b": np.full(3, 2, np.float32), "a": a})
    assert (last.total.item(), last.count.item(), totals.tolist(), nothing) == (12, 3, [2, 6, 12], None)
    assert (last.total.dtype, last.count.dtype) == (ig.float32, ig.int64)
    assert ig.grad(ig.sum(totals), [a])[0].tolist() == [6, 4, 2]


def test_scan_without_sequences_or_without_a_carry():
    assert ig.scan(lambda c, _: (2 * c, c), 1.0, None, length=3, reverse=True)[1].tolist() == [4, 2, 1]
    assert ig.scan(lambda _, x: (None, x * x), None, np.arange(3))[1].tolist() == [0, 1, 4]
    with pytest.raises(ig.Error, match="the carry starts as"):
        ig.scan(lambda c, x: ((c, c), x), 0.0, np.ones(3))


def this_line():
    return f"{__file__}:{inspect.currentframe().f_back.f_lineno}"


def test_an_error_at_run_time_shows_the_frames_that_built_the_node():
    def look_up(index):
        return ig.take(np.arange(3.0), index), this_line()

    index = ig.input("index", (), ig.int64)
    (picked, inner), outer = look_up(index), this_line()
    f = ig.compile([index], [picked + 1])
    with pytest.raises(ig.Error) as caught:
        f(3)
    assert f"{inner}, in look_up()" in str(caught.value)
    assert f"called from {outer}" in str(caught.value)
    assert ".cc" not in str(caught.value) + f.plan()


def test_frames_inside_the_package_are_skipped():
    with pytest.raises(ig.Error, match="made at") as caught:
        ig.scan(lambda c, x: (c, x @ x), 0.0, np.ones((2, 3, 4)))
    assert "_scan.py" not in str(caught.value)


def test_a_bad_setting_is_an_input_error():
    assert any(device.name == "cpu" and device.available for device in ig.devices())
    with pytest.raises(ig.InputError, match="abacus"):
        ig.compile([], [ig.ones(1)], device="abacus")


def test_integers_never_wrap_on_their_way_in():
    x = ig.input("x", ("n",), ig.uint8)
    f = ig.compile([x], [x])
    assert np.asarray(f(np.array([0, 255]))[0]).tolist() == [0, 255]
    with pytest.raises(ig.Error, match="does not fit in uint8"):
        f(np.array([1, 300]))


def test_dtypes_hash_as_numpys_do():
    assert {np.dtype("f4"): 1}[ig.float32] == 1


def test_an_explicit_copy_of_a_variable_is_a_snapshot():
    v = ig.variable(np.ones(2))
    copy = ig.asarray(v, copy=True)
    v.assign(5)
    assert np.asarray(copy).tolist() == [1, 1]
