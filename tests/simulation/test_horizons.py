"""The truth in later windows and on other neurons."""

import numpy as np
import pytest
import xarray as xr

import snn_causal as sc
from snn_causal.simulation import arms
from tests.simulation.networks import strong_pair

# From an independent scalar simulator, ± 0.003: what neurons 0 and 1 gain by a marginal spike of 0.
GAINS = {
    0.02: {0.02: (1, 0.510), 0.04: (0.702, 0.485), 0.1: (0.666, 0.443)},
    0.004: {0.004: (1, 0.118), 0.008: (0.613, 0.528), 0.04: (0.441, 0.295), 0.1: (0.432, 0.284)},
}


@pytest.mark.parametrize("window", GAINS)
def test_spikes_gained_match_the_reference_values(window):
    asked = {"neurons": 0, "horizon": list(GAINS[window]), "sample": 0.02}
    own, other = np.transpose(list(GAINS[window].values()))
    truth = sc.true_effect(strong_pair(window), 100, 16, outcome="spikes", **asked).isel(neuron=0)
    assert truth.at_threshold.dims == ("horizon", "target")
    error = truth.at_threshold.values[:, :2] - np.column_stack([own, other])
    assert (abs(error) < 4 * np.hypot(truth.at_threshold_se.values[:, :2], 0.003)).all()
    assert truth.at_threshold_se.max() < 0.015
    assert (truth.at_threshold.sel(target=2) == 0).all()
    ratio = sc.true_effect(strong_pair(window), 100, 16, per_spike=True, **asked).isel(neuron=0)
    assert (abs(ratio.at_threshold - other / own) < 4 * np.hypot(ratio.at_threshold_se, 0.005)).all()
    np.testing.assert_allclose(ratio.net_spikes, truth.at_threshold.sel(target=0))


def test_one_window_is_the_usual_effect_and_one_time_adds_no_dimension():
    network = sc.presets.deep(3)
    usual = sc.true_effect(network, 10, 2, sample=1)
    xr.testing.assert_equal(sc.true_effect(network, 10, 2, sample=1, horizon="10 ms"), usual)
    course = sc.true_effect(network, 10, 2, sample=1, horizon=["30 ms", "10 ms"])
    np.testing.assert_allclose(course.at_threshold.sel(horizon=0.01), usual.at_threshold, rtol=1e-9)


def test_neurons_replayed_together_on_any_threads_get_what_each_gets_alone():
    network = sc.presets.wide(6).set({"reward_noise": 1})
    asked = {"horizon": [0.04, 0.1], "per_spike": True, "sample": 1}
    together = sc.true_effect(network, 50, 3, threads=1, **asked)
    alone = sc.true_effect(network, 50, 3, neurons=4, threads=3, **asked)
    xr.testing.assert_equal(alone, together.sel(neuron=[4]))


def test_a_trace_sums_to_its_closed_form():
    """A silent neuron's one forced spike leaves a trace that decays, so its sum is a geometric series."""
    network = sc.Network([sc.Layer("cell", 1, parameters={"w": 0})], "trace[0]", window=0.001)
    truth = sc.true_effect(network, 0.3, horizon=[0.001, 0.01, 0.05, 2.0])
    decay = np.exp(-0.001 / 0.04)
    sums = (1 - decay ** np.array([1, 10, 50, 2000])) / (1 - decay)
    np.testing.assert_allclose(truth.average[:, 0] / truth.average[0, 0], sums, rtol=1e-4)


def test_arms_that_agree_are_stopped_with_no_loss(monkeypatch):
    replayed, replay = [], arms.replay

    def counting(*arguments, **options):
        arm = replay(*arguments, **options)
        replayed[-1] += arm.length.sum()
        return arm

    monkeypatch.setattr(arms, "replay", counting)
    found = []
    for first_look in (arms.FIRST_LOOK, 1e6):
        monkeypatch.setattr(arms, "FIRST_LOOK", first_look)
        replayed.append(0)
        found.append(sc.true_effect(strong_pair(0.02), 40, neurons=0, horizon=8, outcome="trace", sample=0.1))
    assert replayed[0] < replayed[1] / 2
    np.testing.assert_allclose(found[0].average, found[1].average, rtol=1e-3)
    np.testing.assert_allclose(found[0].at_threshold, found[1].at_threshold, rtol=1e-3)


@pytest.mark.slow
def test_errors_of_overlapping_sums_match_the_scatter_between_seeds():
    asked = {"neurons": 0, "horizon": 0.2, "per_spike": True}
    runs = xr.concat([sc.true_effect(strong_pair(0.02), 60, seed=s, **asked) for s in range(30)], "seed")
    for name in ("at_threshold", "average"):
        ratio = runs[name].std("seed", ddof=1) / runs[f"{name}_se"].mean("seed")
        assert abs(ratio - 1) < 4 / np.sqrt(2 * 29)


@pytest.mark.slow
def test_brian2_replays_the_same_later_windows():
    asked = {"neurons": 0, "horizon": 0.012, "outcome": "trace", "band": 0.5, "precision": "float64"}
    fused, brian2 = (sc.true_effect(strong_pair(0.004), 0.04, 2, 1, e, **asked) for e in ("fused", "brian2"))
    assert fused.average[0, 1] > 0
    xr.testing.assert_allclose(fused, brian2)


def test_a_horizon_that_no_memory_holds_is_refused_at_once():
    with pytest.raises(ValueError, match="shorten the horizon"):
        sc.true_effect(sc.presets.wide(100_000), 0.02, neurons=0, horizon=2e4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": "30 ms"}, "whole windows of 0.02 s"),
        ({"horizon": 0}, "whole windows"),
        ({"horizon": "5 mV"}, "give a time"),
        ({"horizon": [0.02, "20 ms"]}, "each time once"),
        ({"horizon": []}, "give one time, or a list"),
        ({"outcome": "spike"}, "spikes"),
        ({"by_time": True}, "no episode"),
        ({"by_stimulus": True}, "no stimulus"),
    ],
)
def test_a_bad_question_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        sc.true_effect(sc.presets.two_neuron(), 1, **options)
