"""Inputs that change with time, and spike times, against what was given."""

import numpy as np
import pytest
from brian2.utils.logger import catch_logs

import snn_causal as sc

RELAY = sc.Neuron("v : 1\nx : 1", "v + x > 1", "v = 0")
QUIET = {"progress": False}


def relayed(source):
    projection = sc.Projection(source.name, "cells", 2 * np.eye(source.size), kind="delta", variable="v")
    return sc.Network([sc.Layer("cells", source.size, RELAY)], "0", [projection], [source])


def test_given_spikes_come_out_a_step_later():
    source = sc.SpikeTimes("cue", 2, [0, 1, 0], ["5 ms", "7 ms", "30 ms"], period="40 ms")
    trials = sc.simulate(relayed(source), 0.08, 2, spike_times=True, **QUIET)
    np.testing.assert_allclose(trials.spike_time * 1e3, [6, 8, 31, 46, 48, 71] * 2)
    assert trials.spike_neuron.values.tolist() == [0, 1, 0] * 4
    assert trials.spike_replicate.values.tolist() == [0] * 6 + [1] * 6


def test_a_signal_holds_each_value_and_then_the_last():
    layer = sc.Layer("cells", 2, RELAY, parameters={"x": sc.Signal([[0, 2], [2, 0], [0, 2]], "10 ms")})
    trials = sc.simulate(sc.Network([layer], "0", window="10 ms"), 0.04, **QUIET)
    assert trials.spikes[0].values.tolist() == [[0, 10], [10, 0], [0, 10], [0, 10]]


@pytest.mark.parametrize("rate", [sc.Signal([5, 40], "1 s"), "5*Hz + 35*Hz*int(t >= second)"])
def test_a_rate_follows_time(rate):
    spikes = sc.simulate(relayed(sc.Poisson("noise", 50, rate)), 2, 4, **QUIET).spikes.values
    for half, expected in zip(np.split(spikes, 2, axis=1), (1000, 8000), strict=True):
        assert abs(half.sum() - expected) < 4 * np.sqrt(expected) + 0.04 * np.sqrt(expected)


def test_stimuli_come_in_the_given_order():
    stimulus = sc.Stimulus({"cells.x": [0, 2, 0]}, order=[2, 1, 1, 0])
    trials = sc.simulate(sc.Network([sc.Layer("cells", 1, RELAY)], "0", stimulus=stimulus), 0.12, **QUIET)
    assert trials.stimulus[0].values.tolist() == [2, 1, 1, 0, 2, 1]
    assert (trials.spikes[0, :, 0] > 0).values.tolist() == [False, True, True, False, False, True]


def test_a_model_file_takes_the_same_inputs(tmp_path):
    (tmp_path / "model.toml").write_text(
        """
        reward = "0"
        window = "10 ms"
        neurons.relay = {equations = "v : 1\\nx : 1", threshold = "v + x > 1", reset = "v = 0"}
        layers.cells = {size = 1, neuron = "relay", parameters = {x = {values = [0, 2, 0], dt = "10 ms"}}}
        inputs.cue = {size = 1, indices = [0, 0], times = ["2 ms", "4 ms"]}
        synapses.push = {on_pre = "v += w"}
        projections.drive = {source = "cue", target = "cells", weights = 2, synapse = "push"}
        """,
        encoding="utf-8",
    )
    trials = sc.simulate(sc.load_network(tmp_path / "model.toml"), 0.03, **QUIET)
    assert trials.spikes.values.ravel().tolist() == [2, 10, 0]


def test_spike_times_add_up_to_the_counts_and_survive_a_file(tmp_path):
    trials = sc.simulate(sc.presets.deep(), 2, 2, neurons=[3, 12], spike_times=True, **QUIET)
    sc.save_trials(trials, tmp_path / "trials.nc")
    opened = sc.load_trials(tmp_path / "trials.nc")
    counts = trials.spikes[1].sum("window").values.tolist()
    assert min(counts) > 0
    assert [len(train) for train in sc.to_neo(opened, 1)] == counts
    assert [len(train) for train in sc.to_pynapple(opened, 1).values()] == counts


def test_groups_with_no_reset_draw_no_remark_from_brian2(tmp_path, monkeypatch):
    monkeypatch.setenv("SNN_CAUSAL_CACHE", str(tmp_path))  # Brian2 is asked only about a new model
    sent = sc.SpikeTimes("sent", 1, [0], [0.003])
    cells = sc.Layer("cells", 1, sc.Neuron("v : 1", "v > 0.5", ""))
    delayed = sc.Projection("sent", "cells", 1.0, "delta", "v", "2 ms")  # so the input keeps no trace
    network = sc.Network([cells], "trace[0]", [delayed], inputs=[sent])
    with catch_logs() as remarks:
        trials = sc.simulate(network, 0.02, engine="brian2")
    assert trials.spikes.any()
    assert remarks == []
