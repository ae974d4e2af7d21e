import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special, stats

from experiments.digits import compare, confounded, readout, records, report, rewarded, single, spiking, table
from experiments.digits.showing import responses
from tests.experiments.digit_files import blobs, write

TRAINING, TESTING = blobs(300, 1), blobs(400, 2)


def score(**settings):
    trained = rewarded.train(TRAINING, rewarded.tuned(**settings))
    return np.mean(rewarded.predict(trained, TESTING.images) == TESTING.labels)


@pytest.mark.parametrize(
    "settings",
    [
        {"rule": "discontinuity"},
        {"rule": "observed"},
        {"readout": "reward-only"},
        {"readout": "spiking"},
        pytest.param({"rule": "perturbation"}, marks=pytest.mark.slow),
        pytest.param({"rule": "discontinuity", "coding": "spikes"}, marks=pytest.mark.slow),
        pytest.param({"rule": "rstdp"}, marks=pytest.mark.slow),
    ],
    ids=str,
)
@pytest.mark.slow
def test_a_layer_too_small_to_work_by_luck_learns(settings, monkeypatch):
    """Scored on single showings, as the reward is. Over several, input noise grades a frozen layer's code."""
    monkeypatch.setattr(rewarded, "TEST_SHOWINGS", 1)
    small = {"neurons": 6, "showings": 100_000, "coding": rewarded.tuned(**settings).coding}
    learned, frozen = score(**small | settings), score(**small | settings | {"rule": "frozen"})
    assert learned - frozen > 4 * np.sqrt(0.5 / len(TESTING.labels))


@pytest.mark.slow
def test_the_hidden_layer_learns_from_nothing_but_the_reward(monkeypatch):
    monkeypatch.setattr(readout, "log_chance", lambda chance, target: np.zeros(len(chance)))
    trained = rewarded.train(TRAINING, rewarded.tuned(neurons=6, showings=5000))
    np.testing.assert_array_equal(trained.snapshots[-1].weights, trained.task.coding.first.astype(np.float32))
    assert trained.snapshots[-1].readout.any()


def test_the_read_outs_climb_the_likelihood_of_what_they_are_told():
    random = np.random.default_rng(0)
    spiked, weights = random.integers(2, size=(50, 6)).astype(float), random.normal(size=(7, 10))
    labels, guesses, nudge = *random.integers(10, size=(2, 50)), random.normal(size=(7, 10))
    right, rows = guesses == labels, np.arange(50)

    def likelihoods(step):
        moved = weights + step * nudge
        chance = special.softmax((spiked - 0.5) @ moved[:-1] + moved[-1], axis=1)
        guessed = chance[rows, guesses]
        return np.log([chance[rows, labels], np.where(right, guessed, 1 - guessed)]).mean(axis=1)

    chance = readout.chances(spiked, weights)
    targets = readout.supervised(chance, labels), readout.belief(chance, guesses, right)
    slopes = [np.vdot(readout.direction(spiked, target - chance), nudge) for target in targets]
    np.testing.assert_allclose(slopes, (likelihoods(1e-6) - likelihoods(-1e-6)) / 2e-6, rtol=1e-5)


@given(scores=arrays(float, 10, elements=st.floats(-10, 10)))
def test_a_wrong_guess_says_nothing_of_which_other_class_was_right(scores):
    chance = np.tile(special.softmax(scores), (10, 1))
    targets, guess = readout.reward_only(chance, np.arange(10)), chance[0].argmax()
    assert targets[guess, guess] == 1
    assert len(np.unique(np.delete(targets, guess, axis=0), axis=0)) == 1
    np.testing.assert_allclose(targets.sum(axis=1), 1)


def test_the_guess_is_among_the_output_neurons_that_fired():
    found = spiking.chances(np.array([[0, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 0]]))
    np.testing.assert_array_equal(found, [[0, 1, 0, 0], [0.5, 0, 0.5, 0], [0.25] * 4])


@pytest.mark.slow
def test_an_output_neuron_hears_hidden_spikes_however_late():
    """Inputs from far below to far above the threshold make hidden spikes at every step of the first turn."""
    weights = np.full((2, 10), 1e-6)
    weights[0, 3] = 5
    network = spiking.two_layers(weights, 0.0, plastic=False)
    currents = np.linspace(0, 150, 2000)[:, None]
    spikes = responses(network, 2000, lambda picks: {"hidden.x": currents[picks]}, np.array, 0, 1)
    assert 0.3 < spikes[:, 0].mean() < 0.7
    np.testing.assert_array_equal(spikes[:, 1 + 3], spikes[:, 0])


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0.0, 0.5])
def test_the_leak_misleads_observed_dependence_only_through_shared_noise(correlation):
    """A state that raises both the spikes and the reward makes every neuron look useful, so biases rise."""
    small = {"rule": "observed", "neurons": 16, "showings": 20_000, "leak": 10.0}
    trained = rewarded.train(TRAINING, rewarded.tuned(**small, correlation=correlation))
    rises = trained.snapshots[-1].weights[-1] - trained.task.coding.first[-1]
    assert (rises.mean() > 1) == (correlation > 0)


def test_the_rules_get_equal_tuning_under_confounding():
    tried = [set(confounded.candidates(rewarded.tuned(rule=rule))) for rule in ("discontinuity", "observed")]
    assert len(tried[0]) == len(tried[1]) > 1


@pytest.mark.slow
def test_the_confounded_study_pairs_rules_within_each_leak(tmp_path, monkeypatch):
    write(tmp_path)
    monkeypatch.setattr(confounded, "CORRELATIONS_AND_LEAKS", ((0.5, 0.0), (0.5, 2.0)))
    monkeypatch.setattr(confounded, "SEEDS", range(2))
    confounded.main(["--data", str(tmp_path), "--out", str(tmp_path / "runs"), "--scale", "0.005"])
    rows = table.table(table.grouped([records.read(path) for path in (tmp_path / "runs").iterdir()]))
    rows = rows.set_index(["rule", "leak"])
    gaps = rows.accuracy["observed"] - rows.accuracy["discontinuity"]
    np.testing.assert_allclose(rows.less_discontinuity["observed"], gaps, atol=0.02)
    assert len(gaps) == 2


def test_the_command_ends_with_the_accuracy_and_repeats_exactly(tmp_path, capsys):
    write(tmp_path, packed=True)
    arguments = ["--data", str(tmp_path), "--showings", "20000", "--neurons", "32"]
    single.main([*arguments, "--out", str(tmp_path / "a.json")])
    single.main([*arguments, "--out", str(tmp_path / "b.json"), "--threads", "2"])
    first, second = (records.read(tmp_path / name) for name in ("a.json", "b.json"))
    assert float(capsys.readouterr().out.splitlines()[-1]) == np.trace(second["confusion"]) > 90
    assert first["fields"] == second["fields"]
    with pytest.raises(ValueError, match="already exists"):
        single.main([*arguments, "--out", str(tmp_path / "a.json")])


def test_the_clock_ends_training():
    end = rewarded.train(TRAINING, rewarded.tuned(neurons=6, seconds=0.3)).snapshots[-1]
    assert end.seconds >= 0.3


def test_rstdp_needs_spikes():
    with pytest.raises(ValueError, match="use the coding spikes"):
        rewarded.tuned(rule="rstdp", coding="currents")
    with pytest.raises(ValueError, match="spiking has no coding spikes"):
        rewarded.tuned(rule="rstdp", readout="spiking")


@pytest.mark.slow
def test_memory_does_not_grow_with_training():
    settings = replace(rewarded.tuned(neurons=512), images=2, repeats=2)

    def peak(windows):
        tracemalloc.start()
        rewarded.train(TRAINING, replace(settings, showings=4 * windows))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(1)
    assert peak(9600) < 1.2 * peak(600)


def test_the_verdict_is_a_paired_t_test():
    def runs(scores):
        return [{"settings": {"seed": seed}, "accuracy": value} for seed, value in enumerate(scores)]

    reference = [90.0, 92.0, 94.0]
    for scores, verdict in (
        ([91, 93.1, 94.9], "better"),
        ([89, 91.1, 92.9], "worse"),
        ([90.1, 91.9, 94.05], "tie"),
        ([92, 92, 95], "undecided"),
    ):
        found, interval = table.against(runs(scores), runs(reference)), stats.ttest_rel(scores, reference)
        assert found["verdict"] == verdict
        assert found["margin_95"] == pytest.approx(np.ptp(interval.confidence_interval()) / 2, abs=0.005)


@pytest.mark.slow
def test_the_comparison_tests_the_rate_that_validation_chose(tmp_path, monkeypatch):
    write(tmp_path)
    monkeypatch.setattr(compare, "CORRELATIONS", (0.9,))
    monkeypatch.setattr(compare, "CLOSE_SEEDS", range(4))
    runs, figures = tmp_path / "runs", tmp_path / "figures"
    arguments = ["--data", str(tmp_path), "--out", str(runs), "--scale", "0.01"]
    compare.main(arguments)
    single.main(["--data", str(tmp_path), "--showings", "5000", "--out", str(runs / "single.json")])
    report.main([str(runs), "--out", str(figures)])
    rows, tried = (pd.read_csv(figures / name) for name in ("digits.csv", "digits_tuning.csv"))
    compared = rows[rows.study == "comparison"]
    assert list(compared.rule[compared.seeds == 4]) == ["discontinuity", "observed"]
    assert (compared.seeds == 3).sum() == 5
    assert (compared.groupby("coding").showings.nunique() == 1).all()
    best = tried.loc[tried.groupby(["coding", "rule"]).accuracy.idxmax()]
    assert len(best.merge(compared, on=["coding", "rule", "rate"])) == len(best) == 5
    assert len(list(figures.glob("*.png"))) == 4
    with pytest.raises(FileExistsError):
        report.main([str(runs), "--out", str(figures)])
    with pytest.raises(ValueError, match="other settings"):
        compare.main([*arguments[:-1], "0.02"])
