import brian2 as b2
import numpy as np
import pytest

import snn_causal as sc
from experiments.benchmarks import tasks


class Unit(sc.Task):
    """A reward of 1 with no baseline, so that an update is the eligibility itself."""

    def reward(self, window, rewards):
        return np.ones(window.spikes.shape[:2])

    def baseline(self, window, reward):
        return 0 * reward


def timed(pre, post, rewarded=1.0, window=0.05, reward=None):
    """Three neurons that each spike once, at these times."""
    clock = sc.Neuron("v : 1", "abs(t - at) < dt/2", parameters={"at": "0 ms"})
    times = {"first": pre, "second": post, "teacher": rewarded}
    return sc.Network(
        [sc.Layer(name, 1, clock, {"at": at}) for name, at in times.items()],
        "0",
        [sc.Projection("first", "second", 1.0, "delta")],
        window=window,
        learning=sc.Learning(spike_reward=None if reward is None else ("teacher", [reward])),
    )


@pytest.mark.parametrize(("pre", "post", "zeta"), [(0, 0.01, 0.60653), (0.01, 0, -0.60653), (0.01, 0.01, 0)])
def test_a_pair_of_spikes_leaves_florians_eligibility(pre, post, zeta):
    curves = sc.learn(Unit(timed(pre, post, window=0.011)), "rstdp", 0.011, rate=1)
    assert curves.weights.values[0, -1, 0] - 1 == pytest.approx(zeta / 25, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("post", "zeta"), [(0.013, 0.60653), (0.003, 0), (0.001, -0.90484)])
def test_a_delayed_spike_is_paired_as_it_arrives(post, zeta):
    window = max(post, 0.003) + 0.001
    network = timed(0, post, window=window).set({"first_to_second.delay": "3 ms"})
    curves = sc.learn(Unit(network), "rstdp", window, rate=1)
    assert curves.weights.values[0, -1, 0] - 1 == pytest.approx(zeta / 25, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("reward", "change"), [(1, 0.008925), (0, 0)])
def test_one_step_of_reward_25_ms_later(reward, change):
    curves = sc.learn(timed(0, 0.01, 0.034, reward=reward), "rstdp", 0.05, rate=2)
    assert curves.weights.values[0, -1, 0] - 1 == pytest.approx(2 * change, abs=1e-6)


@pytest.mark.slow
def test_eligibility_equals_a_plain_brian2_model_on_the_same_spikes(monkeypatch):
    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")
    layers = [sc.Layer("first", 4, parameters={"w": 40}), sc.Layer("second", 3, parameters={"w": 30})]
    network = sc.Network(layers, "0", [sc.Projection("first", "second", 0.05, "delta")], window=0.1)
    spike = sc.simulate(network, 1, traces=True, precision="float64").spike.values[0]
    first, second = (
        b2.SpikeGeneratorGroup(len(part), part.nonzero()[0], part.nonzero()[1] * b2.ms, dt=b2.ms)
        for part in (spike.T[:4], spike.T[4:])
    )
    synapses = b2.Synapses(
        first,
        second,
        """dplus/dt = -plus/(20*ms) : 1 (event-driven)
        dminus/dt = -minus/(20*ms) : 1 (event-driven)
        dz/dt = -z/(25*ms) : 1 (clock-driven)""",
        on_pre={"count": "plus += 1", "pair": "z += minus/25"},
        on_post={"count_post": "minus -= 1", "pair_post": "z += plus/25"},
        method="exact",
        dt=b2.ms,
    )
    synapses.connect()
    synapses.pair.order = synapses.pair_post.order = 5
    monitor = b2.StateMonitor(synapses, "z", record=True, when="end")
    b2.Network(first, second, synapses, monitor).run(b2.second, namespace={})
    expected = monitor.z[:, 99::100].mean(axis=1)
    assert np.abs(expected).min() > 1e-4
    curves = sc.learn(Unit(network), "rstdp", 1, rate=0, precision="float64")
    np.testing.assert_allclose(curves.mean_update[0], expected, rtol=1e-9)


def test_the_eligibility_in_trials_is_the_sum_over_synapses():
    network = sc.presets.poisson()
    by_synapse = sc.learn(Unit(network), "rstdp", 5, rate=0, precision="float64").mean_update[0]
    summed = sc.simulate(network, 5, precision="float64").eligibility.mean(("replicate", "window"))
    np.testing.assert_allclose(by_synapse.groupby("target").sum() * 1000, summed, rtol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["rstdp", "discontinuity"])
def test_xor_is_learned_on_most_seeds(rule):
    assert tasks.xor(rule) >= 8
    assert tasks.xor(rule, 2, rate=0) == 0
