"""The forms in which spikes reach their synapses."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import snn_causal as sc
from snn_causal.build.model import Model
from snn_causal.engine.fused import forms
from tests.engine.joined import NETWORKS, drives, network, started
from tests.marks import cases


@pytest.mark.parametrize("name", cases("delivered ahead", "varied delays", slow=["varied weights"]))
def test_every_form_of_list_gives_the_same_sums(name, monkeypatch):
    found = []
    monkeypatch.setattr(Model, "keep", lambda self, name, make: make())
    for form in list(forms.ListForm)[: 2 if name == "varied weights" else 3]:
        monkeypatch.setattr(forms.SizedRoute, "form", form)
        found.append(drives(started(NETWORKS[name], 1), 20))
        np.testing.assert_array_equal(found[-1], found[0])


@settings(max_examples=15)
@given(st.lists(st.integers(1, 30), min_size=1, max_size=6, unique=True))
def test_padded_lists_deliver_any_set_of_delays_at_the_right_steps(delays):
    found = []
    for form in (forms.ListForm.PLAIN, forms.ListForm.PADDED):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Model, "keep", lambda self, name, make: make())
            patch.setattr(forms.SizedRoute, "form", form)
            found.append(drives(started(network(delays), 1), 6))
    np.testing.assert_array_equal(*found)


@pytest.mark.slow
@pytest.mark.usefixtures("_always_shared")
@pytest.mark.parametrize(("count", "longest"), [(1, 2), (3, 2), (1, 5)])
def test_every_form_delivers_when_all_neurons_spike_at_once(count, longest, monkeypatch):
    """More is then due than is noted at a time, and more rows of bits than a byte counts.

    With one delay, padded lists go in pieces.
    """
    monkeypatch.setattr(forms, "CACHED", 100)
    size, steps = 1500, np.random.default_rng(1).integers(2, longest + 1, (1500, 1500))
    layer = sc.Layer("many", size, parameters={"w": 1e4}, correlation=0.3)
    joined = sc.Projection("many", "many", 0.011, "delta", "v", steps * 0.001, 0.03)
    described, found = sc.Network([layer], "sum(trace)", [joined]), []
    for form in (forms.ListForm.PLAIN, forms.ListForm.PADDED, forms.ListForm.BITS):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Model, "keep", lambda self, name, make: make())
            patch.setattr(forms.SizedRoute, "form", form)
            found.append(sc.simulate(described, 0.06, threads=count))
    assert found[0].spikes.mean() > 4
    np.testing.assert_array_equal(found[0].drive, found[1].drive)
    np.testing.assert_array_equal(found[0].drive, found[2].drive)


@pytest.mark.slow
def test_rows_of_bits_count_hundreds_of_spikes_onto_one_target():
    counting = sc.Neuron("v : 1", "v > 1e9", "v = 0")
    sent = sc.SpikeTimes("sent", 700, np.arange(700), np.full(700, 0.003))
    joined = sc.Projection("sent", "cells", 1.0, "delta", "v", "2 ms", probability=0.999)
    described = sc.Network([sc.Layer("cells", 300, counting)], "trace[0]", [joined], inputs=[sent])
    running = started(described, 1)
    running.advance(1, {}, {})
    assert forms_taken(running) == {"BITS"}
    np.testing.assert_array_equal(
        running.read(("cells", "v"))[0], np.bincount(joined.synapses(700, 300).target)
    )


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


def weights(running):
    return np.concatenate([running.read((name, "weight")) for name in running.lanes.model.synapses], axis=1)


def forms_taken(running):
    return {place.form.name for place in running.layout.routing.places}


@pytest.mark.parametrize("lanes", [1, 3])
@pytest.mark.parametrize(
    "name",
    cases("plastic", slow=["plastic with varied delays", "coupled traces", "traces in synapses"]),
)
def test_gathered_lists_change_the_weights_as_plain_ones_do(name, lanes, monkeypatch):
    monkeypatch.setattr(Model, "keep", lambda self, name, make: make())
    monkeypatch.setattr("snn_causal.engine.fused.layout.TILE", 10**5)
    gathered = started(NETWORKS[name], 1, lanes)
    monkeypatch.setattr(forms.SizedRoute, "form", forms.ListForm.PLAIN)
    plain = started(NETWORKS[name], 1, lanes)
    assert gathered.layout.per_tile == lanes
    assert "GATHERED" in forms_taken(gathered)
    assert ("RUNS" in forms_taken(gathered)) == (name != "plastic with varied delays")
    at_start = weights(plain)
    np.testing.assert_array_equal(drives(gathered, 10), drives(plain, 10))
    np.testing.assert_array_equal(weights(gathered), weights(plain))
    assert (weights(plain) != at_start).mean() > 0.1


@pytest.mark.slow
@pytest.mark.usefixtures("_always_shared")
@pytest.mark.parametrize("count", [1, 3])
def test_gathered_lists_give_each_synapse_every_spike_once(count):
    """All neurons spike at once, so more batches are due than are noted at a time."""
    counting = sc.Plasticity(on_pre="weight += 2**-20", on_post="weight += 2**-14")
    layer = sc.Layer("many", 1500, parameters={"w": 1e4}, correlation=0.3)
    joined = sc.Projection("many", "many", 0.0, "delta", "v", 0, 0.03, plasticity=counting)
    running = started(sc.Network([layer], "sum(trace)", [joined]), count)
    spikes = np.zeros((1, 3, 1500), np.float32)
    running.advance(3, {("many", "spike_count"): spikes}, {})
    synapses, totals = joined.synapses(1500, 1500), spikes[0].sum(axis=0)
    assert forms_taken(running) == {"RUNS", "GATHERED"}
    assert totals.mean() > 12
    expected = totals[synapses.source] * 2**-20 + totals[synapses.target] * 2**-14
    np.testing.assert_array_equal(weights(running)[0], expected)
