import json
import re
import signal
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import snn_causal as sc
from snn_causal.cli import main
from snn_causal.cli.beside import RunSettings, _truth_of_sample
from snn_causal.cli.options import value_of


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run the command in this process, and give its exit value and its output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["snn-causal", *arguments])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, capsys.readouterr()

    return run


def test_run_saves_what_python_gives_and_never_overwrites_unasked(command, tmp_path):
    arguments = (
        "run",
        "--set",
        "correlation=0.99",
        "--set",
        "weights=12,9",
        "--set",
        "window=20 ms",
        "--out",
        "out",
    )
    code, printed = command(*arguments, "--json")
    assert code == 0
    second = json.loads(printed.out)[1]
    assert second["ci_high"] < 0
    assert second["observed"] - second["at_threshold"] > 3
    stored = sc.load_trials("out/trials.nc")
    assert stored.drive.equals(sc.simulate(sc.presets.two_neuron(correlation=0.99), 100, 10).drive)
    assert (tmp_path / "out/discontinuity.png").read_bytes().startswith(b"\x89PNG")
    assert "already exists" in command(*arguments, "--seed", "1")[0]
    assert sc.load_trials("out/trials.nc").identical(stored)


def test_the_readme_shows_what_its_command_prints(command):
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    shown = readme.partition("```text")[2].partition("```")[0].splitlines()[-2:]
    printed = [line.split() for line in command("run", "--set", "correlation=0.99")[1].out.splitlines()]
    assert all(line.split() in printed for line in shown)


def test_estimate_draws_stored_trials(command, tmp_path):
    sc.save_trials(sc.simulate(sc.presets.two_neuron(), 50), "trials.nc")
    assert command("estimate", "trials.nc", "--plot", "jump.png")[0] == 0
    assert (tmp_path / "jump.png").read_bytes().startswith(b"\x89PNG")
    assert sc.__version__ in command("--version")[1].out


@pytest.mark.slow
def test_run_shows_rstdp_for_spiking_input(command):
    assert "R-STDP" in command("run", "poisson", "--duration", "20")[1].out


def rows_printed(text):
    """The table's rows, each as its words."""
    return [line.split() for line in text.splitlines() if re.match(r" +\d+ ", line)]


def assert_saved(column, expected):
    """The saved table has these values, at their labels."""
    saved = pd.read_csv("out/effects.csv").set_index(list(expected.dims))[column]
    np.testing.assert_allclose(saved.loc[expected.to_series().index], expected.values.ravel(), rtol=1e-12)


@pytest.mark.parametrize(
    ("model", "options", "asked", "picture"),
    [
        ("two_neuron", "--horizon 40ms --per-spike", {"horizon": 0.04, "per_spike": True}, "discontinuity"),
        ("two_neuron", "--horizon 0.1,20ms --horizon 40ms", {"horizon": [0.1, 0.02, 0.04]}, "time_course"),
        ("two_neuron", "--outcome spikes", {"outcome": "spikes"}, "effect_matrix"),
        pytest.param("delayed_choice", "--neurons 21", {}, "episode_credit", marks=pytest.mark.slow),
    ],
)
def test_run_asks_estimate_and_truth_the_same_question(command, monkeypatch, model, options, asked, picture):
    monkeypatch.setattr(sc.plot, picture, drawing := Mock(wraps=getattr(sc.plot, picture)))
    code, printed = command("run", model, "--duration", "20", *options.split(), "--out", "out")
    assert code == 0
    assert drawing.called
    trials = sc.load_trials("out/trials.nc")
    effects = sc.estimate(trials, **asked)
    truth = sc.true_effect(getattr(sc.presets, model)(), 20, 10, neurons=trials.neuron.values, **asked)
    assert_saved("effect", effects.effect)
    assert_saved("observed", sc.estimate(trials, "observed", **asked).effect)
    assert_saved("at_threshold", truth.at_threshold)
    assert len(rows_printed(printed.out)) == min(effects.effect.size, 20)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1, 30], ids=["weak loops", "strong loops"])
def test_run_estimates_every_neuron_that_it_can_and_prints_those_with_a_truth(command, scale):
    network = sc.presets.recurrent(500)
    sc.save_network(network.set({f"{each.name}.scale": scale for each in network.projections}), "network.npz")
    _, printed = command("run", "network.npz", "--duration", "2", "--replicates", "2", "--out", "out")
    assert "truth is for a seeded sample of 20 of the 500" in printed.err
    table = pd.read_csv("out/effects.csv").fillna({"problem": "", "truth_problem": ""})
    replayed = ~table.truth_problem.str.contains("not in the sample")
    assert len(table) == 500
    assert [int(row[0]) for row in rows_printed(printed.out)] == table.neuron[replayed].tolist()
    assert table.average.notnull().equals(replayed)
    no_drive = table.problem.str.startswith("feedback")
    assert not no_drive[replayed].any()
    assert (no_drive.sum() > 250) == (scale > 1) == (": feedback" in printed.out)


@pytest.mark.parametrize(("se", "replicates"), [(100.0, 2), (1e-6, 10)])
def test_a_samples_truth_takes_all_replicates_only_if_the_estimates_are_as_precise(se, replicates):
    effects = xr.Dataset({"effect": ("neuron", [1.0]), "se": ("neuron", [se])}, {"neuron": [1]})
    settings = RunSettings(sc.presets.two_neuron(), 20, 10, 0, "fused")
    assert _truth_of_sample(settings, effects, {}, 1).replicates == replicates


@pytest.mark.slow
def test_learn_resumes(command):
    whole = json.loads(command("learn", "--duration", "4", "--set", "rule.order=0", "--json")[1].out)
    common = ("learn", "--set", "rule.order=0", "--out", "out")
    assert command(*common, "--duration", "2")[0] == 0
    assert "--resume" in command(*common, "--duration", "4")[0]
    assert json.loads(command(*common, "--duration", "4", "--resume", "--json")[1].out) == whole
    assert sc.load_curves("out/curves.nc").weights[:, -1].values.tolist() == whole["weights"]


def test_learn_fails_on_divergence_and_keeps_the_history(command):
    assert "diverged" in command("learn", "--rate", "1e12", "--out", "out")[0]
    assert sc.load_curves("out/curves.nc").weights[0, 0].values.tolist() == [16, 4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --set correlation=2", "from 0 to 1"),
        ("run --set correlation=nan", "finite"),
        ("run --set window=20.5ms", "whole number of steps"),
        ("run --set window=20mV", "wrong unit"),
        ("run --set corelation=0", "did you mean 'correlation'"),
        ("run --set reward=trace", "one number a window"),
        ("run --set correlation", "KEY=VALUE"),
        ("run --horizon 30ms", "whole windows"),
        ("run --outcome spike", "did you mean 'spikes'"),
        ("run --duration soon", "duration is 'soon'"),
        ("run --replicates 100000000", "GB"),
        ("run two_nueron", "did you mean 'two_neuron'"),
        ("run missing.toml", "No such file"),
        ("learn --rule hebb", "rule 'hebb' is unknown"),
        ("learn --resume", "needs --out"),
    ],
)
def test_bad_input_ends_in_one_line(command, arguments, message):
    code, _ = command(*arguments.split())
    assert message in code
    assert "\n" not in code


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (".5", 0.5),
        ("[12,.5]", [12, 0.5]),
        ("TRUE", True),
        ("10 ms, 20 ms", ["10 ms", "20 ms"]),
        ("0.1,inf", [0.1, float("inf")]),
        ("clip(trace[0], 0, 1)", "clip(trace[0], 0, 1)"),
    ],
)
def test_values_as_people_type_them(text, value):
    assert value_of(text) == value


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


@pytest.mark.slow
def test_an_interrupted_overwrite_keeps_the_old_results_and_resumes(command, monkeypatch):
    new = ("learn", "--duration", "4", "--seed", "1", "--out")
    command(*new, "unbroken")
    command("learn", "--duration", "2", "--out", "out")
    old = files("out")
    with monkeypatch.context() as patch:
        patch.setattr("snn_causal.cli.learn._publish", lambda *_: signal.raise_signal(signal.SIGINT))
        code, printed = command(*new, "out", "--overwrite")
    assert (code, printed.err.count("\n")) == (130, 1)
    assert files("out").items() > old.items()
    assert command(*new, "out", "--resume")[0] == 0
    assert files("out") == files("unbroken")


def test_a_picture_that_fails_leaves_the_old_numbers_beside_the_old_picture(command, monkeypatch):
    def full(*_, **__):
        raise OSError("No space left on device")

    short = ("run", "--duration", "2", "--out", "out")
    command(*short)
    old = files("out")
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", full)
    assert "No space" in command(*short, "--seed", "1", "--overwrite")[0]
    assert files("out") == old
