import itertools
import math

import brian2 as b2
import numpy as np
import pytest
from brian2 import ms
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import linalg, sparse

from snn_causal.attaching.echo import LIMIT, loop_gain
from tests.attaching.networks import neurons, recorded

NOISY = "dv/dt = (1 - v + g) / (20*ms) + 2 * xi / sqrt(second) : 1\ndg/dt = -g / (5*ms) : 1"


def wired(edges, size, code="v += w", steps=200):
    """Trials of noisy neurons joined by (source, target, weight, delay in ms), and each one's spread."""
    group = neurons(size, NOISY, method="euler")
    source, target, weight, delay = np.transpose(edges)
    synapses = b2.Synapses(group, group, "w : 1", on_pre=code)
    synapses.connect(i=source.astype(int), j=target.astype(int))
    synapses.w, synapses.delay = weight, delay * ms
    monitor = b2.StateMonitor(group, "v", True, when="before_thresholds")
    reader = b2.NeuronGroup(size, "v : 1 (linked)")  # on no loop, so it must not count
    reader.v = b2.linked_var(group, "v")
    return recorded(group, synapses, monitor, reader, steps=steps), monitor.v.std(axis=1)


def test_only_neurons_on_strong_quick_loops_are_refused():
    loops = {
        "strong excitatory pair": ([(0, 1, 0.5, 0), (1, 0, 0.3, 0)], True),
        "strong mixed pair": ([(2, 3, 0.5, 0), (3, 2, -0.3, 0)], True),
        "weak pair": ([(4, 5, 0.03, 0), (5, 4, 0.03, 0)], False),
        "chain": ([(6, 7, 0.9, 0), (7, 8, 0.9, 0)], False),
        "return after the window": ([(9, 10, 0.9, 0), (10, 9, 0.9, 20)], False),
        "autapse": ([(11, 11, -0.2, 1)], True),
        "ring of six": ([(12 + k, 12 + (k + 1) % 6, 0.9, 1) for k in range(6)], True),
    }
    edges = [edge for loop, _ in loops.values() for edge in loop]
    trials, _ = wired(edges, 18)
    for name, (loop, refused) in loops.items():
        assert [trials.drive_problem.values[e[0]].startswith("feedback") for e in loop] == [refused] * len(
            loop
        ), name
    links = {(k, 18 + k) for k in range(18)}
    assert set(map(tuple, trials.connections.values.tolist())) == {edge[:2] for edge in edges} | links


@pytest.mark.parametrize(
    ("code", "delay", "longest"), [("v += w", 9, None), ("v += w", 8, 18), ("v += w + 1e-3*v_pre", 9, 1)]
)
def test_a_window_in_which_no_loop_fits_has_no_echo(code, delay, longest):
    trials, _ = wired([(0, 1, 0.5, delay), (1, 0, 0.3, delay)], 2, code)
    for problem in trials.drive_problem.values:
        assert f"windows of at most {longest} ms" in problem if longest else problem == ""


def test_a_pairs_echo_follows_the_closed_form_of_its_synaptic_potential():
    trials, spread = wired([(0, 1, 0.4, 0), (1, 0, -0.7, 0)], 2, "g += w")
    steps = np.arange(20)
    potential = ((0.95**steps - 0.8**steps) * 0.05 / (0.95 - 0.8)).max()  # of Euler steps, for a unit kick
    np.testing.assert_allclose(trials.echo, 0.4 * 0.7 * potential**2 / (2 * np.pi * spread.prod()), rtol=1e-4)


@pytest.mark.parametrize("closed", [False, True])
def test_a_loop_through_another_group_and_a_linked_variable(closed):
    group = neurons(2, "dv/dt = (1.2 - v + back) / (10*ms) : 1\nback : 1 (linked)")
    pool = b2.NeuronGroup(2, "dx/dt = -x / (5*ms) : 1", method="euler")
    group.back = b2.linked_var(pool, "x", index=np.array([0, 0]))
    synapses = b2.Synapses(group, pool, on_pre="x += 1")
    synapses.connect(i=0, j=int(not closed))
    problems = recorded(group, pool, synapses).drive_problem.values
    assert ["the linked variable back" in problem for problem in problems] == [closed, False]


@pytest.mark.parametrize("total", [-12, -3, 0.5])
def test_a_populations_loops_sum_as_the_matrix_exponential_does(total):
    gains = total / 400 * (1 - np.eye(400))
    expected = abs(np.diag(gains @ linalg.expm(gains)))
    np.testing.assert_allclose(loop_gain(sparse.csr_array(gains), np.arange(400)), expected, rtol=0.1)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(arrays(float, (4, 4), elements=st.sampled_from([0, 0, 0.01, -0.1, 0.15, -0.25, 0.25])))
def test_loop_gain_matches_enumeration(gains):
    summed = sum(np.diag(np.linalg.matrix_power(gains, k)) / math.factorial(k - 1) for k in range(1, 5))
    strongest = np.zeros(4)
    for loop in (loop for k in range(1, 5) for loop in itertools.permutations(range(4), k)):
        strongest[loop[0]] = max(strongest[loop[0]], abs(gains[loop, np.roll(loop, -1)].prod()))
    found = loop_gain(sparse.csr_array(gains), np.arange(4))
    expected = np.maximum(abs(summed), strongest)
    np.testing.assert_allclose(np.maximum(found, LIMIT), np.maximum(expected, LIMIT), rtol=1e-6)


def test_spells_far_from_threshold_do_not_hide_a_loop():
    state = b2.TimedArray(np.where(np.arange(60) // 10 % 2, -4.0, 0.8), dt=20 * ms)
    model = "dv/dt = (state(t) - v)/(8*ms) + 0.2*xi/sqrt(8*ms) : 1"
    group = neurons(20, model, method="euler", namespace={"state": state})
    pairs = b2.Synapses(group, group, on_pre="v += 0.25")
    pairs.connect(j="i + 1 - 2*(i % 2)")
    problems = recorded(group, pairs, steps=1200).drive_problem.values
    assert all(problem.startswith("feedback") for problem in problems)
