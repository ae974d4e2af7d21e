"""Horizons, outcomes and episodes in a sweep: each point equals the direct calls, also through a folder."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import snn_causal as sc
from snn_causal.estimators import Options
from snn_causal.sweeps import measures
from snn_causal.sweeps.questions import replays_for

METHODS = ["discontinuity", "observed"]
TRUTH_NAMES = {"problem": "truth_problem", "net_spikes": "true_net_spikes"}
SHORT_EPISODE = {"episode.cue": 0.04, "episode.choice": 0.04}


def assert_holds(point, direct):
    """Every variable of a direct call has the same numbers at the same labels in the sweep's point."""
    point = point.sel({name: direct[name].values for name in direct.dims})
    for name, expected in direct.items():
        found, expected = (each.variable for each in xr.broadcast(point[name], expected))
        np.testing.assert_array_equal(found, expected, err_msg=name)


def assert_holds_truth(point, truth):
    kept = truth.drop_vars(["n_at_threshold", "n_average", "band"])
    assert_holds(point, kept.rename({old: new for old, new in TRUTH_NAMES.items() if old in kept}))


@pytest.fixture
def replays(monkeypatch):
    """The horizons of each replay, in windows."""
    calls, replay = [], measures.true_effects

    def counting(*arguments, question, **others):
        calls.append(question.horizons.tolist())
        return replay(*arguments, question=question, **others)

    monkeypatch.setattr(measures, "true_effects", counting)
    return calls


def test_a_horizon_axis_takes_one_replay_and_each_estimate_has_its_own_truth(replays):
    grid = {"horizon": ["100 ms", "20 ms", 0.04], "correlation": [0.0, 0.5], "per_spike": [False, True]}
    results = sc.sweep("two_neuron", grid, 40, 2, 3, threads=1)
    assert replays == [[1, 2, 5]] * 2
    assert results.at_threshold.dims == (*grid, "neuron")
    assert results.effect.notnull().mean() > 0.8
    network = sc.presets.two_neuron(correlation=0.5)
    trials = sc.simulate(network, 40, 2, 3)
    for per_spike in grid["per_spike"]:
        point = results.sel(correlation=0.5, per_spike=per_spike)
        assert_holds_truth(
            point, sc.true_effect(network, 40, 2, 3, horizon=grid["horizon"], per_spike=per_spike)
        )
        for method, horizon in product(METHODS, [0.02, 0.1]):
            direct = sc.estimate(trials, method, horizon=horizon, per_spike=per_spike)
            assert_holds(point.sel({"method": method, "horizon": horizon}), direct)


@pytest.mark.parametrize("pool", [True, False])
def test_listed_horizons_and_targets_are_inner_dimensions(pool, tmp_path):
    asked = {"horizon": ["60 ms", "20 ms"], "outcome": "spikes", "per_spike": True}
    arguments = ("wide", {"correlation": [0.0, 0.5]}, 40, 2)
    options = {"settings": {"size": 3}, "estimate": asked, "neurons": [2, 0], "pool": pool, "out": tmp_path}
    results = sc.sweep(*arguments, **options)
    inner = ("horizon", *["replicate"] * (not pool), "neuron", "target")
    assert results.effect.dims == ("correlation", "method", *inner)
    network, point = sc.presets.wide(3, correlation=0.5), results.sel(correlation=0.5)
    trials = sc.simulate(network, 40, 2, neurons=[2, 0])
    for method in METHODS:
        assert_holds(point.sel({"method": method}), sc.estimate(trials, method, pool=pool, **asked))
    assert_holds_truth(point, sc.true_effect(network, 40, 2, neurons=[2, 0], **asked).sel(target=[0, 2]))
    xr.testing.assert_identical(sc.sweep(*arguments, **options), results)
    rows = pd.read_csv(tmp_path / "results.csv")
    assert tuple(rows)[: results.effect.ndim] == results.effect.dims
    np.testing.assert_allclose(rows.effect, results.effect.values.ravel(), rtol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("pooled", [{}, {"by_time": False}, {"by_time": False, "by_stimulus": False}])
def test_episodes_give_each_stimulus_and_time_unless_they_are_pooled(pooled, tmp_path, computed):
    def sweep(delays):
        options = {"settings": SHORT_EPISODE, "estimate": pooled, "neurons": "output", "out": tmp_path}
        return sc.sweep("delayed_choice", {"episode.delay": delays}, 20, 4, **options)

    sweep(["40 ms"])
    computed.clear()
    results = sweep(["20 ms", "40 ms"])
    assert {point for point, _ in computed} == {0}
    inner = [name for name in ("stimulus", "time") if f"by_{name}" not in pooled]
    assert results.effect.dims == ("episode.delay", "method", *inner, "neuron")
    assert results.effect.notnull().mean() > 0.3
    for delay in (0.02, 0.04):
        network = sc.presets.delayed_choice().set({**SHORT_EPISODE, "episode.delay": delay})
        point, trials = results.sel({"episode.delay": delay}), sc.simulate(network, 20, 4, neurons="output")
        for method in METHODS:
            assert_holds(point.sel({"method": method}), sc.estimate(trials, method, **pooled))
        assert_holds_truth(point, sc.true_effect(network, 20, 4, neurons="output", **pooled))
        assert point.mean_reward == pytest.approx(trials.reward.sum() / len(np.unique(trials.episode)))
    if "time" in inner:  # the shorter episode has ended
        assert all("not recorded" in text for text in results.problem[0].sel(time=0.1).values.ravel())
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "results.nc"), results)


def test_a_folder_gives_the_same_truth_whichever_horizons_came_first(tmp_path, replays):
    sc.sweep(grid={"horizon": [0.04]}, duration=20, out=tmp_path)
    grown = sc.sweep(grid={"horizon": [0.2, 0.04, "auto"]}, duration=20, out=tmp_path)
    reordered = sc.sweep(grid={"horizon": [None, 0.04, 0.2]}, duration=20, out=tmp_path)
    assert replays == [[2], [2, 10], [1]]
    xr.testing.assert_identical(reordered.isel(horizon=[2, 1, 0]), grown)
    xr.testing.assert_identical(sc.sweep(grid={"horizon": [0.2, 0.04, None]}, duration=20), grown)


def test_a_range_of_horizons_is_drawn_for_each_neurons_most_affected_target():
    grid = {"horizon": {"from": "20 ms", "to": "60 ms", "count": 3}}
    results = sc.sweep("wide", grid, 10, settings={"size": 3}, estimate={"outcome": "spikes"})
    assert results.horizon.values.tolist() == [0.02, 0.04, 0.06]
    results.at_threshold.loc[{"neuron": 0}] = np.nan  # as outside a sample
    results.at_threshold.loc[{"neuron": 1, "target": 2}] = [-0.1, -0.2, -0.3]
    first, second = sc.plot.sweep_overview(results, Figure()).axes
    assert (first.get_title(), second.get_title()) == ("neuron 1, target 2", "neuron 2, target 0")
    assert first.get_ylabel() == "effect on spikes"
    assert first.lines[-1].get_ydata().tolist() == [-0.1, -0.2, -0.3]
    assert sc.plot.sweep(results, ax=Figure().add_subplot()).get_title() == "neuron = 1, target = 2"


def test_results_that_fit_in_memory_are_refused_if_their_csv_table_would_not(tmp_path, monkeypatch, computed):
    monkeypatch.setattr("snn_causal.support.checks.free_memory", lambda: 5e8)
    with pytest.raises(ValueError, match="their CSV table would take"):
        sc.sweep("wide", estimate={"outcome": "spikes"}, out=tmp_path)
    assert not computed


@given(st.lists(st.tuples(st.sampled_from([None, 0.02, 0.1, 0.5]), st.booleans()), min_size=1))
def test_every_estimator_is_answered_by_a_replay_that_no_order_changes(questions):
    estimators = [Options(horizon=horizon, per_spike=per_spike) for horizon, per_spike in questions]
    replays = replays_for(estimators)
    assert replays == replays_for(estimators[::-1])
    assert len(set(replays.values())) == len({(horizon is None, flag) for horizon, flag in questions})
    for options, asked in replays.items():
        assert options.horizon in (asked.horizon or [None])
        assert options.per_spike == asked.per_spike
