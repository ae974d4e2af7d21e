"""Learning from one reward at an episode's end."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import snn_causal as sc


class Watching(sc.Rule):
    """It gives each window a known credit, and keeps what it saw."""

    seen = []  # noqa: RUF012

    def credit(self, window):
        self.seen.append(window)
        return np.ones_like(window.margin) * np.arange(window.margin.shape[1])[:, None]


@pytest.mark.slow
def test_a_rule_sees_the_episodes_that_simulate_gives():
    network = sc.presets.delayed_choice(reward_noise=0.1)
    Watching.seen.clear()
    curves = sc.learn(network, Watching(), 3, runs=2, rate=0)
    trials = sc.simulate(network, 3, 2)
    np.testing.assert_array_equal(np.hstack([window.spikes for window in Watching.seen]), trials.spikes)
    np.testing.assert_allclose(curves.reward[:, 1:], trials.reward[:, 24::25])
    np.testing.assert_allclose(curves.time, np.arange(7) * 0.5)
    np.testing.assert_allclose(curves.firing_rate[:, 1:].mean("time"), trials.spikes.sum("window") / 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("delay", "arrivals"), [(0, {0: 1}), (0.04, {2: 1}), (0.025, {1: 0.75, 2: 0.25}), (0.2, {})]
)
@pytest.mark.parametrize(("kind", "lingering"), [("delta", 0.95**20), ("trace", np.exp(-0.5))])
def test_one_spike_earns_the_fading_credit_from_its_arrival_on(delay, arrivals, kind, lingering):
    source = sc.SpikeTimes("cue", 1, [0], ["5 ms"], period="100 ms")
    link = sc.Projection("cue", "cell", 0.1, kind, delay=delay)
    network = sc.Network([sc.Layer("cell", 1, parameters={"tau": 0.02})], "0", [link], [source], episode=0.1)
    earned = sum(
        part * later * lingering ** (later - at) for at, part in arrivals.items() for later in range(at, 5)
    )
    assert sc.learn(network, Watching(), 0.3, rate=0).mean_update.item() == pytest.approx(
        earned / 5, rel=1e-4
    )


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    network = sc.presets.delayed_choice()
    sc.learn(network, duration=4, runs=2, checkpoint=tmp_path / "state.nc")
    resumed = sc.learn(network, duration=10, runs=2, checkpoint=tmp_path / "state.nc")
    xr.testing.assert_identical(resumed, sc.learn(network, duration=10, runs=2))


def test_the_delayed_choice_is_learned_and_not_by_frozen_weights():
    curves = sc.learn(sc.presets.delayed_choice(), duration=1500, rate=[0.015, 0.015, 0.015, 0], seed=3)
    last = curves.reward.where(curves.time > 1200).mean("time").values
    assert (last[:3] > 0.5).all()
    assert abs(last[3]) < 4 / np.sqrt(600)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["discontinuity", "observed", "perturbation", "rstdp"])
def test_each_rule_strengthens_a_delayed_recurrent_synapse_that_earns_the_reward(rule):
    values = {"tau": 0.02, "x": 3.5, "sigma": 0.25, "refractory": 0.002}
    layer = sc.Layer("cells", 2, sc.lif(floor=None), values)
    loop = sc.Projection("cells", "cells", 0.1, "delta", delay="25 ms")
    network = sc.Network(
        [layer], "spikes_late[1] - spikes_late[0]", [loop], episode={"early": 0.04, "late": 0.06}
    )
    update = sc.learn(network, rule, 100, runs=16, rate=0).mean_update
    towards = update * np.where(update.target == 1, 1, -1)
    assert (towards.mean("run") > 4 * towards.std("run") / 4).all()


def test_a_batch_or_a_reward_for_each_spike_is_refused():
    class Batched(sc.Task):
        batch = 2

    network = sc.presets.delayed_choice()
    with pytest.raises(ValueError, match="with episodes, leave it at 1"):
        sc.learn(Batched(network), duration=1)
    with pytest.raises(ValueError, match="rewarded for each spike"):
        sc.learn(replace(network, learning=sc.Learning(spike_reward=("output", [1, 1]))), "rstdp", 1, rate=1)
