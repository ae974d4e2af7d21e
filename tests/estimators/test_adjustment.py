import numpy as np
import pytest
from scipy.signal import lfilter

import snn_causal as sc
from snn_causal.support.graph import downstream
from snn_causal.trials.table import assemble


def chain(connections, neurons=(0, 1, 2), windows=6000):
    """The first neuron moves the reward by 3, wholly through the second. The third is a bystander."""
    random = np.random.default_rng(0)
    drive = random.normal(size=(1, windows, 3))
    trace = (drive > 0) + random.normal(0, 0.1, drive.shape)
    trace[..., 1] += 1.5 * (drive[..., 0] > 0)
    arrays = {"drive": drive, "trace": trace, "threshold": np.zeros(3), "reward": trace @ [0, 2, 10]}
    graph = {} if connections is None else {"connections": np.array(connections, int).reshape(-1, 2)}
    return assemble(arrays | graph, {"neuron": list(neurons)}, {})


@pytest.mark.parametrize(
    ("connections", "neurons"),
    [([[0, 1]], (0, 1, 2)), ([[7, 99], [99, 3]], (7, 3, 5)), ([[0, 1], [1, 0], [2, 0]], (0, 1, 2))],
)
def test_a_downstream_neuron_is_never_a_covariate(connections, neurons):
    trials = chain(connections, neurons)
    plain, adjusted = (sc.estimate(trials, adjust=adjust).isel(neuron=0) for adjust in (False, True))
    assert abs(adjusted.effect - 3) < 3.5 * adjusted.se
    assert adjusted.se < plain.se / 3


def test_with_no_graph_all_are_downstream():
    found = sc.estimate(chain(None), adjust=True).isel(neuron=0)
    assert abs(found.effect - 3) < 3.5 * found.se
    plain = sc.estimate(chain(None)).isel(neuron=0)
    assert found.se / found.design_effect**0.5 > 0.8 * plain.se / plain.design_effect**0.5


def test_a_false_graph_would_hide_the_effect():
    assert abs(sc.estimate(chain([]), adjust=True).effect[0]) < 0.1


@pytest.mark.parametrize("seed", range(5))
def test_reach_is_the_transitive_closure(seed):
    random = np.random.default_rng(seed)
    linked, recorded = random.random((30, 30)) < 0.05, random.permutation(30)[:12]
    closure = np.linalg.matrix_power(linked + np.eye(30), 30) > 0
    which, reached = downstream(np.argwhere(linked), recorded)
    for at, neuron in enumerate(recorded):
        assert {at, *reached[which[at]]} == set(np.flatnonzero(closure[neuron, recorded]))


def test_covariates_that_are_collinear_only_inside_the_bandwidth(design):
    drive, reward, random = design()
    useful, outside = random.normal(size=4000), (abs(drive) > 0.5) * random.normal(size=4000)
    columns = np.c_[useful, 2 * useful + outside, outside, drive, np.ones(4000)]
    found = [
        sc.estimate(
            sc.as_trials(drive=drive, reward=reward + useful, threshold=0, covariates=each),
            bandwidth=0.5,
            adjust=True,
        )
        for each in (columns, useful)
    ]
    assert found[0].effect.item() == pytest.approx(found[1].effect.item(), abs=1e-9)
    assert found[0].se.item() == pytest.approx(found[1].se.item(), abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(("count", "windows", "runs"), [(20, 2000, 150), (200, 1500, 100), (900, 600, 30)])
def test_many_covariates_keep_the_errors_honest(count, windows, runs):
    random = np.random.default_rng(1)
    drive = random.normal(size=(runs, windows, 1))
    covariates = random.standard_normal((runs, windows, count), np.float32)
    reward = (
        2.0 * (drive[..., 0] > 0)
        + 3 * covariates.mean(axis=2) * count**0.5
        + random.normal(size=(runs, windows))
    )
    trials = sc.as_trials(drive=drive, reward=reward, threshold=0, covariates=covariates)
    plain, adjusted = (sc.estimate(trials, adjust=adjust, pool=False) for adjust in (False, True))
    misses = (adjusted.effect - 2) / adjusted.se
    assert abs(misses.mean()) < 3.5 / np.sqrt(runs)
    assert misses.std() == pytest.approx(1, abs=3.5 / np.sqrt(2 * runs))
    assert adjusted.se.mean() < (0.6 if count < windows else 0.95) * plain.se.mean()


def test_a_missing_covariate_costs_its_row_only_when_adjusting(design):
    drive, reward, random = design()
    covariate = np.where(np.arange(4000) < 25, np.nan, random.normal(size=4000))
    trials = sc.as_trials(drive=drive, reward=reward, threshold=0, covariates=covariate)
    assert [sc.estimate(trials, adjust=adjust).n_missing.item() for adjust in (False, True)] == [0, 25]


def test_a_late_reward_that_the_spike_can_touch_is_no_covariate(design):
    drive, reward, _ = design(20_000)
    recorded = reward + np.roll(reward, 1)  # a spike acts on this row's reward and the next
    found = sc.estimate(sc.as_trials(drive=drive, reward=recorded, threshold=0, lag=1), adjust=True)
    assert abs(found.effect - 2) < 3.5 * found.se


def test_intervals_allow_for_an_effect_that_drifts():
    random, runs = np.random.default_rng(3), 200
    drive = random.normal(size=(runs, 3000, 1))
    state = np.repeat(random.normal(size=(runs, 100)), 30, axis=1)
    reward = (2 + state) * (drive[..., 0] > 0) + 5 * state + random.normal(0, 0.05, state.shape)
    found = sc.estimate(
        sc.as_trials(drive=drive, reward=reward, threshold=0, covariates=state), adjust=True, pool=False
    )
    assert ((found.ci_low < 2) & (found.ci_high > 2)).mean() > 0.95 - 3 * np.sqrt(0.95 * 0.05 / runs)


def test_the_simulated_pair_meets_its_reference_values():
    trials = sc.simulate(sc.presets.two_neuron(correlation=0.99), duration=100, replicates=60, seed=5)
    for adjust, most in ((False, [0.2, 0.36]), (True, [0.085, 0.07])):
        errors = sc.estimate(trials, adjust=adjust, pool=False).effect - np.array([5.56, -3.77])
        assert (np.sqrt((errors**2).mean("replicate")) < most).all()
    twins = sc.simulate(sc.presets.two_neuron((10, 10), 0.999), duration=100, replicates=20, seed=5)
    assert sc.estimate(twins, pool=False).problem.str.contains("co-crossing").mean() >= 0.9


@pytest.mark.parametrize("with_trace", [True, False])
def test_the_peaks_time_lowers_the_error_and_leaves_the_mean_effect(with_trace):
    # Peaks are even over 50 steps at the threshold, and earlier above it. Spikes there come earlier still.
    random, shape = np.random.default_rng(0), (200, 1500)
    drive = random.normal(size=shape)
    peak = np.ceil(50 * random.random(shape) ** np.exp(0.3 * drive))
    step = np.maximum(peak - random.poisson(4 * drive.clip(0) ** 2), 1)
    trace = lfilter([1], [1, -np.exp(-2)], (drive > 0) * np.exp((step - 50) / 25), axis=1)
    table = sc.as_trials(drive=drive[..., None], reward=3 * trace + random.normal(0, 0.1, shape), threshold=0)
    table = table.assign(spikes=1 * (table.drive > 0))
    if with_trace:
        table["trace"] = table.drive.copy(data=trace[..., None])
    without = sc.estimate(table, adjust=True, pool=False)
    found = sc.estimate(
        table.assign(peak_step=table.drive.copy(data=peak[..., None])), adjust=True, pool=False
    )
    truth, spread = 3 * np.exp((np.arange(1, 51) - 50) / 25).mean(), found.effect.std()
    covered = (found.ci_low <= truth) & (truth <= found.ci_high)
    assert covered.mean() == pytest.approx(0.95, abs=3.3 * np.sqrt(0.95 * 0.05 / 200))
    assert spread / found.se.mean() == pytest.approx(1, abs=3.3 / np.sqrt(2 * 200))
    assert spread < 0.6 * without.effect.std()
