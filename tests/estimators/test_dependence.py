"""Errors where windows are not independent."""

import numpy as np
import pytest
import xarray as xr
from scipy.signal import lfilter

import snn_causal as sc

RUNS = 150
TOLERANCE = 3 * np.sqrt(0.05 * 0.95 / RUNS)


def covered(found, truth):
    assert (found.problem != "").mean() <= 0.1
    return float(((found.ci_low <= truth) & (truth <= found.ci_high)).where(found.problem == "").mean())


def each_run(drive, reward, **options):
    trials = sc.as_trials(drive=drive[..., None], reward=reward, threshold=0)
    return sc.estimate(trials, pool=False, **options)


@pytest.mark.parametrize("copies", [2, 9])
@pytest.mark.parametrize("options", [{}, {"bandwidth": 0.8}])
def test_repeated_rows_count_once(copies, options):
    random = np.random.default_rng(0)
    drive, noise = random.normal(size=(2, RUNS, 800))
    reward = 2 * (drive > 0) + drive + noise
    repeated = each_run(*(np.repeat(each, copies, axis=1) for each in (drive, reward)), **options)
    assert covered(repeated, 2) > 0.95 - TOLERANCE
    assert repeated.design_effect.median() == pytest.approx(copies, rel=0.2)


def test_slow_drift_of_drive_and_reward():
    random = np.random.default_rng(1)
    drive, drift = lfilter([0.14], [1, -0.99], random.normal(size=(2, RUNS, 4500)))[..., 500:]
    assert covered(each_run(drive, 0.5 * (drive > 0) + drift), 0.5) > 0.95 - TOLERANCE


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sessions", "method"), [(6, "discontinuity"), (20, "discontinuity"), (6, "observed")]
)
def test_sessions_whose_effects_differ(sessions, method):
    random, found = np.random.default_rng(2), []
    for _ in range(RUNS):
        drive, effect = random.normal(size=(sessions, 800)), 2 + 0.5 * random.normal(size=(sessions, 1))
        reward = effect * (drive > 0) + 0.4 * random.normal(size=drive.shape)
        found.append(sc.estimate(sc.as_trials(drive=drive[..., None], reward=reward, threshold=0), method))
    assert covered(xr.concat(found, "run"), 2) > 0.95 - TOLERANCE


def test_independent_windows_keep_their_plain_errors():
    random = np.random.default_rng(3)
    drive = random.normal(size=(400, 2000))
    found = each_run(drive, drive + random.standard_t(3, drive.shape), bandwidth=0.7)
    assert (found.design_effect != 1).mean() <= 0.02


@pytest.fixture
def clustered():
    """Twelve animals of equal size, whose windows are shuffled together."""
    random = np.random.default_rng(4)
    drive, animal = random.uniform(-1, 1, 2400), random.permutation(np.arange(2400) % 12)
    reward = (1 + random.normal(size=12))[animal] * (drive > 0) + random.normal(size=2400)
    return drive, reward, animal


def test_named_clusters_give_the_cluster_robust_error_of_least_squares(clustered):
    drive, reward, animal = clustered
    above = drive > 0
    table = np.c_[above, np.ones(2400), drive * above, drive * ~above]
    inverse = np.linalg.inv(table.T @ table)
    residuals = reward - table @ inverse @ table.T @ reward
    sums = np.bincount(animal, (table @ inverse)[:, 0] * residuals)
    trials = sc.as_trials(drive=drive, reward=reward, threshold=0)
    found = sc.estimate(trials, kernel="uniform", bandwidth=1, cluster=animal)
    assert found.se.item() == pytest.approx(np.sqrt(12 / 11 * sums @ sums), rel=2e-3)
    assert found.se > 2 * sc.estimate(trials, kernel="uniform", bandwidth=1).se


@pytest.mark.parametrize("method", ["discontinuity", "observed"])
def test_clusters_may_be_labels_a_name_or_part_of_the_trials(clustered, method):
    drive, reward, animal = clustered
    names = np.char.add("mouse ", animal.astype(str))
    plain = sc.as_trials(drive=drive, reward=reward, threshold=0)
    errors = [
        sc.estimate(plain, method, cluster=names).se.item(),
        sc.estimate(plain.assign_coords(mouse=("window", animal)), method, cluster="mouse").se.item(),
        sc.estimate(sc.as_trials(drive=drive, reward=reward, threshold=0, cluster=names), method).se.item(),
    ]
    assert errors == pytest.approx([errors[0]] * 3)
    assert errors[0] > 1.5 * sc.estimate(plain, method).se
    assert sc.estimate(plain, method, cluster=0 * animal).problem.item().startswith("too few clusters")
