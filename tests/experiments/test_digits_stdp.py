from dataclasses import replace

import numpy as np
import pytest

import snn_causal as sc
from experiments.digits import competition, stdp, unsupervised
from experiments.digits.competition import DT, Competition
from tests.experiments.digit_files import blobs, write

MODEL = Competition(neurons=20)


def by_the_formulas(rule, weight, arrivals, spikes):
    """The weight after arrivals and postsynaptic spikes at these steps, with plainly decaying traces."""
    x = fast = slow = 0.0
    for step in range(max(*arrivals, *spikes) + 1):
        x, fast, slow = x * np.exp(-DT / 0.02), fast * np.exp(-DT / 0.02), slow * np.exp(-DT / 0.04)
        if step in arrivals:
            x = 1 if rule == "triplet" else x + 1
            weight -= 1e-4 * fast * {"triplet": 1, "pre-and-post": weight**0.25}.get(rule, 0)
        if step in spikes:
            if rule == "triplet":
                weight += 0.01 * x * slow
            elif rule == "exponential":
                weight += MODEL.eta * (
                    x * np.exp(-0.25 * weight) - MODEL.x_target * np.exp(-0.25 * (1 - weight))
                )
            else:
                weight += MODEL.eta * (x - MODEL.x_target) * (1 - weight) ** 0.25
            fast, slow = 1 if rule == "triplet" else fast + 1, 1
    return weight


class Reader(sc.Rule):
    reads = ("link.weight",)

    def moved(self, window, weights):
        return [window.extra["link.weight"][:, 0] - weights[0].values]


class Pair(sc.Task):
    def weights(self, networks, runs):
        return [unsupervised._Carried("link.weight", np.full((1, 1), 0.5), slice(1, 2))]


@pytest.mark.parametrize(
    "rule",
    [
        rule if rule == "power-law" else pytest.param(rule, marks=pytest.mark.slow)
        for rule in competition.RULES
    ],
)
def test_each_rule_follows_its_formula_through_a_whole_showing(rule):
    clock = sc.Neuron(
        "dv/dt = 1/dt : 1\nperiod : 1\nsink : 1",
        "v > period - 0.5",
        "v = 0",
        parameters={"period": 2.0},
        method="euler",
    )
    network = sc.Network(
        [sc.Layer("a", 1, clock, {"period": 37}), sc.Layer("b", 1, clock, {"period": 90})],
        "0",
        [
            sc.Projection(
                "a", "b", 0.5, "delta", "sink", 7 * DT, name="link", plasticity=Competition(rule).plasticity()
            )
        ],
        stimulus=sc.Stimulus(rest=True),
        dt=DT,
        window=competition.WINDOW,
    )
    found = sc.learn(Pair(network), Reader(), competition.WINDOW, rate=0).weights.values[0, -1, 0]
    expected = by_the_formulas(rule, 0.5, range(36 + 7, 700, 37), range(89, 700, 90))
    assert found - 0.5 == pytest.approx(expected - 0.5, rel=2e-4)


def test_naming_and_voting():
    counts = np.array([[4, 0, 1, 0], [2, 1, 1, 0], [0, 2, 0, 0]])
    classes = unsupervised.neuron_classes(counts, np.array([7, 7, 3]))
    assert classes.tolist() == [7, 3, 7, -1]
    votes = unsupervised.vote(np.array([[2, 3, 2, 0], [4, 1, 0, 9], [0, 0, 0, 5]]), classes)
    assert votes.tolist() == [3, 7, -1]


@pytest.mark.slow
def test_a_faint_image_is_shown_again_and_a_blank_one_is_given_up():
    bright = blobs(1).images
    showings = [unsupervised.train(MODEL, image, 1).showings for image in (bright, bright // 8, bright * 0)]
    assert 1 == showings[0] < showings[1] < showings[2] == unsupervised.MOST_TRIES


@pytest.mark.slow
def test_neurons_share_out_the_classes_without_labels(tmp_path, capsys):
    write(tmp_path)
    stdp.main(["--data", str(tmp_path), "--neurons", "20", "--images", "900"])
    assert float(capsys.readouterr().out.splitlines()[-1]) > 80


@pytest.mark.slow
def test_the_network_fires_as_one_written_for_brian2():
    import brian2

    from experiments.benchmarks.digits_stdp import HandWritten, spikes_an_image

    images = blobs(10).images
    models = [replace(MODEL, seed=seed) for seed in range(12)]
    ours = [spikes_an_image(model, unsupervised.train(model, images, 10).theta, 10) for model in models]
    brian2.seed(0)
    rival = HandWritten(MODEL)
    assert (rival.excitatory.theta_[:] == competition.THETA_START).all(), "compiling fired neurons"
    for image in images[MODEL.order(10)]:
        rival.show(image)
    theirs = spikes_an_image(MODEL, rival.excitatory.theta_[:], 10)
    assert abs(theirs - np.mean(ours)) < 4 * np.std(ours, ddof=1) < np.mean(ours) / 2
