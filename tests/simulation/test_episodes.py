"""Trials of many windows: their schedule, their rest, their reward and their truth."""

from dataclasses import replace

import brian2 as b2
import numpy as np
import pytest
import xarray as xr

import snn_causal as sc

PHASES = {"cue": "40 ms", "delay": "20 ms", "choice": "40 ms"}


def cued(reward="spikes_cue[0] - 2*spikes_choice[1]", sigma=0.25, **fields):
    """Two unconnected neurons. The stimulus excites one of them in the cue, and both in the choice."""
    values = {"tau": 0.02, "x": 3.0, "sigma": sigma, "refractory": 0.002}
    layer = sc.Layer("cells", 2, sc.lif(floor=None), values, correlation=0.5)
    stimulus = sc.Stimulus({"cells.x.cue": [[9, 0], [0, 9]], "cells.x.choice": [7, 7]})
    return sc.Network([layer], reward, stimulus=stimulus, episode=PHASES, **fields)


def by_episode(values):
    return values.values.reshape(-1, 5, *values.shape[2:])


def test_the_schedule_and_the_rest_are_those_of_a_plain_loop():
    trials = sc.simulate(cued(sigma=0), 1, precision="float64")
    assert len(np.unique(trials.stimulus)) == 2
    for spikes, labels in zip(by_episode(trials.spikes), by_episode(trials.stimulus), strict=True):
        assert np.ptp(labels) == 0
        v, wait, counts = np.zeros(2), np.zeros(2), np.zeros((5, 2))
        for step in range(100):
            x = 9 * np.eye(2)[labels[0]] if step < 40 else 3 if step < 60 else 7
            wait -= 1
            v = np.where(wait <= 0, v + 0.001 * (10 * x - v / 0.02), v)
            counts[step // 20] += v > 1
            wait[v > 1], v[v > 1] = 2, 0
        np.testing.assert_array_equal(spikes, counts)


def test_spikes_on_their_way_are_dropped_only_at_an_episodes_start():
    cells = [
        sc.Layer(name, 1, parameters={"w": w, "x": 1, "sigma": 0})
        for name, w in (("first", 200), ("second", 0))
    ]
    link = sc.Projection("first", "second", 2.0, "delta", delay="45 ms")
    spikes = by_episode(sc.simulate(sc.Network(cells, "spikes[1]", [link], episode=0.1), 0.5).spikes)
    assert spikes[:, :, 0].all()
    assert (spikes[:, :, 1] > 0).tolist() == [[False, False, True, True, True]] * 5


def test_the_reward_reads_any_window_and_arrives_in_the_last():
    text = "spikes_cue[0] - spikes[1] + trace_delay[0] + trace[1] + stimulus + common_noise"
    trials = sc.simulate(cued(text), 5.05, 3)
    spikes, trace, reward = (by_episode(trials[name]) for name in ("spikes", "trace", "reward"))
    expected = spikes[:, :2, 0].sum(axis=1) - spikes[..., 1].sum(axis=1) + trace[:, 2, 0] + trace[:, 4, 1]
    expected += by_episode(trials.stimulus)[:, 0] + by_episode(trials.common_noise).sum(axis=1) / 5**0.5
    np.testing.assert_allclose(reward[:, -1], expected, atol=1e-4)
    assert not reward[:, :-1].any()
    np.testing.assert_array_equal(by_episode(trials.episode), np.arange(150)[:, None].repeat(5, axis=1))
    function = cued(lambda spikes_by_window: spikes_by_window[:, 3, 1])
    np.testing.assert_array_equal(by_episode(sc.simulate(function, 5, 3).reward)[:, -1], spikes[:, 3, 1])


def test_the_truth_is_known_for_a_reward_of_the_last_window():
    """It pays 3 for any spike there, so a marginal one earns exactly 3, and the other neuron nothing."""
    network = cued(lambda spikes_by_window, stimulus: (3 + stimulus) * (spikes_by_window[:, 4, 0] > 0))
    truth = sc.true_effect(network, 200, 2, band=0.1)
    assert truth.at_threshold.dims == ("stimulus", "time", "neuron")
    assert truth.at_threshold.sel(time=0.08, neuron=0).values.tolist() == [3, 4]
    assert (truth.at_threshold.sel(neuron=1).fillna(0) == 0).all()
    assert (truth.at_threshold.sel(time=0.06, neuron=0) < -0.1).all()  # a near miss is a spike put off
    short = sc.true_effect(network, 200, 2, band=0.1, horizon=[0.02, 0.04]).at_threshold.sel(time=0.06)
    assert (short.sel(horizon=0.02) == 0).all()
    np.testing.assert_array_equal(short.sel(horizon=0.04), truth.at_threshold.sel(time=0.06))


def test_a_reward_that_counts_spikes_has_the_effect_on_those_spikes():
    network = cued("spikes[0]")
    of_reward = sc.true_effect(network, 30, 2, sample=1)
    of_spikes = sc.true_effect(network, 30, 2, sample=1, outcome="spikes").sel(target=0, drop=True)
    xr.testing.assert_allclose(of_reward, of_spikes)


def test_the_exported_network_follows_the_schedule(monkeypatch):
    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")
    network = cued(sigma=0).set({"stimulus.order": "cycle"})
    exported = network.to_brian2()
    exported.add(monitor := b2.SpikeMonitor(exported["cells"]))
    exported.run(300 * b2.ms, namespace={})
    ours = sc.simulate(network, 0.3, precision="float64", spike_times=True)
    np.testing.assert_allclose(monitor.t_, ours.spike_time)
    np.testing.assert_array_equal(monitor.i, ours.spike_neuron)


def test_files_and_settings_keep_the_episode(tmp_path):
    (tmp_path / "task.toml").write_text(
        'reward = "spikes_choice[0]"\nepisode = {cue = "40 ms", choice = "60 ms"}\n'
        "layers.cells = {size = 2}\nstimulus.values.cells.x.cue = [[9, 0], [0, 9]]\n"
    )
    network = sc.load_network(tmp_path / "task.toml").set({"episode.choice": "20 ms"})
    assert network.phases == {"cue": range(2), "choice": range(2, 3)}
    sc.save_network(network, tmp_path / "task.npz")
    assert sc.load_network(tmp_path / "task.npz") == network


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cued("spikes_choise[0]"), "choice"),
        (lambda: cued("spikes_by_window[0]"), "the phase in spikes_by_window"),
        (lambda: cued(window="15 ms"), "episode.cue is 40 ms; make it a whole number of windows"),
        (lambda: cued(reward_lag=1), "reward_lag came with episodes"),
        (lambda: cued().set({"stimulus.rest": True}), "start from rest themselves"),
        (lambda: cued().set({"episode.delay": 1e9}), "over 100,000 windows"),
        (lambda: replace(cued("spikes[0]"), episode=None), "there is no episode"),
        (lambda: replace(cued("spikes[0]"), episode=0.1), "phase"),
        (lambda: sc.presets.two_neuron(reward="spikes_cue[0]"), "has no episode"),
        (lambda: sc.simulate(cued(), "60 ms"), "from one episode"),
    ],
)
def test_a_bad_episode_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
