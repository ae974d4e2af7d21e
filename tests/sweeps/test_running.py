"""A point of a sweep is the same as that point run alone."""

import json
from itertools import product

import numpy as np
import pytest
import xarray as xr

import snn_causal as sc

ESTIMATES = ["effect", "se", "ci_low", "ci_high", "bandwidth_below", "n_below", "n_above", "problem"]
TRUTHS = ["at_threshold", "at_threshold_se", "average", "average_se"]


def assert_same(found, expected, names):
    for name in names:
        np.testing.assert_array_equal(found[name].values, expected[name].values, err_msg=name)


@pytest.mark.parametrize("pool", [True, False])
def test_each_point_equals_simulate_estimate_and_true_effect(pool):
    grid = {"correlation": [0.0, 0.9], "order": [0, 1], "window": ["20 ms", "50 ms"], "weights[1]": [8, 14]}
    results = sc.sweep("two_neuron", grid, 30, 3, 7, pool=pool)
    assert results.effect.dims == (*grid, "method", *["replicate"] * (not pool), "neuron")
    assert results.effect.notnull().mean() > 0.9
    for correlation, window, weight in product([0.0, 0.9], [0.02, 0.05], [8, 14]):
        point = results.sel({"correlation": correlation, "window": window, "weights[1]": weight})
        network = sc.presets.two_neuron((12, weight), correlation, window=window)
        trials = sc.simulate(network, 30, results.replicates, results.seed)
        for method, order in product(["discontinuity", "observed"], [0, 1]):
            alone = sc.estimate(trials, method, order, pool=pool)
            assert_same(point.sel({"method": method, "order": order}), alone, ESTIMATES)
        assert_same(point, sc.true_effect(network, 30, 3, 7), TRUTHS)
        over, trace = ["replicate", "window"] if pool else "window", trials.trace.astype(float)
        np.testing.assert_allclose(point.rate, trials.spikes.mean(over) / window)
        np.testing.assert_allclose(point.trace_mean, trace.mean(over))
        np.testing.assert_allclose(point.trace_sd, trace.std(over))
        np.testing.assert_allclose(point.mean_reward, trials.reward.mean(over))


def test_tasks_threads_and_the_order_of_values_change_no_number(request):
    grid = {"weights[0]": [6, 9, 12, 15, 18], "adjust": [False, True]}
    together = sc.sweep("two_neuron", grid, 30, 2, threads=1)
    request.getfixturevalue("small_tasks")
    apart = sc.sweep("two_neuron", {name: values[::-1] for name, values in grid.items()}, 30, 2, threads=2)
    xr.testing.assert_identical(apart.sortby(list(grid)), together)


def test_estimator_axes_share_one_simulation(computed):
    results = sc.sweep(grid={"bandwidth": [0.1, (0.1, np.inf), None]}, duration=20, truth=False)
    assert len(computed) == 5  # the activity, three discontinuities, and one observed dependence
    assert results.bandwidth.values.tolist() == ["0.1", "(0.1, inf)", "auto"]
    assert results.bandwidth_above.sel({"method": "discontinuity", "neuron": 0}).values[:2].tolist() == [
        0.1,
        np.inf,
    ]
    assert "at_threshold" not in results


def test_duration_model_and_a_presets_seed_are_axes():
    results = sc.sweep(grid={"model": ["two_neuron", "adaptive"], "duration": [10, 20]}, truth=False)
    alone = sc.estimate(sc.simulate(sc.presets.adaptive(), 20), "observed")
    assert_same(results.sel({"model": "adaptive", "duration": 20, "method": "observed"}), alone, ESTIMATES)
    results = sc.sweep("wide", {"model.seed": [0, 1], "size": [2, 3]}, 20, truth=False)
    alone = sc.estimate(sc.simulate(sc.presets.wide(3, seed=1), 20), "observed")
    assert_same(results.sel({"model.seed": 1, "size": 3, "method": "observed"}), alone, ESTIMATES)
    absent = results.sel(size=2, neuron=2)
    assert absent.effect.isnull().all()
    assert (absent.problem == "this neuron, stimulus or time is not recorded at this point").all()


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1, 30], ids=["weak loops", "strong loops"])
def test_where_replay_is_costly_a_sample_gets_the_truth_and_all_get_what_estimates_they_can(scale, tmp_path):
    network = sc.presets.recurrent(500)
    network = network.set({f"{each.name}.scale": scale for each in network.projections})
    with pytest.warns(UserWarning, match="truth is for a seeded sample of 20 neurons"):
        results = sc.sweep(network, {}, 1, seed=3, estimate={"check": False}, out=tmp_path)
    assert results.sampled_neurons
    sample = np.flatnonzero(["not in the sample" not in text for text in results.truth_problem.values])
    assert len(sample) == 20
    assert_same(results.sel(neuron=sample), sc.true_effect(network, 1, seed=3, neurons=sample), TRUTHS)
    assert results.average.drop_sel(neuron=sample).isnull().all()
    found, trials = results.sel({"method": "discontinuity"}), sc.simulate(network, 1, seed=3)
    withheld = np.flatnonzero(trials.drive_problem != "")
    assert (len(withheld) > 250) == (scale > 1)
    replayed = np.intersect1d(sample, withheld)
    by_default = sc.estimate(trials, check=False)
    assert_same(found.drop_sel(neuron=replayed), by_default.drop_sel(neuron=replayed), ESTIMATES)
    if len(replayed):
        exact = sc.estimate(sc.simulate(network, 1, seed=3, neurons=replayed), check=False)
        assert_same(found.sel(neuron=replayed), exact, ESTIMATES)
    with pytest.warns(UserWarning, match="seeded sample"):
        again = sc.sweep(network, {}, 1, seed=3, estimate={"check": False}, out=tmp_path)
    xr.testing.assert_identical(again, results)


def test_a_silent_neuron_gives_nan_and_a_reason():
    results = sc.sweep(grid={"weights[0]": [0, 12]}, duration=50)
    silent = results.sel({"weights[0]": 0, "neuron": 0})
    assert silent.effect.isnull().all()
    assert all("silent" in problem for problem in silent.problem.values)
    assert "no window came within" in silent.truth_problem.item()
    assert int(results.effect.notnull().sum()) == 6


def test_a_failing_point_keeps_its_reason_and_spares_its_company():
    network = sc.presets.two_neuron(reward=sc.Expression("trace[0]/k", k=1))
    with pytest.warns(UserWarning, match="1 of 4 points failed"):
        results = sc.sweep(network, {"reward.k": [1, 0, 2, 3]}, 20)
    failed = results.sel({"reward.k": 0})
    assert failed.effect.isnull().all()
    assert all("infinite" in problem for problem in failed.problem.values.ravel())
    assert results.failed_points == 1
    xr.testing.assert_equal(results.drop_sel({"reward.k": 0}), sc.sweep(network, {"reward.k": [1, 2, 3]}, 20))


def test_a_reward_that_always_fails_is_an_error_and_takes_no_folder(tmp_path):
    network = sc.presets.two_neuron(reward=lambda trace: trace[:, 5])
    with pytest.raises(ValueError, match="every point failed; the first: IndexError"):
        sc.sweep(network, {"correlation": [0, 0.5]}, 1, out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_results_carry_their_settings():
    results = sc.sweep(duration=2, seed=5, settings={"window": "50 ms"}, estimate={"kernel": "uniform"})
    expected = {"model": "two_neuron", "window": "0.05", "kernel": "uniform", "seed": 5, "duration": "2.0"}
    assert expected.items() <= json.loads(results.settings).items()
    assert json.loads(results.versions)["snn_causal"] == sc.__version__


def test_durations_that_differ_only_for_short_windows_are_kept_apart():
    results = sc.sweep(grid={"window": [0.05, 0.01], "duration": [2, 2.02]}, truth=False)
    windows = (results.n_below + results.n_above).sel({"method": "observed", "neuron": 0})
    assert windows.values.tolist() == [[40, 40], [200, 202]]
