import signal
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import snn_causal as sc
from experiments.benchmarks import tasks
from snn_causal.learning.weights import Gains
from tests.marks import cases


@pytest.mark.parametrize(
    ("rule", "options", "batch"),
    [
        (
            "discontinuity",
            {"order": 0, "bandwidth": 0.1, "solver": "gradient"},
            {"order": 0, "bandwidth": 0.1},
        ),
        ("discontinuity", {"order": 1, "bandwidth": 0.3, "solver": "gradient"}, {"bandwidth": 0.3}),
        ("discontinuity", {"order": 1, "bandwidth": (0.1, np.inf)}, {"bandwidth": (0.1, np.inf)}),
        ("observed", {}, {"method": "observed"}),
    ],
)
def test_the_online_beta_converges_to_the_batch_estimate(rule, options, batch):
    network = sc.presets.two_neuron(weights=(16, 14), correlation=0.9)
    step = 0.15 if options.get("solver") else 0.002
    curves = sc.learn(network, rule, 80, runs=32, rate=0, beta_rate=step, **options)
    late = curves.beta.sel(time=slice(55, None)).mean("time")
    estimate = sc.estimate(sc.simulate(network, 80, 32), kernel="uniform", check=False, **batch)
    error = np.hypot(late.std("run") / np.sqrt(32), estimate.se)
    assert (abs(late.mean("run") - estimate.effect) < 4 * error).all()
    assert (error < 0.1 * abs(estimate.effect[0])).all()


def test_the_gain_of_a_weight_is_the_slope_of_the_rate():
    gains = Gains("neurons", [sc.presets.banana()], 3, (2.0, 20.0))
    gains.values[:] = [[2], [10], [20]]
    shift = (1 - np.exp(-0.05 / 0.4)) / 0.05
    np.testing.assert_allclose(
        gains.spread(np.ones((3, 1, 2)), None) * shift, [[0.4] * 2, [1.4] * 2, [1.9] * 2], atol=0.1
    )


@pytest.mark.parametrize(
    "correlation",
    [pytest.param(0.01, marks=pytest.mark.slow), pytest.param(0.5, marks=pytest.mark.slow), 0.9],
)
def test_the_discontinuity_rule_finds_the_bananas_minimum(correlation):
    assert tasks.banana(correlation) < 1.0


@pytest.mark.parametrize("rule", ["discontinuity", "observed", "perturbation", "rstdp"])
def test_each_rule_lowers_the_cost_without_confounding(rule):
    cost = sc.learn(sc.presets.poisson(0), rule, 40, runs=4).reward
    assert cost.sel(time=slice(30, None)).mean() < 0.6 * cost.sel(time=slice(0.5, 3)).mean()


def test_a_rule_of_ones_own_with_a_python_reward_a_lag_and_no_given_rate():
    class Hebb(sc.Rule):
        def credit(self, window):
            return window.advantage * window.spikes

    network = sc.presets.two_neuron(
        correlation=0, reward=lambda spikes: spikes @ [1, -1], goal="maximize", reward_lag=3
    )
    change = sc.learn(network, Hebb, 20, runs=4).weights[:, -1] - [12, 9]
    assert (np.sign(change) == [1, -1]).all()


def test_a_run_does_not_depend_on_its_company():
    few, many = (sc.learn(sc.presets.poisson(), "rstdp", 2, runs=n, threads=t) for n, t in ((2, 1), (70, 2)))
    xr.testing.assert_equal(few, many.isel(run=slice(2)))


def delayed():
    stimulus = sc.Stimulus({"hidden.x": [0, 0.5]})
    deep = sc.presets.deep(reward_lag=2, reward_noise=1e-4, **{"forward.delay": "7 ms"})
    return sc.Network(
        deep.layers, deep.reward, deep.projections, stimulus=stimulus, reward_lag=2, reward_noise=1e-4
    )


@pytest.mark.parametrize(
    ("make", "rule"),
    cases((sc.presets.banana, "discontinuity"), slow=[(sc.presets.xor, "rstdp"), (delayed, "perturbation")]),
)
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch, make, rule):
    monkeypatch.setattr("snn_causal.learning.curves.MOST_POINTS", 8)
    unbroken = sc.learn(make(), rule, 6, runs=3)
    for duration, threads in ((1.3, 1), (3.1, 2), (6, 1)):
        resumed = sc.learn(make(), rule, duration, runs=3, checkpoint=tmp_path / "state.nc", threads=threads)
    xr.testing.assert_identical(resumed, unbroken)
    assert unbroken.sizes["time"] <= 11
    assert (unbroken.weights[:, 0] != unbroken.weights[:, -1]).any()


def test_a_checkpoint_of_another_run_is_refused_and_kept(tmp_path):
    path = tmp_path / "state.nc"
    sc.learn(sc.presets.banana(reward=lambda trace: trace[:, 0]), duration=1, checkpoint=path)
    stored = path.read_bytes()
    for network, changes, cause in [
        (sc.presets.banana(reward=lambda trace: trace[:, 1]), {}, "differs in its.* reward"),
        (sc.presets.banana(reward=lambda trace: trace[:, 0]), {"seed": 1}, "differs in its seed"),
        (sc.presets.banana(reward=lambda trace: trace[:, 0]), {"duration": 0.5}, "has reached 1 s"),
    ]:
        with pytest.raises(ValueError, match=cause):
            sc.learn(network, **{"duration": 2, **changes}, checkpoint=path)
    assert path.read_bytes() == stored


def test_a_checkpoint_whose_runs_had_each_others_rates_is_refused(tmp_path):
    sc.learn(sc.presets.banana(), duration=1, rate=[1, 2, 2], checkpoint=tmp_path / "state.nc")
    with pytest.raises(ValueError, match="differs in its rates"):
        sc.learn(sc.presets.banana(), duration=2, rate=[1, 1, 2], checkpoint=tmp_path / "state.nc")


def test_a_reward_that_turns_nan_stops_its_run_and_keeps_the_history():
    network = sc.presets.banana(reward=lambda trace: np.where(trace[:, 0] > 15, np.nan, trace[:, 0]))
    with pytest.warns(UserWarning, match="1 of 2 runs ended early.*reward is not a finite number"):
        curves = sc.learn(network, duration=10, rate=1e-6, start=[[2, 2], [20, 2]])
    assert curves.problem.values[0] == ""
    assert np.isfinite(curves.weights).all()
    assert np.isfinite(curves.reward[:, 1]).all()
    assert curves.weights[1, -1].equals(curves.weights[1, -2].assign_coords(time=10))


def test_weights_that_diverge_stop_the_run():
    with pytest.warns(UserWarning, match="weights of neurons diverged; lower the rate"):
        curves = sc.learn(sc.presets.banana(), duration=100, rate=1e12)
    assert curves.duration < 100
    assert np.isfinite(curves.weights).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rule": "stdp"}, "did you mean 'rstdp'"),
        ({"rule": "rstdp"}, "spiking input"),
        ({"bandwith": 0.1}, "did you mean 'bandwidth'"),
        ({"bandwidth": -1}, "above 0"),
        ({"rate": -1}, "rate is -1"),
        ({"rate": [1, 2], "runs": 3}, "one for each of 3 runs"),
        ({"start": [1, 2, 3]}, "give 2 weights"),
        ({"start": [1, 30]}, "outside"),
        ({"runs": 10**10}, "GB"),
    ],
)
def test_bad_requests(arguments, message):
    with pytest.raises(ValueError, match=message):
        sc.learn(sc.presets.banana(), duration=1, **arguments)


def test_learning_can_start_from_zero():
    curves = sc.learn(sc.presets.poisson(), duration=1, start=0)
    assert curves.problem.item() == ""


ADAPTING = sc.Neuron("dv/dt = (2 - v - w)/(9*ms) : 1\ndw/dt = -w/second : 1", "v > 1", "v = 0; w += 0.1")


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (sc.Network([sc.Layer("cells", 2, ADAPTING)], "trace[0]"), "nothing to learn"),
        (
            sc.Network([sc.Layer("cells", 2)], "0", stimulus=sc.Stimulus({"cells.w": [5, 9]})),
            "nothing to learn",
        ),
        (
            sc.Network([sc.Layer("cells", 2)], "0", learning=sc.Learning({"cells": ["0 mV", "1 mV"]})),
            "wrong unit",
        ),
        (sc.Network([sc.Layer("cells", 2)], "0", learning=sc.Learning(rates={"observd": 1})), "did you mean"),
        (sc.presets.banana(weights=(30, 5)), "outside"),
    ],
    ids=range(5),
)
def test_networks_that_cannot_learn_as_stated(network, message):
    with pytest.raises(ValueError, match=message):
        sc.learn(network, duration=1)


def test_ctrl_c_saves_a_checkpoint_that_resumes_exactly(tmp_path):
    class Interrupted(sc.Task):
        at = 7

        def show(self, index):
            if index == self.at:
                signal.raise_signal(signal.SIGINT)
            return {}

    task, path = Interrupted(sc.presets.banana()), tmp_path / "state.nc"
    with pytest.raises(KeyboardInterrupt):
        sc.learn(task, duration=1, checkpoint=path)
    resumed = sc.learn(task, duration=1, checkpoint=path)  # it does not pass window 7 again
    task.at = -1
    xr.testing.assert_identical(resumed, sc.learn(task, duration=1))


def test_fixed_synapses_are_not_charged_to_each_run(monkeypatch):
    layers = [sc.Layer("cells", 200, parameters={"w": 10})]
    network = sc.Network(layers, "trace[0]", [sc.Projection("cells", "cells", 1e-4, "delta")])
    monkeypatch.setattr("snn_causal.support.checks.free_memory", lambda: 5e7)
    with pytest.raises(ValueError, match="lower runs"):
        sc.learn(network, "observed", duration=0.1, runs=20, rate=0.01)
    gains_alone = replace(network, learning=sc.Learning({"cells": (0, 20)}))
    assert sc.learn(gains_alone, "observed", duration=0.1, runs=20, rate=0.01).sizes["run"] == 20
