"""Skipping the resets of slices with no spike, and queueing the spikes of the others."""

import numpy as np
import pytest

import snn_causal as sc
from snn_causal.engine.fused import layout
from tests.engine.joined import NETWORKS, drives, started
from tests.marks import cases


@pytest.mark.usefixtures("_always_shared")
@pytest.mark.parametrize("name", cases("plastic", slow=NETWORKS))
def test_skipping_resets_changes_no_bit(name, monkeypatch):
    plain = started(NETWORKS[name], 1)
    monkeypatch.setattr(layout, "SHORT_STEP", np.inf)
    skipping = started(NETWORKS[name], 3)
    assert skipping.layout.manner.sparse_spikes
    assert not plain.layout.manner.sparse_spikes
    np.testing.assert_array_equal(drives(skipping, 20), drives(plain, 20))


@pytest.mark.usefixtures("_always_shared")
@pytest.mark.parametrize(("dt", "threads"), cases((1e-4, 1), slow=[(1e-4, 3), (1e-3, 1), (1e-3, 3)]))
@pytest.mark.parametrize("size", [1, 16, 70])
def test_a_layer_that_spikes_in_every_step_delivers_each_spike_once(size, dt, threads):
    """So do the elements that only fill up its last vector, whose spikes must go nowhere."""
    always = sc.Layer("always", size, sc.Neuron("dv/dt = 0/second : 1", "v > -1", "v = 0"))
    counting = sc.Layer("counting", 1, sc.Neuron("dv/dt = 0/second : 1", "v > 1e6", "v = 0"))
    spikes = sc.Projection("always", "counting", np.ones((1, size)), "delta", "v", 3 * dt)
    network = sc.Network([always, counting], "0", [spikes], dt=dt, window=20 * dt)
    trials = sc.simulate(network, 60 * dt, threads=threads, progress=False)
    arrived = size * (np.array([20, 40, 60]) - 4)  # the drive is read before a step's spikes arrive
    np.testing.assert_array_equal(trials.drive[0, :, -1], arrived)
