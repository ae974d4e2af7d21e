import numpy as np
import pytest
import xarray as xr

import snn_causal as sc
from snn_causal.build.model import Model
from snn_causal.simulation.batch import Batch
from snn_causal.simulation.replay import replay
from snn_causal.simulation.run import Run


def reciprocal(back):
    link = sc.Projection("pair", "pair", [[0, back], [0.5, 0]], "delta")
    layer = sc.Layer("pair", 2, parameters={"w": (12, 9)}, correlation=0.5)
    return sc.Network([layer], "0.2*trace[0] + 0.3*trace[1]", [link])


@pytest.mark.parametrize(
    "make", [sc.presets.two_neuron, sc.presets.deep, sc.presets.recurrent, sc.presets.xor]
)
def test_a_replay_without_intervention_is_identical(make):
    batch = Batch(Run([Model(make())], 10, 3, seed=1), range(3), threads=2)
    names = ["drive", "spikes", "trace"]
    batch.advance(range(37), names)
    base = batch.advance(range(37, 77), names, keep=True)
    needed = np.broadcast_to(np.arange(40) % 3 > 0, (batch.lanes.count, 40))
    again = replay(batch, needed, names, np.array([0]), held=0).summaries
    assert base["spikes"].any()
    for name in names:
        np.testing.assert_array_equal(again[name], base[name][:, needed[0]])


def test_the_average_effect_on_a_linear_reward_is_the_traces_shift():
    weights = np.linspace(-1, 1, 30)
    truth = sc.true_effect(sc.presets.wide(30, reward=lambda trace: trace @ weights), 200, 2)
    shift = (1 - np.exp(-0.02 / 0.04)) / 0.02
    assert (abs(truth.average - weights * shift) < 4 * truth.average_se).all()
    assert (truth.average_se < 0.05).all()


def test_no_path_to_the_reward_means_exactly_no_effect():
    network = sc.presets.deep(reward=lambda trace: trace[:, 10:] @ np.linspace(1, 2, 10))
    cut = network.set({f"forward.weights[{target},4]": 0 for target in range(10)})
    truth = sc.true_effect(cut, 20, 2, neurons="hidden")
    for name in ("at_threshold", "average"):
        assert (truth[name] == 0).values.tolist() == [neuron == 4 for neuron in range(10)]


def test_neurons_replayed_together_get_what_each_gets_alone():
    network = sc.presets.deep()
    together = sc.true_effect(network, 10, 3, sample=1, threads=1)
    for neuron in (2, 15):
        alone = sc.true_effect(network, 10, 3, neurons=neuron, sample=1, threads=3)
        xr.testing.assert_equal(alone, together.sel(neuron=[neuron]))


@pytest.mark.slow
def test_standard_errors_match_the_scatter_between_seeds():
    network = sc.presets.two_neuron(trace_tau=0.4)
    runs = xr.concat([sc.true_effect(network, 200, seed=seed) for seed in range(40)], "seed")
    for name in ("at_threshold", "average"):
        ratio = runs[name].std("seed", ddof=1) / runs[f"{name}_se"].mean("seed")
        assert (abs(ratio - 1) < 4 / np.sqrt(2 * 39)).all()


def test_a_silent_neuron_has_no_effect_at_threshold_and_says_why():
    truth = sc.true_effect(sc.presets.two_neuron(weights=(12, 0)), 20)
    assert truth.at_threshold.isnull().values.tolist() == [False, True]
    assert "no window came within" in truth.problem.values[1]


@pytest.mark.parametrize("back", [0.3, -0.3])
def test_a_reciprocal_pair_gets_the_right_number_by_default(back):
    network = reciprocal(back)
    trials, truth = sc.simulate(network, 500, 20), sc.true_effect(network, 500, 20, seed=1)
    estimate = sc.estimate(trials)
    assert ((trials.drive > 1) == (trials.spikes > 0)).all()
    assert abs(estimate.effect - truth.at_threshold)[0] < 4 * np.hypot(estimate.se, truth.at_threshold_se)[0]
    assert estimate.se[0] < 0.03 * truth.at_threshold[0]


@pytest.mark.parametrize(
    ("network", "neurons", "replicates"),
    [
        (sc.presets.adaptive(), None, 20),
        (sc.presets.wide(50), None, 20),
        (sc.presets.deep(correlation=0.7), "hidden", 20),
        (sc.presets.recurrent(size=200, probability=0.5), [0, 1, 199], 6),
        (sc.presets.poisson(), None, 20),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
@pytest.mark.slow
def test_the_estimate_finds_the_truth_where_observed_dependence_does_not(network, neurons, replicates):
    trials = sc.simulate(network, 200, replicates, neurons=neurons)
    truth = sc.true_effect(network, 200, replicates // 2, seed=1, neurons=neurons)
    scores = [
        abs(found.effect - truth.at_threshold) / np.hypot(found.se, truth.at_threshold_se)
        for found in (sc.estimate(trials), sc.estimate(trials, "observed"))
    ]
    assert (scores[0] < 4).all()
    assert scores[1].median() > 4


def test_a_gate_in_the_threshold_is_no_part_of_the_margin():
    model = "dv/dt = (-55*mV - v)/(8*ms) + 4*mV*xi/sqrt(8*ms) : volt\ndrest/dt = 0.2 : second"
    cell = sc.Neuron(
        model, "rest > 4*ms and v > -51*mV", "v = -62*mV; rest = 0*ms", parameters={"v": "-60 mV"}
    )
    network = sc.Network([sc.Layer("cell", 1, cell)], "-2*clip(spikes[0], 0, 1)", reward_noise=0.5)
    found = sc.estimate(sc.simulate(network, 500, 4, progress=False))
    assert found.se.item() < 0.03
    assert found.effect.item() == pytest.approx(-2, abs=4 * found.se.item())
