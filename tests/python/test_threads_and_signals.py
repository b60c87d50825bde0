"""Ctrl-C, fork and exit. Each program runs in a process of its own, where a fault is a hang or a crash."""

import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
import ingot as ig

def endless(x, length=10**13):
    return ig.scan(lambda carry, _: (ig.sin(carry) + 1, None), x, length=length)[0]

def press_ctrl_c(after=0.3):
    threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT)).start()

def is_interrupted(call):
    press_ctrl_c()
    try:
        call()
    except KeyboardInterrupt:
        return True
    return False

def in_background(work):
    def forever():
        while True:
            work()
    threading.Thread(target=forever, daemon=True).start()

def holds_in_child(claim):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        os._exit(0 if claim() else 1)
    return os.waitpid(child, 0)[1] == 0

v = ig.variable(np.ones(4, "f4"))
x = ig.input("x", ("batch", 4))
loss = ig.mean((x - v) ** 2)
step = ig.TrainingStep([x], loss, updates={v: v - 0.1 * ig.grad(loss, [v])[0]})
source = ig.sampled_source(1000, lambda count, seed: [np.zeros((count, 4), "f4")])
"""


def run(program, folder=None):
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(program)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=folder)
    assert (result.returncode, result.stderr) == (0, "")


LONG_CALLS = {
    "reading": "float(endless(ig.asarray(1.0)))",
    "reduction": "float(ig.sum(ig.sin(ig.arange(1e6)[:, None] * ig.arange(1e6))))",
    "generate": "ig.nn.generate(lambda ids, cache: ig.ones((1, ids.shape[1], 3)), [[1]], 10**9, context=4)",
    "beam search": "ig.nn.ctc_beam_decode(np.zeros((1, 100_000, 30)), [100_000], width=3000)",
    "fit": "ig.fit(step, source, epochs=10**9)",
    "step of fit": "ig.fit(ig.TrainingStep([x], endless(loss), updates={}), source)",
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_ends(name):
    run(f"assert is_interrupted(lambda: {LONG_CALLS[name]})")


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_an_interrupted_call_commits_nothing_and_can_be_made_again(device):
    run(f"""
        steps = ig.input("steps", ("n", 0))
        count = ig.scan(lambda carry, _: (carry + 1, None), ig.zeros(()), steps)[0]
        other = ig.variable(0.0)
        f = ig.compile([steps], [], updates={{v: v + count, other: other + 1}}, device="{device}")
        f(np.zeros((2, 0), "f4"))
        assert is_interrupted(lambda: f(np.zeros((10**12, 0), "f4")))
        assert (v.tolist(), other.item()) == ([3] * 4, 1)
        f(np.zeros((5, 0), "f4"))
        assert (v.tolist(), other.item()) == ([8] * 4, 2)
    """)


def test_a_handler_may_use_the_variables_of_the_call_that_it_interrupts():
    run("""
        def count_presses(*_):
            v.assign(v + 1)
            if v[0].item() == 3:
                raise KeyboardInterrupt
            press_ctrl_c()
        signal.signal(signal.SIGINT, count_presses)
        assert is_interrupted(ig.compile([], [], updates={v: endless(v)}))
        assert v.tolist() == [3] * 4
    """)


def test_fit_saves_at_the_first_ctrl_c_and_leaves_at_the_second(tmp_path):
    run(
        """
        assert is_interrupted(lambda: ig.fit(step, source, epochs=10**6, checkpoint="a"))
        assert ig.fit(step, source, epochs=10**6, checkpoint="a", at_start=lambda state: False).step > 0
        press_ctrl_c(1.5)
        stuck = ig.TrainingStep([x], endless(loss), updates={v: v + 1})
        assert is_interrupted(lambda: ig.fit(stuck, source, checkpoint="b"))
        """,
        tmp_path,
    )


@pytest.mark.parametrize(
    "work",
    [
        "ig.compile([], [], updates={v: v + 1})",
        "ig.compile([], [], updates={v: endless(v)})",
        "lambda: float(ig.sum(v * ig.random.normal((4,))))",
        "lambda: v.assign(v + 1)",
        "lambda: ig.fit(step, source)",
    ],
)
def test_a_forked_child_finds_whole_values_and_free_locks(work):
    run(f"""
        in_background({work})
        in_background(v.value)
        def claim():
            before = v.tolist()
            v.assign(ig.ones(4))
            return len(set(before)) == 1 and np.isfinite(float(ig.sum(v * ig.random.normal((4,)))))
        assert all(holds_in_child(claim) for _ in range(20))
    """)


def test_a_child_forked_in_a_callback_finishes_the_run():
    run("""
        children = []
        def fork_once(progress):
            if progress.step == 3:
                children.append(os.fork())
        state = ig.fit(step, source, epochs=1, batch=10, after_step=fork_once)
        assert state.step == 100
        np.testing.assert_allclose(v, 0.95**100, rtol=1e-4)
        assert children[0] == 0 or os.waitpid(children[0], 0)[1] == 0
    """)


def test_the_interpreter_exits_while_daemon_threads_are_anywhere():
    run("""
        def slowly(result):
            time.sleep(0.001)
            return result
        class Slow:
            def __array__(self, dtype=None, copy=None):
                return slowly(np.ones(3))
        class LastToGo:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)  # lets every thread wake while Python is ending
        last = LastToGo()
        ig.set_log_sink(lambda level, message: slowly(None))
        in_background(lambda: ig.fit(step, source, after_step=lambda progress: slowly(True)))
        in_background(lambda: ig.scan(lambda carry, item: slowly((carry + item, None)), 0.0, ig.ones(3)))
        in_background(lambda: ig.cond(v[0] > 0, lambda: slowly(v + 1), lambda: v + 2))
        in_background(lambda: ig.asarray(Slow()))
        in_background(lambda: ig.eval(ig.debug_print(v + 1)))
        in_background(lambda: float(endless(ig.asarray(1.0))))
        time.sleep(0.3)
    """)
