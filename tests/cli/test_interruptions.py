"""A few of the benchmark's trials, with real processes and signals."""

import signal

import pytest

from experiments.benchmarks.interruptions import FILES, Bench

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=FILES)
def bench(request, tmp_path_factory):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # children inherit an ignored Ctrl-C
    yield Bench(request.param, tmp_path_factory.mktemp(request.param))
    signal.signal(signal.SIGINT, usual)


def test_a_kill_while_writing(bench):
    assert bench.trial("kill", seed=1, aimed=True) in ("left old", "left part", "left new")


def test_ctrl_c_lets_the_writing_finish(bench):
    assert bench.trial("Ctrl-C", seed=1, aimed=True) == "left new"


def test_two_writers_at_once(bench):
    assert bench.trial("second writer", seed=1, aimed=True) in ("one was refused", "both saved, in turn")
