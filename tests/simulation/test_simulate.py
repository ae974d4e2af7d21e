import tracemalloc

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import snn_causal as sc
from snn_causal.build.model import Model
from snn_causal.engine.fused import engine as fused
from snn_causal.simulation import division
from snn_causal.simulation.record import record
from snn_causal.simulation.run import Run

NETWORKS = {
    "pair": sc.presets.two_neuron(reward_noise=0.1),
    "folded": sc.presets.wide(size=601, reward=lambda trace: trace @ np.linspace(-1, 1, 601)),
    "deep": sc.presets.deep(),
    "recurrent": sc.presets.recurrent(size=150),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_threads_chunks_and_company_change_nothing(name, monkeypatch):
    network = NETWORKS[name]
    plain = sc.simulate(network, 3, 5, seed=3, threads=1)
    monkeypatch.setattr(division, "CHUNK_CELLS", 37 * network.size)
    monkeypatch.setattr(division, "BATCH_CELLS", 100 * network.size)
    monkeypatch.setattr(fused, "BUFFER", 700)
    monkeypatch.setattr(fused, "WORTH_A_THREAD", 1)
    other = sc.simulate(network, 3, 11, seed=3, threads=3).isel(replicate=slice(5))
    xr.testing.assert_equal(plain, other)
    assert not plain.drive.equals(sc.simulate(network, 3, 5, seed=4).drive)


def test_points_that_share_lanes_get_their_own_numbers():
    points = [
        sc.presets.two_neuron(weights=(w, 9), correlation=c, theta=w / 10) for w, c in [(8, 0), (12, 0.9)]
    ]
    together = record(Run([Model(point) for point in points], 5, 3, seed=2))
    for place, point in enumerate(points):
        alone = sc.simulate(point, 5, 3, seed=2)
        assert (together["reward"][3 * place : 3 * place + 3] == alone.reward.values).all()
        assert (together["threshold"][place] == alone.threshold.values).all()


@settings(max_examples=25)
@given(
    st.sampled_from([sc.presets.two_neuron, sc.presets.adaptive]),
    st.floats(3, 80),
    st.floats(0, 1),
    st.integers(1, 30),
    st.integers(0, 12),
    st.floats(0.1, 3),
)
def test_summaries_follow_from_the_steps(preset, weight, correlation, steps, refractory, theta):
    network = preset(weight, correlation, window=steps / 1000, refractory=refractory / 1000, theta=theta)
    trials = sc.simulate(network, 2, 2, traces=True)
    spike, s = (trials[name].values.reshape(2, -1, steps, 2) for name in ("spike", "s"))
    assert (spike.sum(axis=2) == trials.spikes).all()
    assert (s[:, :, -1] == trials.trace).all()
    assert ((trials.drive > trials.threshold) == (trials.spikes > 0)).all()
    gaps = np.diff(np.flatnonzero(trials.spike.values[0, :, 0]))
    assert gaps.min(initial=99) >= refractory


def test_the_drive_is_the_peak_of_a_copy_that_never_resets():
    trials = sc.simulate(sc.presets.two_neuron(weights=30), 20, traces=True)
    u, v, spike = (trials[name].values.reshape(-1, 20, 2) for name in ("u", "v", "spike"))
    assert spike[:, 0].any()
    assert spike[:, -1].any()
    assert (u.max(axis=1) == trials.drive.values[0]).all()
    before = spike.cumsum(axis=1) == 0
    assert (u[before] == v[before]).all()
    assert (u[spike & (spike.cumsum(axis=1) == 1)] > 1).all()
    assert (v[spike] == 0).all()


def test_recording_choices_and_the_window_leave_the_spikes_alone():
    network = sc.presets.deep()
    full = sc.simulate(network, 2, traces=True)
    some = sc.simulate(network, 2, neurons=[12, 3])
    xr.testing.assert_equal(some, full.sel(neuron=[12, 3])[list(some)])
    assert (sc.simulate(network.set(window=0.05), 2, traces=True).spike == full.spike).all()


def test_a_trace_synapse_carries_the_weighted_trace():
    source = sc.Layer("source", 2, parameters={"w": 30})
    sink = sc.Layer("sink", 1, sc.lif(None), {"w": 0, "theta": 1e6})
    network = sc.Network([source, sink], "0", [sc.Projection("source", "sink", [[0.3, -0.1]], delay=0.002)])
    trials = sc.simulate(network, 1, traces=True, precision="float64")
    v, s = trials.v.values[0, :, 2], trials.s.values[0, :, :2]
    current = (v[1:] - v[:-1]) / 0.001 + v[:-1]
    np.testing.assert_allclose(current[2:], (s @ [0.3, -0.1])[:-3], atol=1e-9)


def test_rewards_read_each_summary_and_arrive_late_and_noisy():
    stimulus = sc.Stimulus({"cells.x": [0, 1, 2]}, rest=True, hold=3)

    def reward(spikes, stimulus, common_noise):
        return spikes[:, 0] + 10 * stimulus + common_noise

    network = sc.Network([sc.Layer("cells", 1)], reward, stimulus=stimulus, reward_noise=0.5, reward_lag=2)
    trials = sc.simulate(network, 200).isel(replicate=0, neuron=0)
    noise = (trials.reward - trials.spikes - 10 * trials.stimulus - trials.common_noise).values
    assert np.isnan(noise).nonzero()[0].tolist() == [9998, 9999]
    assert np.nanstd(noise) == pytest.approx(0.5, rel=0.03)
    assert trials.common_noise.std() == pytest.approx(1, rel=0.03)
    assert (np.ptp(trials.stimulus.values[:9999].reshape(-1, 3), axis=1) == 0).all()
    assert (np.diff(trials.drive.groupby(trials.stimulus).mean()) > 0.05).all()
    assert abs(np.corrcoef(trials.spikes[3::3], trials.spikes[2:-1:3])[0, 1]) < 0.07  # rest forgets


def test_equations_that_run_away_give_a_reason():
    neuron = sc.Neuron("dv/dt = (1 + exp(v*v))/(10*ms) : 1", "v > 3", "v = 0", method="euler")
    trials = sc.simulate(sc.Network([sc.Layer("cell", 1, neuron)], "trace[0]"), 5)
    assert "no usable margin" in trials.drive_problem.item()
    assert (trials.drive > trials.threshold).all()


def test_memory_follows_the_result():
    sc.simulate(sc.presets.two_neuron(), 1)
    tracemalloc.start()
    trials = sc.simulate(sc.presets.two_neuron(), 100, 1024)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < trials.nbytes + 50e6


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"duration": 1e7, "replicates": 10**6}, r"would take [\d,.]+ GB"),
        ({"duration": 1e6, "replicates": 1000, "traces": True}, "traces would take"),
        ({"duration": 0.001}, "duration is 0.001; give from one window"),
        ({"duration": float("nan")}, "duration is nan"),
        ({"duration": "3 mV"}, "wrong unit"),
        ({"replicates": 0}, "replicates is 0"),
        ({"seed": -1}, "seed is -1"),
        ({"engine": "brain2"}, "did you mean 'brian2'"),
        ({"precision": "half"}, "precision 'half' is unknown"),
        ({"neurons": [0, 2]}, "from 0 to 1"),
        ({"neurons": [0, 0]}, "different whole numbers"),
        ({"threads": 1.5}, "whole number"),
    ],
)
def test_bad_requests(request_, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sc.simulate(sc.presets.two_neuron(), **request_)


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        (lambda trace: trace, r"shape \(50, 2\) for 50 windows"),
        (lambda trace: trace.sum(), r"shape \(\) for 50 windows"),
        (lambda trace: None, "returned None"),
        (lambda stimulus: stimulus, "reads stimulus, but there is only"),
        ("trace", r"shape \(50, 2\)"),
        ("trace[2]", "does not fit this network"),
        ("log(spikes[0])", "NaN or infinite"),
        ("spikes[0]/sum(spikes)", "NaN or infinite"),
        ("sum(trace[5:])", "past the 2 values"),
        (lambda spike_counts: spike_counts[:, 0], "parameter 'spike_counts' is unknown"),
        (lambda: 1, "names nothing"),
    ],
)
def test_bad_rewards(reward, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sc.simulate(sc.presets.two_neuron(reward=reward), 1)


def test_a_stimulus_reaches_each_neuron_of_a_layer_that_is_otherwise_uniform():
    inputs = np.linspace(0, 3, 80).reshape(2, 40)
    layer = sc.Layer("cells", 40, parameters={"sigma": 0, "w": 1})
    network = sc.Network([layer], "0", stimulus=sc.Stimulus({"cells.x": inputs}, "cycle", rest=True))
    expected = inputs * (1 - 0.999**20)
    np.testing.assert_allclose(sc.simulate(network, 0.04, 3).drive, [expected] * 3, rtol=1e-5)


def test_many_lanes_on_threads_of_their_own_agree_and_stop_on_ctrl_c():
    network = sc.presets.two_neuron()
    xr.testing.assert_equal(*(sc.simulate(network, 1, 1500, threads=threads) for threads in (1, 2)))
    xr.testing.assert_equal(*(sc.true_effect(network, 1, 1500, threads=threads) for threads in (1, 2)))
    reports = []

    def interrupt(amount):
        reports.append(amount)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        record(Run([Model(network)], 200, 1024, seed=0, threads=2), progress=interrupt)
    assert len(reports) <= 2


def test_a_stimulus_can_set_the_refractory_period():
    stimulus = sc.Stimulus({"cell.refractory": ["2 ms", "5 ms"]}, rest=True)
    trials = sc.simulate(sc.Network([sc.Layer("cell", 1, parameters={"x": 1000})], "0", stimulus=stimulus), 1)
    assert (trials.spikes[..., 0] == np.where(trials.stimulus, 4, 10)).all()
