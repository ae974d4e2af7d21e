"""Ctrl-C ends the work, wherever it lands, and threads stop together."""

import signal
import threading
from contextlib import suppress

import pytest

import snn_causal as sc
from snn_causal.support.cancelling import cancellable, holding_ctrl_c, stop_if_cancelled
from snn_causal.support.threads import in_parallel


def press():
    signal.raise_signal(signal.SIGINT)


def swallowed():
    with suppress(KeyboardInterrupt):
        press()


def in_a_finaliser():
    type("Garbage", (), {"__del__": lambda self: press()})()


def turned_into_an_error():
    try:
        press()
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None


WORK = {
    "simulate": lambda network: sc.simulate(network, 2),
    "true_effect": lambda network: sc.true_effect(network, 2),
    "learn": lambda network: sc.learn(network, duration=2, rate=0),
    "sweep": lambda network: sc.sweep(network, {"window": [0.01, 0.02, 0.04]}, 2),
}


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("fate", [swallowed, in_a_finaliser, turned_into_an_error])
@pytest.mark.parametrize("work", WORK)
def test_a_ctrl_c_that_other_code_drops_still_ends_the_work(work, fate):
    calls = []

    def reward(trace):
        calls.append(1)
        if len(calls) == 1:
            fate()
        return trace[:, 0]

    usual = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        WORK[work](sc.presets.two_neuron(reward=reward))
    assert signal.getsignal(signal.SIGINT) is usual
    stop_if_cancelled()  # later work is not affected


@pytest.mark.parametrize(("presses", "finished"), [(1, True), (2, False)])
def test_only_a_first_ctrl_c_waits(presses, finished):
    reached = []

    def save():
        with holding_ctrl_c():
            for _ in range(presses):
                press()
            stop_if_cancelled()
            reached.append("end")

    with pytest.raises(KeyboardInterrupt):
        save()
    assert bool(reached) == finished


def test_a_callers_own_handler_decides():
    heard = []
    usual = signal.signal(signal.SIGINT, lambda *_: heard.append(1))
    try:
        with cancellable() as ctrl_c:
            press()
    finally:
        signal.signal(signal.SIGINT, usual)
    assert heard
    assert not ctrl_c.pressed


@pytest.mark.parametrize(
    ("cause", "error"), [(swallowed, KeyboardInterrupt), (lambda: 1 / 0, ArithmeticError)]
)
def test_other_threads_stop_and_the_cause_is_raised(cause, error):
    both_at_work, outlasted = threading.Barrier(2, timeout=60), []

    def job(_):
        both_at_work.wait()
        if threading.current_thread() is threading.main_thread():
            cause()
            return
        for _ in range(60_000):
            stop_if_cancelled()
            threading.Event().wait(0.001)
        outlasted.append(1)

    with pytest.raises(error), cancellable():
        in_parallel(job, range(2), 2)
    assert not outlasted
