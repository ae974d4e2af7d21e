"""Trials of many windows with one reward at the end."""

import numpy as np
import pytest
import xarray as xr
from scipy.stats import norm

import snn_causal as sc

WEIGHTS = np.array([[0.0, 1.0, 0.5, 1.0], [0.0, -1.0, 0.0, 0.5]])  # of a spike, by stimulus and time


def task(episodes=3000, replicates=1, seed=0):
    """A reward of ±1 by the sign of the weighted spikes plus noise. The second neuron is silent at first."""
    random = np.random.default_rng(seed)
    stimulus = random.integers(2, size=(replicates, episodes))
    drive = random.normal(size=(replicates, episodes, 4, 2))
    drive[..., 0, 1] -= 50
    evidence = (((drive[..., 0] > 0) - 0.5) * WEIGHTS[stimulus]).sum(axis=2)
    reward = np.sign(evidence + random.normal(0, 0.3, evidence.shape))
    drive = drive.reshape(replicates, -1, 2)
    return sc.as_trials(
        drive=drive,
        spikes=drive > 0,
        threshold=0,
        reward=reward.repeat(4, axis=1),
        stimulus=stimulus.repeat(4, axis=1),
        episode=np.tile(np.arange(episodes).repeat(4), (replicates, 1)),
        window="20 ms",
    )


def truth():
    """Over (stimulus, time), by trying every pattern of spikes."""
    patterns = (np.arange(16)[:, None] >> np.arange(4)) % 2 - 0.5
    mean_reward = 2 * norm.cdf(WEIGHTS @ patterns.T / 0.3) - 1
    return xr.DataArray(mean_reward @ patterns / 4, dims=("stimulus", "time"))


@pytest.fixture(scope="module")
def trials():
    return task()


def test_intervals_cover_each_stimulus_and_time_and_adjusting_uses_earlier_windows():
    table, errors = task(1500, 40).isel(neuron=0), {}
    for adjust in (False, True):
        found = sc.estimate(table, pool=False, adjust=adjust).squeeze("neuron")
        assert found.effect.dims == ("stimulus", "time", "replicate")
        assert found.time.values.tolist() == [0, 0.02, 0.04, 0.06]
        covered = (found.ci_low <= truth()) & (truth() <= found.ci_high)
        assert covered.mean() == pytest.approx(0.95, abs=3.3 * np.sqrt(0.95 * 0.05 / covered.size))
        errors[adjust] = found.se.mean("replicate")
    assert errors[True][1, 2] < 0.7 * errors[False][1, 2]  # the spike before explains 62% of the variance


def test_a_silent_phase_withholds_only_itself(trials):
    problems = sc.estimate(trials).problem.sel(neuron=1)
    assert all("a silent neuron" in reason for reason in problems.sel(time=0).values)
    assert (problems.isel(time=slice(1, None)) == "").all()


def test_a_sum_stops_at_its_episodes_end(trials):
    found = sc.estimate(trials, horizon=[0.04, 1], bandwidth=0.5).sel(neuron=0)
    assert found.effect.dims == ("stimulus", "time", "horizon")
    xr.testing.assert_allclose(
        found.effect.sel(horizon=1, drop=True), sc.estimate(trials, bandwidth=0.5).effect[..., 0]
    )
    np.testing.assert_allclose(found.effect[:, 2:, 0], found.effect[:, 2:, 1])
    assert all(reason.startswith("rare reward") for reason in found.problem.values[:, :2, 0].ravel())
    assert (found.n_missing == 0).all()


@pytest.mark.parametrize("options", [{"bandwidth": 0.5, "check": False}, {"method": "observed"}])
def test_pooled_times_are_clustered_by_episode(trials, options):
    repeated = trials.reward.copy(data=trials.reward.values[:, 3::4].repeat(4, axis=1))
    by_hand = trials.drop_vars("episode").assign(reward=repeated)
    expected = sc.estimate(by_hand, cluster=trials.episode, **options)
    found = sc.estimate(trials, by_time=False, by_stimulus=False, **options)
    xr.testing.assert_allclose(found[["effect", "se"]], expected[["effect", "se"]])


def test_an_outcome_with_one_value_an_episode_counts_once(trials):
    repeated = trials.reward.values[:, 3::4].repeat(4, axis=1)
    xr.testing.assert_equal(sc.estimate(trials, outcome=repeated).effect, sc.estimate(trials).effect)


def test_the_placebo_is_the_previous_episodes_reward(trials):
    early = trials.assign(reward=trials.reward.roll(window=-4))  # each episode has the next one's reward
    found = sc.estimate(early).sel(neuron=0, stimulus=0)
    assert found.problem.sel(time=0.02).item().startswith("failed placebo: the previous episode's reward")
    assert found.problem.sel(time=0) == ""


def test_a_spike_that_ends_its_episode_sooner_saves_the_later_windows_cost():
    random = np.random.default_rng(1)
    drive = random.normal(size=(3000, 3))
    lasts = np.arange(3) < np.where(drive[:, :1] > 0, 1, 3)
    cost = random.normal(5, 0.1, drive.shape)
    table = sc.as_trials(drive=drive[lasts], reward=cost[lasts], threshold=0, episode=np.nonzero(lasts)[0])
    found = sc.estimate(table, adjust=True).squeeze()
    assert found.time.values.tolist() == [0, 1, 2]
    assert (abs(found.effect - [-10, 0, 0]) < 3.5 * found.se).all()


@pytest.mark.slow
def test_delayed_choice_agrees_with_its_truth():
    network, outputs = sc.presets.delayed_choice(), [20, 21]
    true = sc.true_effect(network, 500, 2, seed=1, neurons=outputs)
    found = sc.estimate(sc.simulate(network, 1000, 8), adjust=True).sel(neuron=outputs)
    z = (found.effect - true.at_threshold) / np.hypot(found.se, true.at_threshold_se)
    given = z.notnull()
    covered = (abs(z) < 1.96).where(given)
    assert given.mean() > 0.9
    assert covered.mean() > 0.95 - 3.3 * np.sqrt(0.95 * 0.05 / given.sum())
    assert found.effect.sel(stimulus=0, neuron=20)[-10:].mean() > 0.2
