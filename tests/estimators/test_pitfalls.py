"""What goes wrong in real data gives the right number or a reason."""

import numpy as np
import pytest

import snn_causal as sc


def estimated(drive, reward, threshold=0, spikes=None, **options):
    trials = sc.as_trials(drive=drive, reward=reward, threshold=threshold, spikes=spikes)
    return sc.estimate(trials, **options).squeeze()


def right(found, effect=2.0):
    return bool((found.problem == "") & (abs(found.effect - effect) < 3.5 * found.se))


def withheld(found, reason):
    return (
        reason in found.problem.item()
        and found[["effect", "se", "ci_low", "ci_high"]].to_dataarray().isnull().all()
    )


@pytest.mark.parametrize("options", [{}, {"adjust": True}, {"bandwidth": 0.5}, {"order": 2}])
def test_one_bad_neuron_never_stops_the_rest(design, options):
    drive, reward, random = design()
    rare = np.where(np.arange(4000) < 5, 0.1, -abs(random.normal(size=4000)))
    others = [-abs(drive) - 1, abs(drive) + 1, rare, np.full(4000, np.nan), np.full(4000, -1.0), drive]
    trials = sc.as_trials(drive=np.stack([drive, *others], axis=1), reward=reward, threshold=0)
    trials.drive[0, 7, 6] = np.inf
    trials.drive[0, 8:, 6] = random.normal(size=3992)
    found = sc.estimate(trials, **options)
    assert right(found.isel(neuron=0))
    for neuron, reason in enumerate(
        ["silent", "always fires", "5 above", "missing", "silent", "infinite"], 1
    ):
        assert withheld(found.isel(neuron=neuron), reason)


@pytest.mark.parametrize("windows", [1, 2, 3, 7, 30])
@pytest.mark.parametrize("options", [{}, {"adjust": True}, {"method": "observed"}])
def test_too_few_windows(design, windows, options):
    drive, reward, _ = design(windows)
    assert withheld(estimated(np.c_[drive, drive], reward, **options).isel(neuron=0), "too few")


def test_unchecked_fits_need_only_be_determined():
    drive, reward = [-0.2, -0.1, 0.1, 0.2], [0, 1, 5, 5]
    assert estimated(drive, reward, bandwidth=1, check=False).effect == pytest.approx(3)
    assert withheld(estimated(drive, reward, bandwidth=1, order=2, check=False), "too few distinct")


@pytest.mark.parametrize("grid", [0.01, 0.05, 0.2])
def test_a_rounded_drive_is_reported_and_still_right(design, grid):
    drive, reward, _ = design(20_000)
    found = estimated(np.round(drive / grid) * grid, reward, spikes=drive > 0)
    assert right(found)
    assert found.mass_points > 0.9
    assert estimated(drive, reward).mass_points == 0


def test_a_drive_with_few_values_is_withheld(design):
    drive, reward, _ = design()
    assert withheld(estimated(np.clip(np.ceil(drive), -1, 2), reward), "mass points")


def test_a_clipped_voltage_is_withheld(design):
    drive, reward, random = design()
    assert withheld(estimated(np.minimum(drive, 0), reward, spikes=drive > 0), "clipped")
    assert withheld(estimated(np.minimum(drive, 1e-3), reward), "density jump")
    assert withheld(
        estimated(np.where(drive > 0, random.normal(8, 0.5, 4000), drive), reward), "density jump"
    )


def test_a_pile_up_is_withheld_unless_unchecked(design):
    drive, reward, _ = design()
    piled = np.where(drive > 0, drive / 3, drive)
    found = estimated(piled, reward)
    assert withheld(found, "density jump")
    assert found.density_ratio == pytest.approx(3, rel=0.3)
    assert np.isfinite(estimated(piled, reward, check=False).effect)


@pytest.mark.parametrize("spread", [0.05, 0.3])
def test_the_flank_of_a_narrow_mode_is_no_density_jump(spread):
    random = np.random.default_rng(1)
    drive = random.choice([-1, 0], (100, 5000, 1)) + spread * random.normal(-0.5, 1, (100, 5000, 1))
    found = estimated(drive, (drive[..., 0] > 0) + random.normal(size=(100, 5000)), pool=False)
    assert (found.problem != "").mean() <= 0.04


def test_missing_and_masked_rows_are_left_out_and_counted(design):
    drive, reward, _ = design()
    spikes = np.where(np.arange(4000) // 10 == 2, np.nan, drive > 0)
    masked = np.ma.masked_array(np.where(np.arange(4000) < 10, np.inf, drive), np.arange(4000) < 10)
    found = estimated(masked, np.where(np.arange(4000) // 10 == 1, np.nan, reward), spikes=spikes)
    assert found.n_missing == 30
    assert found.effect.item() == pytest.approx(estimated(drive[30:], reward[30:]).effect.item(), abs=1e-12)


def test_an_infinite_reward_is_refused(design):
    trials = sc.as_trials(drive=design()[0], reward=design()[1], threshold=0)
    trials.reward[0, 3] = np.inf
    with pytest.raises(ValueError, match="reward holds an infinite"):
        sc.estimate(trials)


@pytest.mark.parametrize("coding", [bool, int, float, "counts"])
def test_any_coding_of_spikes_is_sharp(design, coding):
    drive, reward, _ = design()
    spikes = np.ceil(np.maximum(drive, 0) * 3) if coding == "counts" else (drive > 0).astype(coding)
    assert estimated(drive, reward, spikes=spikes).identical(estimated(drive, reward))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_tie_is_untreated(dtype):
    drive = np.array([0.2, 0.3, 0.3, 0.4, 0.5], dtype)
    found = estimated(drive, [1, 1, 1, 4, 4], 0.3, order=0, kernel="uniform", bandwidth=1, check=False)
    assert (found.n_below, found.n_above, found.effect) == (3, 2, 3)


def test_disagreeing_spikes_make_the_design_fuzzy(design):
    drive, reward, random = design(20_000)
    spikes = (drive > 0) & (random.random(20_000) < 0.6)
    reward = reward + 2.0 * spikes - 2.0 * (drive > 0)
    found = estimated(drive, reward, spikes=spikes)
    assert right(found)
    assert found.first_stage == pytest.approx(0.6, abs=0.07)
    assert not right(estimated(drive, reward))


@pytest.mark.parametrize("chance", [0.0, 0.3, 1.0])
def test_a_weak_first_stage_is_withheld(design, chance):
    drive, reward, random = design()
    assert withheld(estimated(drive, reward, spikes=random.random(4000) < chance), "weak first stage")


@pytest.mark.parametrize("neurons", [2, 40])
def test_a_co_crossing_neighbour_is_named(design, neurons):
    drive, reward, random = design()
    drives = random.normal(size=(4000, neurons))
    drives[:, 0], drives[:, -1] = drive, 30 * (drive + random.normal(0, 0.02, 4000))
    found = estimated(drives, reward + 5 * (drives[:, -1] > 0))
    assert withheld(found.isel(neuron=0), f"neuron {neurons - 1} crosses")
    assert withheld(found.isel(neuron=-1), "neuron 0 crosses")
    assert (found.problem[1:-1] == "").all()


def test_a_neuron_that_it_drives_is_not_co_crossing(design):
    drive, reward, random = design()
    target = random.normal(-1, 0.5, 4000) + 2 * (drive > 0)
    assert right(estimated(np.c_[drive, target], reward).isel(neuron=0))


def test_a_placebo_that_fails_badly_withholds(design):
    drive, reward, _ = design()
    assert abs(estimated(drive, reward).placebo_z) < 3
    found = estimated(drive, reward + 3 * np.roll(drive > 0, -1))
    assert found.placebo_z > 5
    assert withheld(found, "failed placebo")


def test_the_sources_doubt_withholds_only_the_checked_discontinuity(design):
    drive, reward, _ = design()
    trials = sc.as_trials(drive=drive, reward=reward, threshold=0).assign(
        drive_problem=("neuron", ["feedback"])
    )
    assert withheld(sc.estimate(trials), "feedback")
    assert right(sc.estimate(trials, check=False))
    assert sc.estimate(trials, method="observed").problem == ""


def test_a_reward_that_never_varies_may_only_be_rare(design):
    assert withheld(estimated(design()[0], np.full(4000, 0.1)), "rare reward")
    assert estimated(design()[0], np.full(4000, 0.1), check=False).effect == 0


def test_a_runaway_drive_far_above_threshold_does_no_harm(design):
    drive, reward, _ = design()
    assert right(estimated(np.where(drive > 2, 1e200, drive), reward))
