"""Pictures and tables show the effect that was estimated, and never another in its place."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import snn_causal as sc
from tests.plot.results import estimated, line, truth_of, withheld

EPISODES, LENGTH = 3000, 3
MATRICES = estimated({"outcome": "spikes"}, horizon=[0.02, 0.04], neuron=[0, 1], target=[0, 1])


def recorded(in_episodes):
    """A spike pays 1 at once. In the next window it pays 3 more under "up", and 5 less under "down"."""
    random = np.random.default_rng(0)
    drive = random.uniform(0, 2, (EPISODES * LENGTH, 2))
    spikes, stimulus = 1 * (drive > 1), random.choice(["up", "down"], EPISODES).repeat(LENGTH)
    reward = spikes[:, 0] + np.roll(spikes[:, 0] * np.where(stimulus == "up", 3, -5), 1) + drive[:, 0]
    reward[100] = np.nan
    labels = {"episode": np.arange(EPISODES).repeat(LENGTH)} if in_episodes else {}
    return sc.as_trials(
        drive=drive, reward=reward, threshold=1, spikes=spikes, stimulus=stimulus, window="20 ms", **labels
    )


def gap(ax):
    blue = sc.plot.COLORS["discontinuity"]
    below, above = (each.get_ydata()[0] for each in ax.lines if each.get_color() == blue)
    return above - below


@pytest.mark.parametrize(
    ("in_episodes", "options", "at", "planted", "ylabel"),
    [
        (False, {"horizon": "40 ms", "by_stimulus": True}, {"stimulus": "up"}, 4, "reward, to 40 ms"),
        (False, {"horizon": [0.02, 0.1]}, {"horizon": 0.02}, 1, "reward, to 20 ms"),
        (False, {"outcome": "spikes"}, {"target": 1}, 0, "spikes of target 1"),
        (True, {}, {"stimulus": "down", "time": 0.02}, -4, "reward, to the episode's end"),
        (True, {}, {"stimulus": "down", "time": 0.04}, 1, "reward, to the episode's end"),
    ],
)
def test_the_drawn_gap_is_that_of_the_effect_asked_for(ax, in_episodes, options, at, planted, ylabel):
    trials = recorded(in_episodes)
    effects = sc.estimate(trials, bandwidth=0.5, check=False, **options)
    cell = effects.sel(neuron=0, **at)
    sc.plot.discontinuity(trials, 0, effects, ax, at)
    assert gap(ax) == pytest.approx(cell.effect.item())
    assert abs(gap(ax) - planted) < 4 * cell.se
    assert ax.get_ylabel() == ylabel
    by_hand = sc.plot.discontinuity(trials, 0, effects.sel(at), Figure().subplots())
    assert gap(by_hand) == pytest.approx(gap(ax), abs=0.01)  # it can't know which longer sums were incomplete


def test_per_spike_the_gap_is_the_effect_times_the_net_spikes(ax):
    trials, options = recorded(False), {"horizon": "60 ms", "per_spike": True, "bandwidth": 0.5}
    cell = sc.estimate(trials, **options).sel(neuron=0)
    sc.plot.discontinuity(trials, ax=ax, **options)
    assert gap(ax) == pytest.approx((cell.effect * cell.net_spikes).item())
    assert "per net spike" in ax.get_title()


def test_an_outcome_given_as_values_is_drawn_or_asked_for(ax):
    trials = recorded(False)
    outcome = 7.0 * trials.spikes.values[0, :, 0]
    sc.plot.discontinuity(trials, ax=ax, outcome=outcome, bandwidth=0.5, check=False)
    assert gap(ax) == pytest.approx(7)
    with pytest.raises(ValueError, match="which the trials lack; give outcome="):
        sc.plot.discontinuity(trials, effects=sc.estimate(trials, outcome=outcome), ax=ax)
    with pytest.raises(ValueError, match="several values of stimulus and time"):
        sc.plot.discontinuity(recorded(True), ax=ax)


def test_bandwidths_draws_all_three_of_the_same_effect(ax):
    trials, options = recorded(False), {"outcome": "spikes", "horizon": "40 ms"}
    sc.plot.bandwidths(trials, 0, [0.4], truth_of(MATRICES), ax, {"target": 1}, **options)
    for label, method in (
        ("discontinuity", {"bandwidth": 0.4}),
        ("observed dependence", {"method": "observed"}),
    ):
        wanted = sc.estimate(trials, check=False, **options, **method).effect[0, 1]
        assert line(ax, label).get_ydata()[0] == wanted
    assert line(ax, "true effect").get_ydata()[0] == -6


def test_against_truth_has_a_point_for_each_cell_with_a_truth(ax):
    effects = withheld(MATRICES, horizon=0.02, target=0)
    sc.plot.against_truth(effects, truth_of(MATRICES).sel(neuron=[1]), ax)
    points = line(ax, "discontinuity (1 withheld)").get_xydata()
    np.testing.assert_equal(points, [[-3, np.nan], [-4, 4], [-7, 7], [-8, 8]])


def test_the_table_labels_each_cell_and_finds_its_truth():
    rows = sc.plot.table(MATRICES, MATRICES.sel(horizon=0.04, neuron=1), truth=truth_of(MATRICES))
    assert rows.iloc[-1].tolist()[:6] == ["40 ms", 1, 1, "spikes", "discontinuity", "8.00"]
    assert list(rows["true effect"]) == list("−" + rows.estimate)
    plain = estimated(neuron=[0])
    mixed = sc.plot.table(plain, plain.assign(net_spikes=plain.effect).assign_attrs(per_spike=1, horizon=0.1))
    assert mixed[["horizon", "effect on"]].values.tolist() == [
        ["", "reward"],
        ["100 ms", "reward per net spike"],
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": "40 ms"}, r"horizon \[0.02\], but effects has \[0.04\]"),
        ({"per_spike": True}, "per_spike=False"),
        ({"by_stimulus": True}, "by_stimulus=False"),
    ],
)
def test_the_one_window_truth_is_refused_beside_another_effect(ax, options, message):
    trials, truth = recorded(False), truth_of(estimated(neuron=[0, 1]))
    effects, at = sc.estimate(trials, **options), {"stimulus": "up"} if "by_stimulus" in options else None
    with pytest.raises(ValueError, match=message):
        sc.plot.table(effects, truth=truth)
    with pytest.raises(ValueError, match=message):
        sc.plot.against_truth(effects, truth, ax)
    with pytest.raises(ValueError, match=message):
        sc.plot.bandwidths(trials, truth=truth, ax=ax, at=at, **options)


def test_learning_over_episodes_names_its_reward_and_its_projections(ax):
    curves = sc.learn(sc.presets.delayed_choice(), duration=2, runs=2, progress=False)
    assert sc.plot.learning(curves, ax=Figure().subplots()).get_ylabel() == "reward of an episode"
    sc.plot.weights(curves, ax)
    drawn = [each for each in ax.lines if np.array_equal(each.get_color(), line(ax, "readout").get_color())]
    readout = curves.weights.values[0][:, curves.owner == "readout"]
    np.testing.assert_array_equal([each.get_ydata() for each in drawn[:-1]], readout.T)
    with pytest.raises(TypeError, match="give results of learn"):
        sc.plot.weights(MATRICES, ax)
