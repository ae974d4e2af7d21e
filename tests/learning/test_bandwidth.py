"""The automatic bandwidth, on made-up windows in which a spike's effect is known to be 1."""

import json

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import snn_causal as sc
from snn_causal.learning.rules import Discontinuity, Observed
from snn_causal.learning.window import Window

RUNS, WINDOWS, SPREAD = 400, 3000, 0.4


def final_beta(rule, margin, advantage):
    """Each run's β after windows over (run, window), which one neuron sees as one batch."""
    rule.prepare(None, [], False)
    rule.state = rule.start(len(margin), 1)
    spiked = (margin > 0).astype(float)[..., None]
    window = Window(0, margin[..., None], spiked, spiked, spiked, advantage[..., None])
    return rule.credit(window).ravel()


def windows(confounder, runs=RUNS, spread=SPREAD):
    """Normal margins, and an advantage of 1 for a spike, plus noise and a function of the margin."""
    random = np.random.default_rng(0)
    margin, noise = random.normal(size=(2, runs, WINDOWS))
    margin *= spread
    return margin, (margin > 0) + 0.5 * noise + confounder(margin)


def standard_error(beta):
    return beta.std() / np.sqrt(len(beta))


@pytest.mark.slow
def test_without_confounding_it_is_nearly_as_steady_as_the_observed_dependence():
    seen = windows(np.zeros_like)
    automatic, observed, fixed = (
        final_beta(r, *seen) for r in (Discontinuity(), Observed(), Discontinuity(0.3))
    )
    assert abs(automatic.mean() - 1) < 4 * standard_error(automatic)
    assert automatic.std() < 1.25 * observed.std()
    assert np.log(fixed.std() / automatic.std()) > 4 / np.sqrt(RUNS)  # four standard errors


@pytest.mark.parametrize("sides", [(1, 1), (0, 2), (2, 0)])
def test_it_removes_confounding_on_either_side(sides):
    seen = windows(lambda margin: 2 * margin * np.where(margin > 0, *sides))
    automatic, observed = (final_beta(rule, *seen) for rule in (Discontinuity(), Observed()))
    bias = 4 * SPREAD * np.sqrt(2 / np.pi)  # from the mean of a half-normal
    assert abs(observed.mean() - 1 - bias) < 4 * standard_error(observed)
    assert abs(automatic.mean() - 1) < 4 * standard_error(automatic)


def test_it_removes_confounding_whose_sign_keeps_turning():
    """No gap between the fits lasts here, so only the silent windows tell."""
    sign = np.where(np.arange(WINDOWS)[::-1] // 100 % 2, -1, 1)
    seen = windows(lambda margin: 2 * margin * sign)
    automatic, observed = (final_beta(rule, *seen) for rule in (Discontinuity(), Observed()))
    assert abs(automatic.mean() - 1) < 0.1 * (observed.mean() - 1)


def bias_left(bias, spread=SPREAD):
    """The fraction of a slight bias that stays in β, and its standard error. Silent windows show none."""
    slope = bias / (spread * np.sqrt(2 / np.pi))
    seen = windows(lambda margin: slope * margin.clip(0), 5 * RUNS, spread)
    beta = final_beta(Discontinuity(), *seen)
    return (beta.mean() - 1) / bias, standard_error(beta) / abs(bias)


def test_slight_bias_counts_more_where_it_drives_the_weights_than_where_it_slows_them():
    (driving, driving_error), (slowing, slowing_error) = bias_left(0.15), bias_left(-0.15)
    assert slowing - driving > 4 * np.hypot(driving_error, slowing_error)


def test_a_neuron_that_is_seldom_near_its_threshold_needs_no_evidence_to_narrow():
    left, error = bias_left(-0.15, spread=1.2)
    assert abs(left) < 4 * error < 0.75


def test_it_narrows_further_where_the_confounding_is_sharp():
    seen = windows(lambda margin: 3 * np.tanh(margin / 0.1))
    automatic, fixed = (final_beta(rule, *seen) for rule in (Discontinuity(), Discontinuity(0.3)))
    assert abs(automatic.mean() - 1) < 0.5 * (fixed.mean() - 1)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(-60, 60), st.sampled_from([-1, 1]), st.floats(-3, 3))
def test_the_choice_does_not_depend_on_the_rewards_scale_or_sign(power, sign, shift):
    margin, advantage = windows(np.sin, runs=2)
    factor = sign * 2.0**power
    usual, scaled = (final_beta(Discontinuity(), margin + shift, advantage * by) for by in (1, factor))
    assert np.isfinite(usual).all()
    np.testing.assert_array_equal(scaled, usual * factor)


def test_a_reward_that_never_varies_earns_no_credit():
    margin, _ = windows(np.zeros_like, runs=2)
    assert not final_beta(Discontinuity(), margin, np.zeros_like(margin)).any()


def test_auto_is_the_default():
    default, named = (
        sc.learn(sc.presets.banana(), duration=5, **given) for given in ({}, {"bandwidth": "auto"})
    )
    xr.testing.assert_identical(default, named)
    assert json.loads(default.options)["bandwidth"] is None


def test_the_per_trial_form_keeps_its_bandwidth_and_says_so():
    default, fixed = (
        sc.learn(sc.presets.banana(), duration=5, per_trial=True, bandwidth=given) for given in (None, 0.3)
    )
    xr.testing.assert_identical(default, fixed)


@pytest.mark.parametrize("bandwidth", ["automatic", "ab", 0, (0.1, 0.2, 0.3)])
def test_a_bad_bandwidth_is_told_of_auto(bandwidth):
    with pytest.raises(ValueError, match=r"bandwidth is .* or 'auto'"):
        Discontinuity(bandwidth)
