"""A point of a learning sweep is the same as `learn` at that point."""

from itertools import product

import numpy as np
import pytest
import xarray as xr

import snn_causal as sc
from snn_causal.support.provenance import REVISIONS
from snn_causal.sweeps.files import load_plan
from snn_causal.sweeps.shapes import shapes_of
from snn_causal.sweeps.tasks import tasks_for


def test_each_point_equals_learn(tmp_path):
    grid = {"rate": [30, 100], "weights[0]": [8, 16], "bandwidth": [0.2, 0.4]}
    learn = {"rule": ["discontinuity", "observed"], "decay": 3}
    results = sc.sweep("banana", grid, 5, 2, 4, learn=learn, out=tmp_path)
    assert results.final_weights.dims == (*grid, "rule", "replicate", "weight")
    for rate, weight, width, rule in product(*grid.values(), learn["rule"]):
        options = {"bandwidth": width} if rule == "discontinuity" else {}
        alone = sc.learn(sc.presets.banana((weight, 4)), rule, 5, 2, 4, rate=rate, decay=3, **options)
        point = results.sel({"rate": rate, "weights[0]": weight, "bandwidth": width, "rule": rule})
        np.testing.assert_array_equal(point.final_weights, alone.weights.isel(time=-1))
        np.testing.assert_allclose(point.mean_reward, alone.reward.mean("time"))
        np.testing.assert_allclose(point.final_reward, alone.reward.sel(time=[4.75, 5]).mean("time"))
    xr.testing.assert_identical(sc.sweep("banana", grid, 5, 2, 4, learn=learn, out=tmp_path), results)


def test_default_bounds_and_rates_do_not_depend_on_the_company():
    results = sc.sweep("two_neuron", {"weights[0]": [10, 16], "correlation": [0, 0.5]}, 2, learn={})
    alone = sc.learn(sc.presets.two_neuron((10, 9), 0.5), duration=2)
    point = results.sel({"weights[0]": 10, "correlation": 0.5, "rule": "discontinuity"})
    np.testing.assert_array_equal(point.final_weights, alone.weights.isel(time=-1))
    np.testing.assert_array_equal(point.learning_rate, alone.rate)


@pytest.mark.parametrize(
    ("model", "rule"),
    [
        ("banana", "perturbation"),
        pytest.param("poisson", "rstdp", marks=pytest.mark.slow),
        pytest.param("xor", "discontinuity", marks=pytest.mark.slow),
    ],
)
def test_a_presets_own_rate_and_decay_apply(model, rule):
    results = sc.sweep(model, {"correlation": [0.2, 0.6]}, 4, 2, learn={"rule": rule})
    alone = sc.learn(getattr(sc.presets, model)(correlation=0.6), rule, 4, 2)
    np.testing.assert_array_equal(results.final_weights[1, 0], alone.weights.isel(time=-1))


@pytest.mark.slow
def test_learning_over_episodes_equals_learn():
    grid = {"episode.delay": ["40 ms", "200 ms"], "rate": [0.005, 0.02]}
    results = sc.sweep("delayed_choice", grid, 10, 2, learn={})
    alone = sc.learn(sc.presets.delayed_choice(), duration=10, runs=2, rate=0.02)
    point = results.sel({"episode.delay": 0.2, "rate": 0.02, "rule": "discontinuity"})
    np.testing.assert_array_equal(point.final_weights, alone.weights.isel(time=-1))
    np.testing.assert_allclose(point.mean_reward, alone.reward.mean("time"), atol=1e-12)
    episodes = 10 // 0.34  # with the shorter delay; each gives +1 or −1
    wins = episodes * (results.mean_reward.isel({"episode.delay": 0}) + 1) / 2
    np.testing.assert_allclose(wins, wins.round())


def test_a_run_that_diverges_has_a_reason_and_no_reward():
    results = sc.sweep("banana", {"rate": [100, 1e12]}, 5, learn={"rule": sc.rules.Observed()}).squeeze()
    assert results.rule == "observed"
    assert results.final_reward.notnull().values.tolist() == [True, False]
    assert "diverged" in results.problem.values[1]


def test_a_long_sweep_is_cut_for_a_cluster_and_for_resuming(tmp_path):
    text = "model = 'banana'\nduration = 5000\nreplicates = 10\n[learn]\n[grid]\n"
    (tmp_path / "sweep.toml").write_text(text + "rate = {from = 1, to = 200, step = 1}")
    shapes, done = shapes_of(load_plan(tmp_path / "sweep.toml")), {"learning": np.zeros(200, bool)}
    for tasks, fewest in (
        (tasks_for(shapes, done, 64, on_cluster=True), 128),
        (tasks_for(shapes, done, 2), 4),
    ):
        assert len(tasks) >= fewest
        assert sorted(point for task in tasks for point in task.shape.points) == list(range(200))


def test_a_changed_automatic_bandwidth_outdates_only_the_points_that_used_it(tmp_path, monkeypatch):
    grid = {"bandwidth": ["auto", 0.3], "rule": ["discontinuity", "observed"]}
    sc.sweep("banana", grid, 1, learn={}, out=tmp_path)
    monkeypatch.setitem(REVISIONS, "learning with no bandwidth given", 99)
    with pytest.warns(UserWarning, match="1 of 4 points"):
        results = sc.sweep("banana", grid, 1, learn={}, out=tmp_path)
    assert results.outdated.sel(bandwidth="auto", rule="discontinuity").all()
