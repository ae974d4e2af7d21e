"""The fits against rdrobust, least squares and closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdrobust import rdrobust
from scipy import stats

import snn_causal as sc
from snn_causal.estimators.inference import student_95


@pytest.mark.parametrize("kind", ["sharp", "fuzzy", "covariates", "fuzzy with covariates"])
@pytest.mark.parametrize(
    ("order", "kernel", "bandwidth"),
    [(0, "uniform", 0.3), (1, "triangular", 0.6), (1, "uniform", (0.4, 0.9)), (2, "epanechnikov", 1.0)],
)
def test_a_fixed_bandwidth_matches_rdrobust(design, kind, order, kernel, bandwidth):
    drive, reward, random = design(2000)
    covariates = random.normal(size=(2000, 3)) + 0.5 * drive[:, None] if "covariates" in kind else None
    spikes = (random.random(2000) < np.where(drive > 0, 0.85, 0.1)) * 1.0 if "fuzzy" in kind else None
    if spikes is not None:
        reward = reward + 2 * (spikes - (drive > 0))
    if covariates is not None:
        reward = reward + covariates @ [1.0, -0.5, 0.0]
    trials = sc.as_trials(drive=drive + 1, reward=reward, threshold=1, spikes=spikes, covariates=covariates)
    found = sc.estimate(
        trials, order=order, kernel=kernel, bandwidth=bandwidth, adjust=covariates is not None
    )
    widths = list(np.broadcast_to(bandwidth, 2))
    wanted = rdrobust(
        reward, drive, fuzzy=spikes, covs=covariates, p=order, kernel=kernel, h=widths, vce="hc1"
    )
    assert found.effect.item() == pytest.approx(wanted.coef.iloc[0, 0], abs=1e-8)
    assert found.se.item() == pytest.approx(wanted.se.iloc[0, 0], abs=1e-6)
    assert [found.ci_low.item(), found.ci_high.item()] == pytest.approx(list(wanted.ci.iloc[2]), abs=1e-6)
    assert [found.n_below.item(), found.n_above.item()] == list(wanted.N_h)


def test_the_automatic_bandwidth_nears_the_optimal_one():
    # With curvatures of -1 and 1, unit noise and density 1/2, h^5 = 4.8 * 4 / (4 * 0.2^2 * n).
    random, windows = np.random.default_rng(1), 400_000
    drive = random.uniform(-1, 1, (4, windows, 1))
    reward = np.sign(drive[..., 0]) * (drive[..., 0] ** 2 + 1) * 4 + random.normal(size=(4, windows))
    found = sc.estimate(sc.as_trials(drive=drive, reward=reward, threshold=0), pool=False)
    optimal = (4.8 * 4 / (4 * (4 * 0.2) ** 2 * windows)) ** 0.2
    assert float(found.bandwidth_above.median()) == pytest.approx(optimal, rel=0.2)


@pytest.mark.parametrize("order", [0, 1, 2])
def test_an_unlimited_side_is_ordinary_least_squares(design, order):
    drive, reward, _ = design()
    trials = sc.as_trials(drive=drive, reward=reward, threshold=0)
    found = sc.estimate(trials, order=order, kernel="uniform", bandwidth=(0.2, np.inf), check=False)
    below, above = (drive > -0.2) & (drive <= 0), drive > 0
    ends = [np.polyfit(drive[side], reward[side], order)[-1] for side in (below, above)]
    assert found.effect.item() == pytest.approx(ends[1] - ends[0], abs=1e-9)
    assert found.n_above.item() == above.sum()


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 99), st.integers(-12, 6), st.integers(-9, 9), st.integers(0, 2))
def test_units_offsets_and_row_order_change_nothing(seed, drive_power, reward_power, order):
    random = np.random.default_rng(seed)
    drive = random.normal(size=1500)
    reward = (drive > 0) + np.sin(2 * drive) + random.normal(size=1500)
    zoom, gain, rows = 10.0**drive_power, -(10.0**reward_power), random.permutation(1500)
    plain = sc.as_trials(drive=drive, reward=reward, threshold=0)
    moved = sc.as_trials(
        drive=(drive[rows] - 50) * zoom, reward=(reward[rows] + 1e4) * gain, threshold=-50 * zoom
    )
    first, second = (sc.estimate(each, order=order, check=False) for each in (plain, moved))
    assert second.effect.item() / gain == pytest.approx(first.effect.item(), abs=1e-5)
    assert second.ci_low.item() / gain == pytest.approx(first.ci_high.item(), abs=1e-5)
    assert second.bandwidth_above.item() / zoom == pytest.approx(first.bandwidth_above.item(), rel=1e-5)


@pytest.mark.parametrize("order", [0, 1, 2])
@pytest.mark.parametrize("fuzzy", [False, True])
def test_intervals_cover_and_sound_designs_pass(order, fuzzy):
    random, runs = np.random.default_rng(2), 400
    drive = random.normal(-0.3, 1, (runs, 3000, 1))
    spikes = random.random(drive.shape) < np.where(drive > 0, 0.9, 0.05) if fuzzy else drive > 0
    reward = (2 * spikes + np.tanh(drive) + random.normal(size=drive.shape))[..., 0]
    found = sc.estimate(
        sc.as_trials(drive=drive, reward=reward, threshold=0, spikes=spikes), order=order, pool=False
    )
    covered = ((found.ci_low < 2) & (found.ci_high > 2)).mean()
    assert covered == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / runs))
    assert (found.problem != "").mean() <= 0.02


def test_students_quantile():
    freedom = np.array([2.0, 5, 30, 1000])
    assert student_95(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.01)
