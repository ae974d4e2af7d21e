"""Effects in later windows, per spike, and on other outcomes than the reward."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import snn_causal as sc
from snn_causal.estimators import Options, estimate_arrays
from snn_causal.estimators.outcomes import Outcomes
from snn_causal.trials.episodes import Episodes
from snn_causal.trials.table import arrays_of
from tests.simulation.networks import strong_pair

NUMBERS = ["effect", "se", "ci_low", "ci_high"]
# From an independent scalar simulator, ± 0.003: what 0 and 1 gain by a marginal spike of 0, and the ratio.
GAINS = {
    0.02: {0.02: (1, 0.510, 0.510), 0.04: (0.702, 0.485, 0.690), 0.1: (0.666, 0.443, 0.666)},
    0.004: {
        0.004: (1, 0.118, 0.118),
        0.008: (0.613, 0.528, 0.861),
        0.04: (0.441, 0.295, 0.667),
        0.1: (0.432, 0.284, 0.656),
    },
}


def echoing(windows=6000, replicates=1, seed=0):
    """A spike adds 1 to the reward and 0.5 to the next, and silences the next window 40% of the time."""
    random = np.random.default_rng(seed)
    drive = random.normal(0, 1, (replicates, windows))
    cancels = random.random(drive.shape) < 0.4
    for window in range(1, windows):
        drive[:, window] -= 10 * ((drive[:, window - 1] > 0) & cancels[:, window])
    spikes = 1.0 * (drive > 0)
    reward = spikes + 0.5 * np.pad(spikes, [(0, 0), (1, 0)])[:, :-1] + random.normal(0, 0.3, drive.shape)
    return sc.as_trials(
        drive=drive[..., None], reward=reward, threshold=0, spikes=spikes[..., None], window="10 ms"
    )


@pytest.fixture(scope="module")
def trials():
    return echoing(replicates=2)


@pytest.fixture(scope="module")
def many():
    """Twenty neurons under shared noise. Neuron 0's spike makes neuron 1 spike, and neuron 19 is silent."""
    random = np.random.default_rng(1)
    drive = random.normal(size=(4000, 20)) + random.normal(size=(4000, 1)) - 50.0 * (np.arange(20) == 19)
    spikes = 1 * (drive > 0.5)
    spikes[:, 1] += spikes[:, 0]
    return sc.as_trials(drive=drive, reward=drive[:, 2], threshold=0.5, spikes=spikes)


@pytest.mark.parametrize("window", GAINS)
def test_spikes_gained_match_the_reference_values(window):
    simulated = sc.simulate(strong_pair(window), 100, 12, seed=1)
    asked = {"horizon": list(GAINS[window]), "outcome": "spikes"}
    total, ratio = (sc.estimate(simulated, per_spike=each, **asked).sel(neuron=0) for each in (False, True))
    found = xr.concat([total[NUMBERS], ratio[NUMBERS].sel(target=[1])], "target")
    own, other, per_spike = np.transpose(list(GAINS[window].values()))
    error = found.effect - np.column_stack([own, other, 0 * own, per_spike])
    assert (abs(error) < 3.5 * np.hypot(found.se, 0.003)).all()
    assert total.se.max() < 0.04
    np.testing.assert_allclose(ratio.net_spikes, total.effect.sel(target=0))


@pytest.mark.slow
@pytest.mark.parametrize("adjust", [False, True])
def test_intervals_cover_at_horizons_and_per_spike(adjust):
    # Half of all windows would spike, so the net spikes go 1, -0.2, 0.04, ... from window to window.
    runs, spans = 150, np.array([1, 5, 25])
    net = np.cumsum((-0.2) ** np.arange(25))
    total = (net + 0.5 * np.append(0, net[:-1]))[spans - 1]
    table = echoing(5000, runs, seed=2)
    for per_spike, truth in ((False, total), (True, total / net[spans - 1])):
        found = sc.estimate(
            table, adjust=adjust, pool=False, horizon=0.01 * spans, per_spike=per_spike
        ).squeeze()
        given = found.problem == ""
        low, high = found.ci_low.T, found.ci_high.T
        covered = ((low <= truth) & (truth <= high) & given).sum("replicate")
        count = given.sum("replicate")
        assert (count[:2] > 0.95 * runs).all()
        assert (abs(covered - 0.95 * count) <= 1 + 3.3 * np.sqrt(0.95 * 0.05 * count)).all()


@pytest.mark.parametrize("options", [{"bandwidth": 0.5}, {"method": "observed"}])
def test_a_horizon_is_the_estimate_on_a_reward_summed_by_hand(trials, options):
    summed = trials.reward.rolling(window=3).sum().shift(window=-2)
    expected = sc.estimate(trials.assign(reward=summed), check=False, **options)
    found = sc.estimate(trials, horizon="30 ms", **options)
    xr.testing.assert_allclose(found.effect, expected.effect)
    assert found.n_missing == 2 * 2
    assert found.attrs["horizon"] == 0.03


def test_one_window_and_the_reward_by_value_are_the_usual_estimate(trials):
    usual = sc.estimate(trials, adjust=True)
    xr.testing.assert_equal(sc.estimate(trials, adjust=True, horizon=0.01, outcome=trials.reward.T), usual)


def test_overlapping_sums_get_the_errors_of_blocks():
    # With a drive that keeps its side for four windows, plain errors would be half the true ones.
    random = np.random.default_rng(3)
    drive = random.normal(size=(60, 1000, 1)).repeat(4, axis=1) + 0.01 * random.normal(size=(60, 4000, 1))
    table = sc.as_trials(drive=drive, reward=random.normal(size=(60, 4000)), threshold=0)
    for options in ({"bandwidth": 0.8, "check": False}, {"method": "observed"}):
        for cluster in (None, np.tile(np.arange(4000), (60, 1))):
            found = sc.estimate(table, horizon=20, pool=False, cluster=cluster, **options)
            assert found.effect.std() / found.se.mean() == pytest.approx(1, abs=3.3 / np.sqrt(2 * 60))


@given(st.data())
def test_sums_stop_at_the_ends_of_replicates_and_episodes(data):
    span, in_episodes = data.draw(st.integers(1, 8)), data.draw(st.booleans())
    cells = st.lists(st.sampled_from([0.0, 1.0, 2.0, 2.0, 5.0, np.nan]), min_size=24, max_size=24)
    values = np.array(data.draw(cells), np.float32)
    codes = np.array(data.draw(st.lists(st.integers(0, 1), min_size=24, max_size=24))) * in_episodes
    episodes = (
        Episodes(*(each.reshape(2, 12) for each in Episodes.of(codes.reshape(4, 6)))) if in_episodes else None
    )
    outcomes = Outcomes(values.reshape(2, 12, 1), np.array([span]), 6, episodes, np.ones((2, 12), bool))
    for row in range(24):
        stop = row + 1
        while stop < row + span and stop % 6 and codes[stop] == codes[row]:
            stop += 1
        expected = values[row:stop].sum() if in_episodes or stop == row + span else np.nan
        assert outcomes.usable.flat[row] == np.isfinite(expected)
        assert np.isnan(expected) or outcomes.sums.at(np.array([row]), span) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"bandwidth": 0.6}, {"bandwidth": 0.6, "per_spike": True}, {"method": "observed"}]
)
def test_each_of_many_targets_gets_what_it_gets_alone(many, options):
    together = sc.estimate(many, outcome="spikes", horizon=[1, 3], **options)
    assert together.effect.dims == ("horizon", "neuron", "target")
    assert together.n_below.dims == ("horizon", "neuron")
    for target in (1, 17):
        alone = sc.estimate(
            many, outcome=many.spikes.sel(neuron=target, drop=True), horizon=[1, 3], **options
        )
        others = {"neuron": [0, 5]}
        xr.testing.assert_allclose(
            together[NUMBERS].sel(others).sel(target=target, drop=True), alone[NUMBERS].sel(others)
        )


def test_unconnected_pairs_are_found_only_by_observed_dependence(many):
    def positives(method):
        found = sc.estimate(many, method, outcome="spikes").sel(neuron=slice(2, 18), target=slice(2, 18))
        return ((found.ci_low > 0) | (found.ci_high < 0)).values[~np.eye(17, dtype=bool)].mean()

    assert positives("discontinuity") == pytest.approx(0.05, abs=3 * np.sqrt(0.05 * 0.95 / (17 * 16)))
    assert positives("observed") == 1


def test_a_silent_target_withholds_only_its_cells(many):
    found = sc.estimate(many, outcome="spikes").sel(neuron=0)
    assert (
        found.problem.sel(target=19).item().startswith("rare outcome: it differs from its usual value in 0")
    )
    assert (found.problem.drop_sel(target=19) == "").all()
    assert found.effect.sel(target=0) == pytest.approx(1)
    assert abs(found.effect.sel(target=1) - 1) < 3.5 * found.se.sel(target=1)


def test_a_target_that_bends_is_followed_among_few_and_withheld_among_many(design):
    drive, _, random = design(40_000)
    table = sc.as_trials(drive=drive, reward=drive, threshold=0, spikes=drive > 0)
    outcomes = random.normal(size=(len(drive), 200))
    outcomes[:, 0] = np.tanh(drive / 0.1) + 0.1 * outcomes[:, 0]
    few = sc.estimate(table, outcome=outcomes[:, :3]).squeeze()
    assert few.ci_low[0] < 0 < few.ci_high[0]
    problems = sc.estimate(table, outcome=outcomes).problem.values[0]
    assert problems[0].startswith("sharp bend")
    assert set(problems[1:]) == {""}


def test_outcomes_are_matched_by_label_and_one_that_is_missing_costs_the_others_nothing(design):
    drive, reward, _ = design()
    table = sc.as_trials(drive=pd.Series(drive, np.arange(4000) + 7), reward=reward, threshold=0)
    columns = pd.DataFrame(
        {"twice": 2 * reward, "lost": np.where(drive > 1, reward, np.nan)}, np.arange(4000) + 7
    )
    found = sc.estimate(table, outcome=columns.sample(frac=1, random_state=0), bandwidth=0.5).squeeze()
    assert found.effect.sel(target="twice") == pytest.approx(
        2 * sc.estimate(table, bandwidth=0.5).effect.item()
    )
    assert found.problem.sel(target="lost").item().startswith("missing outcome")
    assert found.n_missing == 0


def test_a_missing_spike_count_is_not_taken_for_silence(many):
    spikes = many.spikes.where(many.window % 10 > 0)
    table = sc.as_trials(drive=many.drive, reward=many.reward, threshold=0.5, spikes=spikes)
    for options in ({"outcome": "spikes"}, {"per_spike": True}):
        assert (sc.estimate(table, horizon=2, **options).n_missing == 2 * 400).all()


def test_net_spikes_near_zero_and_a_horizon_as_long_as_the_run_get_reasons(trials):
    found = sc.estimate(trials, horizon=[0.01, 5], per_spike=True).squeeze()
    assert [reason.partition(":")[0] for reason in found.problem.values] == ["", "weak net spikes"]
    assert found.net_spikes.notnull().all()
    assert sc.estimate(trials.isel(replicate=0), horizon=30).problem.item().startswith("too few clusters")
    assert "too near its replicate's end" in sc.estimate(trials, horizon=61).problem.item()


def test_weak_net_spikes_do_not_pass_just_where_noise_inflates_them():
    random = np.random.default_rng(4)  # windows are independent, so the net spikes are 1 at every horizon
    drive, reward = random.normal(size=(2, 300, 1500))
    table = sc.as_trials(drive=drive[..., None], reward=reward, threshold=0, spikes=drive[..., None] > 0)
    found = sc.estimate(table, horizon=20, per_spike=True, pool=False, bandwidth=0.5).squeeze()
    strong = found.net_spikes > 4 * found.net_spikes_se
    given = found.problem == ""
    assert 0.05 < strong.mean() < 0.5
    assert found.net_spikes[given].mean() - 1 < 0.7 * (found.net_spikes[strong].mean() - 1)


def test_arrays_give_the_same_bits_for_a_run_alone_and_on_any_threads(trials):
    options = Options(horizon=["10 ms", 0.03], outcome="spikes", per_spike=True, adjust=True)
    assert options == Options(horizon=(0.01, 0.03), outcome="spikes", per_spike=True, adjust=True)
    found = estimate_arrays(arrays_of(trials), options, group=1, window=0.01, threads=3)
    for name, values in sc.estimate(trials.isel(replicate=1), **vars(options), threads=1).items():
        np.testing.assert_array_equal(found[name][:, 1], values)


def test_a_matrix_takes_memory_in_proportion_to_its_numbers(tmp_path):
    drive = np.random.default_rng(0).normal(size=(600, 400)) - np.linspace(0, 4, 400)
    table = sc.as_trials(drive=drive, reward=drive[:, 0], threshold=0, spikes=drive > 0)
    sc.estimate(table.isel(neuron=slice(20)), outcome="spikes")
    tracemalloc.start()
    found = sc.estimate(table, outcome="spikes", threads=1)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 0.2 < (found.problem != "").mean() < 0.9
    assert kept < 8 * found.effect.nbytes
    found.isel(neuron=[0]).to_netcdf(tmp_path / "matrix.nc", engine="h5netcdf")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": "15 ms"}, "whole windows of 0.01 s"),
        ({"horizon": []}, "give one time, or a list"),
        ({"horizon": "2 mV"}, "give a time"),
        ({"outcome": "spike"}, "did you mean 'spikes'"),
        ({"outcome": np.zeros(5)}, "outcome has shape"),
        ({"outcome": np.full((2, 6000), np.inf)}, "is infinite"),
        ({"per_spike": 1}, "True or False"),
        ({"by_time": True}, "no episodes"),
    ],
)
def test_bad_settings(trials, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sc.estimate(trials, **options)
