"""Each kind of unsound design is answered rightly or withheld, and its sound look-alikes are answered."""

import re
from pathlib import Path

import numpy as np
import pytest

import snn_causal as sc
from snn_causal.estimators.candidates import ALL_PAIRS
from snn_causal.estimators.checks import CHECKS

RUNS = 100
MOST_MISSES = 0.05 + 3 * np.sqrt(0.05 * 0.95 / RUNS)


def each_run(drive, reward, threshold=0, spikes=None, **options):
    drive = drive if drive.ndim == 3 else drive[..., None]
    spikes = None if spikes is None else spikes.reshape(drive.shape)
    trials = sc.as_trials(drive=drive, reward=reward, threshold=threshold, spikes=spikes)
    return sc.estimate(trials, pool=False, **options).isel(neuron=0)


def missed(found, truth):
    return float(((found.ci_low > truth) | (found.ci_high < truth)).mean())


def share(found, reason):
    return float(found.problem.str.startswith(reason).mean())


def assert_answered(found, truth):
    assert (found.problem != "").mean() <= 0.07
    assert missed(found, truth) <= MOST_MISSES
    assert found.effect.median() == pytest.approx(truth, abs=float(found.se.median()))


@pytest.fixture
def recording():
    """A drive with threshold 0 and spread 3, and a confounded reward that jumps by 2."""
    random = np.random.default_rng(7)
    state, own, noise = random.normal(size=(3, RUNS, 4000))
    drive = 1.8 * state + 2.4 * own - 2
    return drive, 2 * (drive > 0) + 0.5 * state + 0.6 * noise, random


@pytest.mark.parametrize("apart", [3, 3.5, 5])
def test_a_gap_between_two_modes_gives_no_false_effect(apart):
    random = np.random.default_rng(1)
    mode = random.choice([-1, 1], (RUNS, 4000))
    found = each_run(
        apart * mode + random.normal(size=mode.shape), mode + 0.2 * random.normal(size=mode.shape)
    )
    assert missed(found, 0) <= 0.05


@pytest.mark.parametrize("chance", [1e-4, 2e-3, 0.02])
def test_a_rare_reward_gets_a_true_interval_or_none(recording, chance):
    drive, _, random = recording
    found = each_run(drive, 1.0 * (random.random(drive.shape) < chance * (1 + 3 * (drive > 0))))
    assert missed(found, 3 * chance) <= MOST_MISSES
    assert (found.se != 0).all()
    assert share(found, "rare reward") > 0.5 if chance < 0.01 else share(found, "rare reward") < 0.1


def test_a_reward_that_is_the_spike_itself_needs_no_noise(recording):
    found = each_run(recording[0], 0.3 * (recording[0] > 0))
    assert missed(found, 0.3) == 0
    assert (found.problem == "").mean() > 0.97


@pytest.mark.parametrize("options", [{}, {"order": 0}, {"order": 2}, {"order": 0, "bandwidth": 4}])
@pytest.mark.parametrize("windows", [50, 150, 4000])
def test_a_number_comes_with_an_interval_that_it_is_near(recording, windows, options):
    drive, reward, _ = recording
    found = each_run(drive[:, :windows], (reward + drive)[:, :windows], **options)
    given = found.where(found.problem == "", drop=True)
    assert np.isfinite(given[["effect", "se", "ci_low", "ci_high"]].to_dataarray()).all()
    slack = (given.ci_high - given.ci_low) * ("bandwidth" in options)
    assert ((given.ci_low - slack <= given.effect) & (given.effect <= given.ci_high + slack)).all()


@pytest.mark.parametrize("rounding", [np.round, np.floor, np.ceil])
@pytest.mark.parametrize(("step", "threshold"), [(0.1, 0), (0.4, 0), (0.3, 0.1)])
def test_a_rounded_drive_is_right_without_spikes(recording, rounding, step, threshold):
    drive, reward, _ = recording
    found = each_run(rounding((drive + threshold) / step) * step, reward, threshold)
    assert_answered(found, 2)
    assert (found.n_missing > 0).all()


@pytest.mark.parametrize("spacing", [0.5, 2])
@pytest.mark.parametrize("recorded", [False, True])
def test_heaps_all_along_the_drive_are_no_density_jump(recording, spacing, recorded):
    drive, reward, random = recording
    heaped = np.where(random.random(drive.shape) < 0.15, np.round(drive / spacing) * spacing, drive)
    assert_answered(each_run(heaped, reward, spikes=drive > 0 if recorded else None), 2)


def test_a_second_step_in_the_density_does_not_hide_the_one_at_the_threshold():
    random = np.random.default_rng(5)
    drive, reward = random.normal(size=(2, 1, 100_000))
    lost = (drive > -0.9) & (drive <= 0) & (reward > 0.3)
    assert share(each_run(drive, np.where(lost, np.nan, reward), spikes=drive > 0), "density jump") == 1


@pytest.mark.parametrize(("blur", "offset"), [(0.06, 0), (0.18, 0), (0, 0.08), (0, -0.5), (0.1, 0.1)])
def test_a_blurred_or_displaced_jump_asks_for_spikes_and_is_right_with_them(recording, blur, offset):
    drive, reward, random = recording
    measured = drive + offset + blur * random.normal(size=drive.shape)
    found = each_run(measured, reward)
    assert missed(found, 2) <= 0.15
    assert found.problem.str.contains("give `spikes`").mean() > 0.6
    assert missed(each_run(measured, reward, spikes=drive > 0), 2) <= 0.15


@pytest.mark.parametrize(("offset", "dtype"), [(0.07, np.float64), (-0.03, np.float32), (2.5, np.float32)])
def test_spikes_put_a_misplaced_threshold_right(offset, dtype):
    random = np.random.default_rng(8)
    drive, noise = random.normal(size=(2, 40, 12_000))
    reward = 0.5 * (drive > 0) + 2 * abs(drive) + 0.2 * noise  # the kink biased a fuzzy fit
    found = each_run((drive + offset).astype(dtype), reward, spikes=drive > 0)
    assert (found.first_stage == 1).all()
    assert abs(found.effect.mean() - 0.5) < 3 * found.se.mean() / np.sqrt(40)


@pytest.mark.parametrize("step", [0.28, 0.34])
def test_the_interval_allows_for_a_steep_reward_on_a_coarse_grid(step):
    random = np.random.default_rng(10)
    modes = 0.85 * random.choice([-1, 1], size=(100, 250))
    drive = (0.4 + modes + 0.5 * random.normal(size=modes.shape)).repeat(3, axis=1)
    reward = (drive > 0) + np.tanh(2 * drive) + 0.4 * random.normal(size=modes.shape).repeat(3, axis=1)
    found = each_run(np.round(drive / step) * step, reward, spikes=drive > 0)
    assert missed(found, 1) <= 0.15
    assert (found.problem == "").mean() > 0.5


@pytest.mark.parametrize(("windows", "phase"), [(8000, 0.2), (30_000, 0.2), (400_000, 0.5)])
def test_a_grid_too_coarse_to_tell_a_jump_from_a_slope_is_withheld_at_any_length(windows, phase):
    random = np.random.default_rng(12)
    drive, noise = random.normal(size=(2, 3, windows))
    rounded = (np.round((drive - 0.6) / 0.45 - phase) + phase) * 0.45
    assert share(each_run(rounded, np.tanh(3 * (drive - 0.6)) + 0.5 * noise), "mass points") == 1


def width(found):
    return found.ci_high - found.ci_low


@pytest.mark.parametrize(
    ("windows", "jump", "blur", "offset"),
    [(1000, -1, 0.07, 0), (10_000, 0.4, 0, -0.05), (3000, 0.6, 0.05, 0.04)],
)
def test_the_interval_allows_for_a_fault_that_noise_hides(windows, jump, blur, offset):
    random = np.random.default_rng(11)
    drive, error, noise = random.normal(size=(3, RUNS, windows))
    drive = drive - 0.8
    reward = jump * (drive > 0) + 0.4 * drive**2 + 0.7 * noise
    measured = drive + offset + blur * error
    assert missed(each_run(measured, reward, check=False), jump) > 0.25
    assert missed(each_run(measured, reward), jump) <= 0.15


@pytest.mark.parametrize("adjust", [False, True])
def test_a_clear_sharp_jump_pays_little_for_having_no_spikes(adjust):
    random = np.random.default_rng(12)
    drive, state, noise = random.normal(size=(3, RUNS, 3000))
    reward = (drive > 0) + 0.5 * drive**2 + (3 * adjust) * state + 0.3 * noise
    given = {"drive": drive[..., None], "reward": reward, "threshold": 0, "covariates": state[..., None]}
    without, told = (
        sc.estimate(sc.as_trials(**given, spikes=spikes), adjust=adjust, pool=False)
        for spikes in (None, drive[..., None] > 0)
    )
    assert (width(without) / width(told)).mean() < 1.1


def test_rare_large_rewards_count_in_the_error_even_where_none_lies_at_the_threshold():
    random = np.random.default_rng(13)
    drive = random.normal(-1.7, 1, (4 * RUNS, 3000))
    large = (drive > 0) & (random.random(drive.shape) < 0.04)
    reward = 10 * large + 0.2 * random.normal(size=drive.shape)
    assert missed(each_run(drive, reward, spikes=drive > 0), 0.4) <= MOST_MISSES


@pytest.mark.parametrize("curve", [lambda x: np.tanh(1.4 * x), lambda x: np.sin(x), lambda x: np.exp(x / 2)])
def test_a_steep_smooth_reward_is_answered(recording, curve):
    drive, _, random = recording
    assert_answered(each_run(drive, curve(drive) + 0.2 * random.normal(size=drive.shape)), 0)


def test_a_skewed_drive_and_a_heavy_tailed_reward_are_answered(recording):
    drive, reward, random = recording
    assert_answered(each_run(np.expm1(drive / 4), reward + random.standard_t(2.5, drive.shape)), 2)


@pytest.mark.parametrize(("far", "its_reward"), [(-999, 0), (60, 0), (1e5, 3e4)])
def test_a_far_row_changes_nothing(recording, far, its_reward):
    drive, reward = (each[:5] for each in recording[:2])
    clean, coded = each_run(drive, reward), each_run(np.c_[drive, [far] * 5], np.c_[reward, [its_reward] * 5])
    np.testing.assert_allclose(coded.bandwidth_above, clean.bandwidth_above, rtol=0.02)
    assert (abs(coded.effect - clean.effect) < 0.1 * clean.se).all()


def test_treatment_below_the_threshold_says_to_flip_the_sign(recording):
    drive, reward, _ = recording
    assert each_run(-drive, reward, spikes=drive > 0).problem.str.contains("flip the sign").all()


@pytest.mark.parametrize("gain", [-1, -20, 5])
def test_a_neighbour_that_crosses_either_way_is_found(recording, gain):
    drive, reward, random = recording
    other = gain * (drive + 0.05 * random.normal(size=drive.shape))
    found = each_run(np.stack([drive, other], axis=2), reward + (other > 0))
    assert share(found, "co-crossing") == 1
    assert (np.sign(found.co_crossing) == np.sign(gain)).all()


def test_the_share_covers_what_really_leaks_from_a_neighbour_that_is_skewed_the_other_way():
    """It is the larger of the shares in the estimate and in the interval's centre."""
    shared, own, noise = np.random.default_rng(9).normal(size=(3, 40, 20_000))
    drive = np.exp(0.7 * shared) - np.exp(0.7 * -0.4)
    other = np.exp(-0.7 * -0.37) - np.exp(-0.7 * (shared + 0.04 * own))
    drives, reward = np.stack([drive, other], axis=2), (other > 0) + 0.5 * noise
    leak = each_run(drives, reward, check=False, bandwidth=0.15).effect.mean()
    assert leak <= each_run(drives, reward, bandwidth=0.15).co_crossing.mean() < 1.5 * leak


def test_twins_are_found_among_too_many_neurons_to_try_all_pairs():
    random, neurons = np.random.default_rng(2), ALL_PAIRS + 76
    drive = random.normal(size=(1000, 1)) + random.normal(size=(1000, neurons))
    drive[:, 700:720] = (drive[:, :20] + 0.02 * random.normal(size=(1000, 20))) * np.resize([1, -3], 20)
    found = sc.estimate(sc.as_trials(drive=drive, reward=random.normal(size=1000), threshold=0))
    named = found.problem.str.contains("co-crossing").values
    assert np.flatnonzero(named).tolist() == [*range(20), *range(700, 720)]


def test_a_twin_that_was_simulated_but_not_kept_is_found():
    layer = sc.Layer("cells", 3, parameters={"w": [7, 14, 14]}, correlation=0.9995)
    trials = sc.simulate(sc.Network([layer], "trace[1] + trace[2]"), 60, 10, neurons=[0, 2])
    found = sc.estimate(trials, pool=False)
    assert found.problem.sel(neuron=2).str.contains("a neuron that was left out").all()
    assert share(found.sel(neuron=0), "co-crossing") <= 0.1


@pytest.mark.parametrize("noise", [0, 1])
def test_the_previous_row_of_one_trial_is_no_covariate(noise):
    random = np.random.default_rng(3)
    drive = random.normal(size=(RUNS, 500, 8))
    reward = np.repeat((drive > 0).sum(2) + random.normal(size=(RUNS, 500)), 8, axis=1)
    found = each_run(drive.reshape(RUNS, -1), reward + noise * random.normal(size=reward.shape), adjust=True)
    assert missed(found, 1) <= MOST_MISSES
    assert (found.problem == "").mean() > 0.5


def test_a_covariate_that_the_spike_causes_is_not_adjusted_for(recording):
    drive, reward, random = (each[0] if isinstance(each, np.ndarray) else each for each in recording)
    columns = {"pupil": random.normal(size=4000), "muscle": reward + 0.3 * random.normal(size=4000)}
    trials = sc.as_trials(drive=drive, reward=reward, threshold=0, covariates=columns)
    assert sc.estimate(trials, adjust=True).problem.item().startswith("covariate jumps: number 2 of 2")


def test_a_previous_spike_that_jumps_too_and_carries_over_is_found():
    random = np.random.default_rng(4)
    drive = np.sin(np.cumsum(0.03 * random.normal(size=(20, 8000)), axis=1))
    now, noise = 1.0 * (drive > 0), 0.3 * random.normal(size=drive.shape)
    assert_answered(each_run(drive, now + noise, spikes=now), 1)
    assert missed(each_run(drive, now + np.roll(now, 1, axis=1) + noise, spikes=now), 1) <= 0.1


def test_the_manual_lists_every_check():
    page = (Path(__file__).parents[2] / "docs" / "estimating.md").read_text(encoding="utf-8")
    listed = re.findall(
        r"^\| ([a-z][a-z -]+) \|", page.partition("## The checks")[2].partition("\n## ")[0], re.M
    )
    assert listed == [check.name for check in CHECKS if check.name]
