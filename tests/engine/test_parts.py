"""Threads that share one network."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import snn_causal as sc
from snn_causal.build.model import Model
from snn_causal.engine.fused.compiler.program import program
from snn_causal.engine.fused.state import load_state, saved_state
from snn_causal.model import listing, projection
from snn_causal.support import graph, threads
from tests.engine.joined import NETWORKS, drives, network, started
from tests.marks import cases

QUICK = ["delivered ahead", "varied delays", "plastic"]


@pytest.mark.usefixtures("_always_shared")
@pytest.mark.parametrize("name", cases(*QUICK, slow=NETWORKS))
def test_threads_change_no_bit(name):
    alone = drives(started(NETWORKS[name], 1, lanes=2), 20)
    assert (alone > 1).mean() > 0.02
    for count in (3, 11):  # the second leaves some parts empty
        shared = started(NETWORKS[name], count, lanes=2)
        assert shared.layout.parts == count
        np.testing.assert_array_equal(drives(shared, 20), alone)


@pytest.mark.usefixtures("_always_shared")
@pytest.mark.parametrize("name", ["delivered ahead", "plastic"])
def test_one_thread_can_do_every_part(name, monkeypatch):
    """As when the other threads come only after all is done."""
    expected = drives(started(NETWORKS[name], 1), 20)
    monkeypatch.setattr(threads, "in_parallel", lambda work, jobs, _: [work(job) for job in jobs])
    np.testing.assert_array_equal(drives(started(NETWORKS[name], 3), 20), expected)


@pytest.mark.usefixtures("_always_shared")
@pytest.mark.parametrize("name", cases("varied delays", slow=["plastic with varied delays"]))
def test_replays_and_saved_states_pass_between_thread_counts(name):
    varied = NETWORKS[name]
    effects = [sc.true_effect(varied, 0.2, neurons=[0, 240], threads=count).average for count in (1, 3)]
    np.testing.assert_array_equal(*effects)
    first, second = started(varied, 3), started(varied, 2)
    drives(first, 7)
    load_state(second, saved_state(first), 7)
    np.testing.assert_array_equal(drives(second, 5), drives(first, 5))


@pytest.mark.slow
@pytest.mark.usefixtures("_always_shared")
@pytest.mark.parametrize("name", NETWORKS)
def test_shared_networks_agree_with_brian2(name):
    fused, brian2 = (
        sc.simulate(NETWORKS[name], 0.2, 1, 5, which, traces=True, precision="float64", threads=3)
        for which in ("fused", "brian2")
    )
    assert fused.spike.sum() > 100
    assert (fused.spike == brian2.spike).all()
    np.testing.assert_allclose(fused.v, brian2.v, rtol=1e-8, atol=1e-10)


@pytest.mark.usefixtures("_always_shared")
def test_synapses_that_lie_by_part_are_fed_and_tapped_by_their_numbers():
    key, found = ("many_to_many", "weight"), []
    for count in (1, 3):
        running = started(NETWORKS["plastic"], count)
        assert (key[0] in running.layout.routing.orders) == (count > 1)
        shape = (1, 4, running.lanes.sizes[key[0]])
        fed, tapped = np.random.default_rng(0).uniform(0, 0.02, shape), np.zeros(shape, np.float32)
        running.advance(4, {key: tapped}, {key: fed})
        np.testing.assert_array_equal(running.read(key), tapped[:, -1])
        running.write({key: fed[:, :1]})
        np.testing.assert_array_equal(running.read(key), fed[:, 0].astype(np.float32))
        found.append(tapped)
    assert np.corrcoef(fed.ravel(), tapped.ravel())[0, 1] > 0.9
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("plastic", ["pairing"]),
        ("coupled traces", ["fast", "slow"]),
        ("a trace of the potential", []),
        ("a trace of a held value", []),
    ],
)
def test_parts_mirror_the_traces_that_follow_from_spikes_alone(name, rows):
    assert sorted(program(Model(NETWORKS[name]).schedule).groups["many"].mirror.rows) == rows


def test_what_is_built_is_kept_for_other_neurons_but_not_for_other_synapses():
    base = NETWORKS["delivered ahead"]
    routing = started(base, 1).layout.routing
    assert started(base.set(w=20), 1).layout.routing is routing
    assert started(network(0.002), 1).layout.routing is not routing


def test_random_synapses_do_not_depend_on_how_many_are_drawn_at_once(monkeypatch):
    random = sc.Projection("a", "a", 1.0, probability=0.2, spread=0.1)
    whole = random.synapses(60, 60)
    monkeypatch.setattr(listing, "AT_ONCE", 7)
    pieces = projection.by_source.__wrapped__(random, 60, 60)
    np.testing.assert_array_equal(whole, [pieces.source, pieces.target, pieces.weight])
    assert np.concatenate([pieces.sources(block) for block in pieces.blocks()]).tolist() == list(whole.source)


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=16, max_size=60))
def test_a_thinned_graph_finds_the_same_components(pairs):
    plain = graph.Graph(np.array(pairs), 8).components
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graph, "AT_ONCE", 5)
        patch.setattr(graph, "THINNED", 1)
        thinned = graph.Graph(np.array(pairs), 8).components
    np.testing.assert_array_equal(plain[:, None] == plain, thinned[:, None] == thinned)


def test_one_thread_works_alone_for_a_while_when_all_get_only_one_core():
    crowding = threads._Crowding()
    crowding.note(elapsed=1.0, used=1.4)
    assert crowding.allowed(4) == 4
    crowding._pause = 3600
    crowding.note(elapsed=1.0, used=0.9)
    assert crowding.allowed(4) == 1
