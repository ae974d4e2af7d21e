"""Threads that share one network, and the forms in which spikes reach their synapses."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import snn_causal as sc
from snn_causal.build.model import Model
from snn_causal.engine import Lanes
from snn_causal.engine.fused import engine, layout, routes
from snn_causal.engine.fused.state import load_state, saved_state
from snn_causal.model import listing, projection
from snn_causal.support import graph, threads

SIZES = {"many": 230, "few": 37}
PAIRING = sc.Plasticity(
    source="dpairing/dt = -pairing/(20*ms) : 1",
    on_pre="weight = 0.99*weight",
    on_post="weight += 1e-4*pairing_pre",
    source_reset="pairing += 1",
)
TRACED = sc.Plasticity(  # with statements enough to be gathered into vectors
    synapse="drecent/dt = -recent/(20*ms) : 1 (event-driven)",
    on_pre="recent += 1",
    on_post="weight += 1e-4*recent",
)


def network(delay=0.003, **options):
    """Noisy layers whose sizes cut the vectors anywhere. A list of delays is steps to draw from."""
    layers = [sc.Layer(name, size, parameters={"w": 25}, correlation=0.3) for name, size in SIZES.items()]

    def delays(source, target):
        if not isinstance(delay, list):
            return delay
        return np.random.default_rng(0).choice(delay, (SIZES[target], SIZES[source])) * 0.001

    projections = [
        sc.Projection(source, target, weight, "delta", "v", delays(source, target), 0.3, **options)
        for source, weight in (("many", 0.011), ("few", -0.07))
        for target in SIZES
    ]
    return sc.Network(layers, "sum(trace)", projections)


NETWORKS = {
    "delivered ahead": network(),
    "varied delays": network([2, 3, 4, 5]),
    "varied weights": network(spread=0.005),
    "plastic": network(0, plasticity=PAIRING),
    "traces in synapses": network(plasticity=TRACED),
}
VARIED_WEIGHTS = pytest.param("varied weights", marks=pytest.mark.slow)  # it needs kernels of its own


@pytest.fixture
def _always_shared(monkeypatch):
    monkeypatch.setattr(layout, "WORTH_A_PART", 1)
    monkeypatch.setattr(layout, "TILE", 64)
    monkeypatch.setattr(engine, "WORTH_A_THREAD", 1)
    monkeypatch.setattr(threads, "FAIR_SHARE", 0)
    monkeypatch.setattr(threads, "_crowding", threads._Crowding())


def started(network, count, lanes=1):
    return engine.FusedEngine(Lanes([Model(network)] * lanes, np.arange(lanes), 3, np.float32), count)


def drives(running, windows, **options):
    tap = {
        (name, "peak_drive"): np.zeros((running.lanes.count, windows, size), np.float32)
        for name, size in SIZES.items()
    }
    running.advance(windows, tap, {}, **options)
    return np.concatenate(list(tap.values()), axis=2)


@pytest.mark.usefixtures("_always_shared")
@pytest.mark.parametrize("name", ["delivered ahead", "varied delays", "plastic", VARIED_WEIGHTS])
def test_threads_change_no_bit(name):
    alone = drives(started(NETWORKS[name], 1, lanes=2), 20)
    assert (alone > 1).mean() > 0.02
    for count in (3, 11):  # the second leaves some parts empty
        shared = started(NETWORKS[name], count, lanes=2)
        assert shared.layout.parts == count
        np.testing.assert_array_equal(drives(shared, 20), alone)


@pytest.mark.usefixtures("_always_shared")
def test_one_thread_can_do_every_part(monkeypatch):
    """As when the other threads come only after all is done."""
    expected = drives(started(NETWORKS["delivered ahead"], 1), 20)
    monkeypatch.setattr(threads, "in_parallel", lambda work, jobs, _: [work(job) for job in jobs])
    np.testing.assert_array_equal(drives(started(NETWORKS["delivered ahead"], 3), 20), expected)


@pytest.mark.usefixtures("_always_shared")
def test_replays_and_saved_states_pass_between_thread_counts():
    varied = NETWORKS["varied delays"]
    effects = [sc.true_effect(varied, 0.2, neurons=[0, 240], threads=count).average for count in (1, 3)]
    np.testing.assert_array_equal(*effects)
    first, second = started(varied, 3), started(varied, 2)
    drives(first, 7)
    load_state(second, saved_state(first), 7)
    np.testing.assert_array_equal(drives(second, 5), drives(first, 5))


@pytest.mark.parametrize("name", ["delivered ahead", "varied delays", VARIED_WEIGHTS])
def test_every_form_of_list_gives_the_same_sums(name, monkeypatch):
    found = []
    monkeypatch.setattr(Model, "keep", lambda self, name, make: make())
    for form in list(routes.ListForm)[: 2 if name == "varied weights" else 3]:
        monkeypatch.setattr(routes.Routing, "_form", lambda self, route, form=form: form)
        found.append(drives(started(NETWORKS[name], 1), 20))
        np.testing.assert_array_equal(found[-1], found[0])


@settings(max_examples=15)
@given(st.lists(st.integers(1, 30), min_size=1, max_size=6, unique=True))
def test_padded_lists_deliver_any_set_of_delays_at_the_right_steps(delays):
    found = []
    for form in (routes.ListForm.PLAIN, routes.ListForm.PADDED):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Model, "keep", lambda self, name, make: make())
            patch.setattr(routes.Routing, "_form", lambda self, route, form=form: form)
            found.append(drives(started(network(delays), 1), 6))
    np.testing.assert_array_equal(*found)


@pytest.mark.usefixtures("_always_shared")
@pytest.mark.parametrize(("count", "longest"), [(1, 2), (3, 2), (1, 5)])
def test_padded_lists_deliver_when_all_neurons_spike_at_once(count, longest, monkeypatch):
    """More spikes and batches are then due than are noted at a time. With one delay, lists go in pieces."""
    monkeypatch.setattr(routes, "CACHED", 100)
    size, steps = 1500, np.random.default_rng(1).integers(2, longest + 1, (1500, 1500))
    layer = sc.Layer("many", size, parameters={"w": 1e4}, correlation=0.3)
    joined = sc.Projection("many", "many", 0.011, "delta", "v", steps * 0.001, 0.03)
    described, found = sc.Network([layer], "sum(trace)", [joined]), []
    for form in (routes.ListForm.PLAIN, routes.ListForm.PADDED):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Model, "keep", lambda self, name, make: make())
            patch.setattr(routes.Routing, "_form", lambda self, route, form=form: form)
            found.append(sc.simulate(described, 0.06, threads=count))
    assert found[0].spikes.mean() > 4
    np.testing.assert_array_equal(found[0].drive, found[1].drive)


@pytest.mark.slow
def test_a_delayed_synapse_reads_the_time_at_which_its_spike_arrives():
    timed = sc.Synapse(on_pre="v_post += w*t/second")
    counting = sc.Neuron("v : 1", "v > 1e9", "v = 0")
    sent = sc.SpikeTimes("sent", 300, [0, 0], [0.003, 0.012])
    weights = np.zeros((300, 300))
    weights[5, 0] = 1
    joined = sc.Projection("sent", "cells", weights, synapse=timed, delay="8 ms")
    described = sc.Network([sc.Layer("cells", 300, counting)], "trace[0]", [joined], inputs=[sent])
    trials = sc.simulate(described, 0.04)
    assert trials.drive[0, 1, 5] == pytest.approx(0.011 + 0.020)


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


def test_threads_give_way_for_a_while_when_they_lack_cores():
    crowding = threads._Crowding()
    crowding.note(4, elapsed=1.0, used=3.9)
    assert crowding.allowed(4) == 4
    crowding._pause = 3600
    crowding.note(4, elapsed=1.0, used=2.2)
    assert crowding.allowed(4) == 2
