"""Learning from a tape, against the same steps taken from Python and against plain NumPy."""

import functools
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import snn_causal as sc
from snn_causal.learning.learner import Learner
from snn_causal.learning.rules import Discontinuity
from tests.marks import cases


class Stepwise(sc.Task):
    """A user's task stays off the tape."""


class Remembering(sc.Rule):
    """It keeps the arrays that it was given, counts on the index, and replaces its β."""

    def start(self, runs, neurons):
        return {"last": np.zeros((runs, 1, neurons)), "beta": np.zeros((runs, neurons))}

    def credit(self, window):
        last, self.state["last"] = self.state["last"], window.margin
        self.state["beta"] = window.trace[:, 0] + window.index
        return window.advantage * np.nan_to_num(last) * np.cos(window.index)


class Clipped(Discontinuity):
    @functools.wraps(Discontinuity.credit)
    def credit(self, window):
        return np.clip(super().credit(window), -1e-5, 1e-5)


def partly_empty():
    poisson = sc.presets.poisson()
    empty = sc.Projection("neurons", "neurons", 0.1, "delta", probability=0.0)
    return replace(poisson, projections=[*poisson.projections, empty], learning=sc.Learning())


def stimulated():
    poisson = sc.presets.poisson()
    stimulus = sc.Stimulus({"input.rate": [30, 50, 70], "neurons.x": [2.5, 2, 1.5]}, hold=3)
    reward = sc.Expression("sum((spikes - target[stimulus])**2)", target=[0, 1, 0])
    return sc.Network(poisson.layers, reward, poisson.projections, poisson.inputs, stimulus, reward_noise=0.1)


def short_episodes(**settings):
    return sc.presets.delayed_choice(episode={"cue": 0.04, "choice": 0.04}, **settings)


CASES = {
    "rstdp": (sc.presets.poisson, "rstdp", {"decay": 1}),
    "float64": (sc.presets.poisson, "observed", {"precision": "float64", "solver": "gradient"}),
    "gains": (sc.presets.confounded_banana, "discontinuity", {}),
    "per spike": (sc.presets.xor, "rstdp", {}),
    "stimuli, noise and a pilot": (stimulated, "discontinuity", {}),
    "a late reward": (lambda: stimulated().set(reward_lag=3), "rstdp", {"rate": 1e-3}),
    "a late reward and a user's rule": (lambda: sc.presets.banana(reward_lag=2), Remembering, {}),
    "episodes": (lambda: short_episodes(reward_noise=0.1), "discontinuity", {}),
    "episodes with delays": (short_episodes, "rstdp", {}),
    "episodes with a Python reward": (
        lambda: short_episodes(reward=lambda spikes_by_window: spikes_by_window[:, 2].sum(axis=1)),
        "perturbation",
        {"rate": 0.01},
    ),
    "folded layers": (lambda: sc.presets.wide(300), "observed", {"rate": 1}),
    "two layers": (sc.presets.deep, "perturbation", {}),
    "a Python reward": (lambda: sc.presets.banana(reward=lambda trace: trace[:, 0]), "observed", {}),
    "a user's rule": (sc.presets.banana, Remembering, {}),
    "an override that looks like the original": (sc.presets.banana, Clipped, {}),
    "a projection with no synapses": (partly_empty, "rstdp", {}),
}


@pytest.mark.parametrize("case", cases("rstdp", "gains", "a late reward", "a user's rule", slow=CASES))
def test_a_tape_gives_what_single_steps_give(case, monkeypatch):
    make, rule, options = CASES[case]
    monkeypatch.setattr("snn_causal.learning.curves.MOST_POINTS", 8)
    monkeypatch.setattr("snn_causal.engine.fused.engine.WORTH_A_THREAD", 2**9)
    stepwise = sc.learn(Stepwise(make()), rule, 3.1, runs=19, threads=1, **options)
    steps, step = [], Learner._step
    monkeypatch.setattr(Learner, "_step", lambda self, ahead: steps.append(ahead) or step(self, ahead))
    taped = sc.learn(make(), rule, 3.1, runs=19, threads=3, **options)
    xr.testing.assert_equal(taped, stepwise)
    assert (taped.weights[:, 0] != taped.weights[:, -1]).any("weight").all()
    assert max(map(len, steps)) > 20


def test_rstdp_equals_its_formula_in_numpy():
    seen = []

    class Watching(sc.Task):
        def reward(self, window, rewards):
            seen.append((window.trace, window.extra["shared_spikes"], window.extra["synapses.eligibility"]))
            return super().reward(window, rewards)

    network, rate = sc.presets.poisson(**{"learning.baseline": 20}), 0.04
    sc.learn(Watching(network), "rstdp", 2, runs=3, rate=rate, decay=1)
    curves = sc.learn(network, "rstdp", 2, runs=3, rate=rate, decay=1)
    weights, mean, costs = curves.weights.values[:, 0], 0, []
    for index, (trace, shared, eligibility) in enumerate(seen):
        cost = ((trace - np.array([5.0, 10, 20, 25])) ** 2).mean(axis=2) / 10 - 4 * (shared - 0.5)
        advantage = (cost - mean) * (index > 0)
        mean = mean + (cost - mean) / min(index + 1, 20)
        step = rate / (1 + index * 0.02) * advantage * eligibility[:, 0] / 1000
        weights = np.clip(weights - step, -0.05, 0.1)
        costs.append(cost[:, 0])
    assert np.isin(curves.weights, [-0.05, 0.1]).any()
    np.testing.assert_allclose(curves.weights[:, -1], weights, atol=1e-7)
    np.testing.assert_allclose(curves.reward[:, 1], np.mean(costs[:12], axis=0))
    np.testing.assert_allclose(curves.reward[:, -1], np.mean(costs[96:], axis=0))


@pytest.mark.parametrize("reward", ["sqrt(20 - trace[0])", lambda trace: np.sqrt(20 - trace[:, 0])])
def test_learning_ends_with_the_last_run_that_stops(reward, monkeypatch):
    monkeypatch.setattr("snn_causal.engine.fused.engine.WORTH_A_THREAD", 2**9)
    network = sc.presets.banana(reward=reward)
    with pytest.warns(UserWarning, match="40 of 40 runs ended early"):
        curves = sc.learn(network, duration=500, runs=40, rate=1e-6, threads=3)
    trace = sc.simulate(network.set(reward="0"), curves.duration, 40).trace[..., 0]
    first = (trace > 20).argmax("window").values
    assert len(set(first)) > 10
    assert curves.duration == pytest.approx((first.max() + 1) * 0.05)
    assert [text.split()[2] for text in curves.problem.values] == [f"{n * 0.05:g}" for n in first]


def test_a_slow_python_reward_does_not_outlast_the_time_limit():
    calls = []

    def reward(trace):
        calls.append(sum(range(20_000)))
        return trace[:, 0]

    curves = sc.learn(sc.presets.banana(reward=reward), duration=1000, rate=0, time_limit=0)
    assert curves.duration == pytest.approx(len(calls) * 0.05)
    assert curves.duration < 1000


def test_a_users_own_array_of_weights_learns_in_place():
    table = np.array([[16.0] * 3, [4.0] * 3])

    class Turned(sc.Task):
        def weights(self, networks, runs):
            (gains,) = super().weights(networks, runs)
            gains.values = table.T
            return [gains]

    network = sc.presets.banana()
    turned, usual = (sc.learn(task, duration=2, runs=3) for task in (Turned(network), network))
    xr.testing.assert_equal(turned, usual)
    assert (usual.weights[:, -1] == table.T).all()


def test_a_rule_may_replace_the_weights_that_it_was_shown():
    class Shrinking(sc.Rule):
        def prepare(self, network, weights, trials_differ):
            self._gains = weights[0]
            return network

        def credit(self, window):
            self._gains.values = self._gains.values * 0.99
            return 0 * window.spikes

    curves = sc.learn(sc.presets.banana(), Shrinking, 1, rate=1)
    np.testing.assert_allclose(curves.weights[0, -1], np.array([16, 4]) * 0.99**20)
