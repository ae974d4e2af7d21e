"""Axes that move together, labelled values, and the scale of a projection."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

import snn_causal as sc

STEPS = {"window": ["10 ms", "20 ms", "40 ms"], "duration": [5, 10, 10]}


def test_axes_that_move_together_are_the_diagonal_of_their_crossing(tmp_path, computed):
    grid = {**STEPS, "correlation": [0, 0.5], "order": [0, 1], "bandwidth": [0.1, 0.3]}
    results = sc.sweep(grid=grid, together=[["window", "duration"], ["order", "bandwidth"]], out=tmp_path)
    assert results.effect.dims == ("window", "correlation", "order", "method", "neuron")
    assert results.duration.attrs == {"units": "s"}
    rows = pd.read_csv(tmp_path / "results.csv")
    assert set(zip(rows.window, rows.duration, strict=True)) == {(0.01, 5), (0.02, 10), (0.04, 10)}
    crossed = sc.sweep(grid={**grid, "duration": [5, 10]})
    diagonal = crossed.sel({name: results[name] for name in ("window", "duration", "order", "bandwidth")})
    for name in ("effect", "n_above", "at_threshold", "rate"):
        np.testing.assert_array_equal(results[name], diagonal[name].transpose(*results[name].dims))

    computed.clear()
    grid["duration"] = [5, 20, 10]  # a stored point is known by all of its values
    sc.sweep(grid=grid, together=[["window", "duration"], ["order", "bandwidth"]], out=tmp_path)
    assert {point for point, _ in computed} == {2, 3}


def test_each_labelled_rule_can_have_its_own_rate():
    rules = {"narrow": sc.rules.Discontinuity(bandwidth=0.1), "plain": "observed"}
    results = sc.sweep("banana", {"rule": rules, "rate": [30, 100]}, 2, learn={}, together=["rule", "rate"])
    for label, rate in (("narrow", 30), ("plain", 100)):
        alone = sc.learn(sc.presets.banana(), rules[label], 2, rate=rate)
        np.testing.assert_array_equal(results.final_weights.sel(rule=label), alone.weights.isel(time=-1))


def test_labels_name_models_but_do_not_identify_them(tmp_path, computed):
    weak, strong = (sc.presets.two_neuron(weights) for weights in (8, 16))
    first = sc.sweep(grid={"model": {"weak": weak, "strong": strong}}, duration=5, out=tmp_path)
    assert (first.rate.sel(model="weak") < first.rate.sel(model="strong")).all()
    computed.clear()
    swapped = sc.sweep(grid={"model": {"weak": strong, "b": weak}}, duration=5, out=tmp_path)
    assert not computed
    np.testing.assert_array_equal(swapped.rate, first.rate[::-1])


def test_an_axis_scales_a_projection():
    network = sc.presets.deep(2)
    results = sc.sweep(network, {"forward.scale": [1, 3]}, 2, truth=False)
    tripled = replace(network.projections[0], weights=3 * network.projections[0].weights.value)
    by_hand = sc.sweep(replace(network, projections=[tripled]), {}, 2, truth=False)
    xr.testing.assert_equal(results.sel({"forward.scale": 3}, drop=True), by_hand)
    assert (results.trace_mean[0] != results.trace_mean[1]).any()
