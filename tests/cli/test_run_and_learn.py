import json
import signal
import sys
from pathlib import Path

import pytest

import snn_causal as sc
from snn_causal.cli import main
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


def test_run_shows_rstdp_for_spiking_input_and_samples_a_recurrent_network(command):
    assert "R-STDP" in command("run", "poisson", "--duration", "20")[1].out
    _, printed = command("run", "recurrent", "--duration", "2", "--replicates", "1", "--json")
    assert "seeded sample of 10 of the 1,000" in printed.err
    assert len(json.loads(printed.out)) == 10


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
