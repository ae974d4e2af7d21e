"""Whose running drive is trusted, whose is replayed, and who gets a reason."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import snn_causal as sc
from snn_causal.build.model import Model
from snn_causal.simulation.batch import Batch
from snn_causal.simulation.kinds import kinds_of
from snn_causal.simulation.replay import exact_drives
from snn_causal.simulation.run import Run
from snn_causal.support import graph
from tests.simulation.networks import strong_pair


def running_and_exact(network, windows=3000):
    batch = Batch(Run([Model(network)], 1000, 16, seed=0), range(16), threads=1)
    base = batch.advance(range(windows), ["drive", "spikes"], keep=True)
    running = base["drive"].copy()
    exact_drives(batch, base, [np.array([0]), np.array([1])], np.ones((16, 3), bool))
    return running, base["drive"]


@pytest.mark.parametrize("kind", ["delta", "trace"])
def test_a_window_as_long_as_the_shortest_loop_has_no_echo_and_a_longer_one_has(kind):
    def network(steps):
        pair = strong_pair(steps * 0.001)
        weights = pair.projections[0].weights.value * (1 if kind == "delta" else 20)
        return replace(pair, projections=[sc.Projection("cells", "cells", weights, kind, delay=0.002)])

    assert Model(network(6)).loop_steps.tolist() == [6, 6, np.inf]
    np.testing.assert_array_equal(*running_and_exact(network(6)))
    assert not np.array_equal(*running_and_exact(network(7)), equal_nan=True)


def test_a_synapse_that_reads_its_source_has_no_safe_window():
    pair = strong_pair(0.004)
    graded = sc.Synapse("w : 1", on_pre="v_post += w*v_pre", weight="w")
    link = sc.Projection("cells", "cells", pair.projections[0].weights, delay=0.002, synapse=graded)
    assert Model(replace(pair, projections=[link])).loop_steps[:2].tolist() == [1, 1]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(1, 9)), min_size=1, max_size=9))
def test_shortest_loops_are_those_of_a_search_and_their_bound_is_below_them(edges):
    def shortest(start, node, seen):
        onward = [(target, lag) for source, target, lag in edges if source == node and target not in seen]
        lengths = [lag + (0 if to == start else shortest(start, to, {*seen, to})) for to, lag in onward]
        return min(lengths, default=np.inf)

    table, searched = np.array(edges), [shortest(node, node, set()) for node in range(5)]
    assert graph.Graph(table[:, :2], 5).shortest_loops(table[:, 2]).tolist() == searched
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graph, "FEW_ON_LOOPS", 0)
        assert (graph.Graph(table[:, :2], 5).shortest_loops(table[:, 2]) <= searched).all()


def test_a_weak_recurrent_network_is_answered_as_its_exact_drives_would_be():
    network, some = sc.presets.recurrent(400, 0.2), np.arange(0, 400, 50)
    found = sc.estimate(sc.simulate(network, 60))
    exact = sc.estimate(sc.simulate(network, 60, neurons=some))
    assert found.effect.notnull().mean() > 0.95
    assert (abs(found.effect.sel(neuron=some) - exact.effect) / exact.se).median() < 0.1


def planted(loop, apart):
    """A weak network with a strong loop: in a projection of its own, or hidden in another."""
    network = sc.presets.recurrent(400, 0.2)
    weak, others = network.projections[0], network.projections[1:]
    weights = sparse.coo_array(([0.7] * len(loop), (np.roll(loop, 1), loop)), (320, 320))
    if not apart:
        source, target, weight = network.synapses(weak)
        weights = weights + sparse.coo_array((weight, (target, source)), (320, 320))
    strong = sc.Projection("excitatory", "excitatory", weights, "delta", delay=0.002, name="strong")
    return replace(network, projections=[strong, *others, *[weak] * apart])


@pytest.mark.slow
@pytest.mark.parametrize(("loop", "apart"), [([3, 77], True), ([3, 77], False), ([5, 6, 200], False)])
def test_a_strong_loop_in_a_weak_network_gets_its_exact_drives(loop, apart):
    network = planted(loop, apart)
    trials = sc.simulate(network, 10)
    assert (trials.drive_problem == "").all()
    np.testing.assert_array_equal(trials.drive.sel(neuron=loop), sc.simulate(network, 10, neurons=loop).drive)


@pytest.mark.parametrize("others", ["forward", "slow"])
def test_strong_synapses_that_bring_no_echo_hide_no_strong_pair(others):
    random, weights, delays = np.random.default_rng(0), np.zeros((400, 400)), np.full((400, 400), 0.001)
    weights[:300, :300] = 0.002 * (random.random((300, 300)) < 0.02)
    strong = (random.random((400, 400)) < 0.1) & (weights == 0) & (np.arange(400) < 300)
    strong &= (np.arange(400)[:, None] >= 300) == (others == "forward")
    weights[strong], delays[strong] = 0.5, 0.03 if others == "slow" else 0.001
    weights[[0, 1], [1, 0]], delays[[0, 1], [1, 0]] = 0.6, 0.001
    link = sc.Projection("cells", "cells", weights, "delta", delay=delays)
    kinds = kinds_of(Model(sc.Network([sc.Layer("cells", 400)], "0", [link])), np.arange(300))
    assert [0, 1] in [kind.tolist() for kind in kinds]


@pytest.mark.slow
@pytest.mark.parametrize("late", ["stimulus", "slow variable"])
def test_an_echo_that_begins_late_is_found(late):
    values = {"w": 1, "tau": 0.02, "x": 30, "sigma": 2, "refractory": 0.002}
    neuron = rising = sc.lif(floor=None)
    stimulus = sc.Stimulus({"b.x": [-60, 30]}, order=[0] * 1000 + [1] * 3000)
    if late == "slow variable":
        equations = (
            neuron.equations.replace("+ current", "+ current - bias") + "\ndbias/dt = -bias/(8*second) : Hz"
        )
        rising = replace(neuron, equations=equations, parameters={**neuron.parameters, "bias": "900 Hz"})
        stimulus = sc.Stimulus()
    links = [sc.Projection(*ends, 0.6 * np.eye(100), "delta", delay=0.001) for ends in ("ab", "ba")]
    links.append(sc.Projection("a", "a", 0.001, "delta", probability=0.1, delay=0.001))
    layers = [sc.Layer("a", 100, neuron, values), sc.Layer("b", 100, rising, values)]
    trials = sc.simulate(sc.Network(layers, "spikes[100]", links, stimulus=stimulus), 80)
    assert trials.drive_problem.values[0].startswith("feedback")


def test_a_few_sensitive_neurons_are_measured_apart():
    sigma = np.where(np.isin(np.arange(320), [3, 77]), 0.01, 0.25)
    model = Model(sc.presets.recurrent(400, 0.2).set({"excitatory.sigma": sigma}))
    assert sorted(map(len, kinds := kinds_of(model, np.arange(400)))) == [2, 80, 318]
    assert min(kinds, key=len).tolist() == [3, 77]


def test_many_strong_pairs_are_told_the_window_that_would_do():
    pairs = sparse.kron(sparse.eye(150), np.array([[0, 0.6], [0.6, 0]])) + 1e-4 * sparse.eye(300, k=2)
    pairs = pairs + 1e-4 * sparse.eye(300, k=-2)  # all reach each other, so each would need its own replays
    layer = sc.presets.recurrent(375).layers[0]
    link = sc.Projection(layer.name, layer.name, pairs, "delta", delay=0.002)
    network = sc.Network([layer], "spikes[0]", [link])
    assert all(
        "windows of at most 6 ms" in problem for problem in sc.simulate(network, 1).drive_problem.values
    )
    assert (sc.simulate(network.set(window="6 ms"), 1).drive_problem == "").all()
