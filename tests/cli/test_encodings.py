"""Output in cp1252, which is what Windows gives a program whose output goes to a file or a pipe."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.slow
FOLDER = "θ résultats"  # cp1252 has the é and lacks the θ
ESCAPED = r"\u03b8 résultats"


@pytest.fixture
def python(tmp_path):
    """Run Python in a folder of its own, and give what it prints."""

    def run(*arguments):
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="cp1252")
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_every_preset_prints(python):
    code = "import snn_causal as sc\nfor name in sc.presets.__all__: print(getattr(sc.presets, name)())"
    assert "Network xor" in python("-c", code)


def test_a_network_with_greek_in_its_users_text_prints(python):
    code = """
import snn_causal as sc
neuron = sc.Neuron("dv/dt = (2 - v) / (10*ms) : 1  # τ is 10 ms", "v > 1", "v = 0")
print(sc.Network([sc.Layer("cells", 2, neuron)], "trace[0]", name="θ"))
"""
    assert r"# \u03c4 is 10 ms" in python("-c", code)


@pytest.mark.parametrize("command", ["", "run", "estimate", "sweep", "learn", "teach"])
def test_help(python, command):
    assert "Usage" in python("-m", "snn_causal", *command.split(), "--help")


@pytest.mark.parametrize(
    "command",
    ["run --duration 20 --out", "learn --duration 2 --out", "sweep grid.toml --out", "teach --copy"],
)
def test_a_command_names_its_folder(python, tmp_path, command):
    (tmp_path / "grid.toml").write_text('model = "two_neuron"\nduration = 10\n[grid]\ncorrelation = [0, 0.5]')
    assert ESCAPED in python("-m", "snn_causal", *command.split(), FOLDER)
    assert any((tmp_path / FOLDER).iterdir())


def test_estimate_names_its_neurons(python, tmp_path):
    drive, noise = np.random.default_rng(0).standard_normal((2, 2000))
    pd.DataFrame({"θ": drive, "reward": (drive > 0) + noise}).to_csv(tmp_path / "table.csv", index=False)
    options = ["--drive", "θ", "--reward", "reward", "--threshold", "0"]
    assert r"\u03b8" in python("-m", "snn_causal", "estimate", "table.csv", *options)
