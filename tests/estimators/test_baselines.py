import numpy as np
import pytest

import snn_causal as sc


def confounded_pair(correlation, windows=200_000):
    random = np.random.default_rng(0)
    drive = np.sqrt(correlation) * random.normal(size=(windows, 1))
    drive = drive + np.sqrt(1 - correlation) * random.normal(size=(windows, 2))
    return sc.as_trials(drive=drive, reward=(drive > 0) @ [1.0, -2.0], threshold=0, spikes=drive > 0)


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_the_closed_form_of_two_gaussian_neurons(correlation):
    trials, overlap = confounded_pair(correlation), 2 / np.pi * np.arcsin(correlation)
    observed, local = sc.estimate(trials, "observed"), sc.estimate(trials)
    assert (abs(observed.effect - [1 - 2 * overlap, -2 + overlap]) < 3.5 * observed.se).all()
    assert (abs(local.effect - [1, -2]) < 3.5 * local.se).all()
    assert list(observed) == list(local)


def test_rstdp_with_eligibility_in_step_with_spiking_is_the_observed_dependence():
    trials = confounded_pair(0.5, 5000)
    trials["eligibility"] = -3.0 * trials.spikes
    found, observed = sc.estimate(trials, "rstdp"), sc.estimate(trials, "observed")
    assert found.effect.values == pytest.approx(observed.effect.values)
    assert found.denominator.values == pytest.approx(-3 * trials.spikes.var(("replicate", "window")).values)


def test_rstdp_subtracts_each_stimulus_own_baseline():
    random = np.random.default_rng(1)
    stimulus = random.choice([-4, 9], 20_000)
    drive = random.normal(size=20_000) + (stimulus > 0)
    reward = 2 * (drive > 0) + 10.0 * stimulus + random.normal(size=20_000)
    trials = sc.as_trials(drive=drive, reward=reward, threshold=0, stimulus=stimulus)
    trials["eligibility"] = (trials.drive > 0) + random.normal(size=trials.drive.shape)
    found = sc.estimate(trials, "rstdp")
    assert abs(found.effect - 2) < 3.5 * found.se < 0.3
    assert sc.estimate(trials.drop_vars("stimulus"), "rstdp").effect > 20
    trials["eligibility"] = trials.drive.copy(data=random.normal(size=trials.drive.shape))
    assert "weak denominator" in sc.estimate(trials, "rstdp").problem.item()


def test_the_observed_interval_allows_for_slow_rewards():
    random, runs = np.random.default_rng(2), 400
    drive = np.repeat(random.normal(size=(runs, 500, 1)), 8, axis=1)
    reward = (drive[..., 0] > 0) + np.repeat(random.normal(size=(runs, 500)), 8, axis=1)
    found = sc.estimate(sc.as_trials(drive=drive, reward=reward, threshold=0), "observed", pool=False)
    covered = ((found.ci_low < 1) & (found.ci_high > 1)).mean()
    assert covered == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / runs))


def test_the_observed_dependence_needs_no_drive():
    trials = confounded_pair(0.5, 2000)
    blind = sc.estimate(trials.assign(drive=trials.drive * np.nan), "observed")
    assert blind.equals(sc.estimate(trials, "observed"))
