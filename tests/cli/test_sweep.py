import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import xarray as xr
from typer.testing import CliRunner

import snn_causal as sc
from snn_causal.cli import app
from snn_causal.sweeps.files import load_plan
from snn_causal.sweeps.shapes import shapes_of

SMALLEST = """
model = "two_neuron"
duration = 10
replicates = 2
seed = 1
[grid]
correlation = [0.0, 0.5, 0.9]
window = ["20 ms", "50 ms"]
"""
LONG = "duration = 100\n[grid]\nwindow = {from = '10 ms', to = '49 ms', count = 40}\nweights = [8, 12, 16]"


def invoke(folder, text, *options):
    (folder / "sweep.toml").write_text(text)
    return CliRunner().invoke(app, ["sweep", str(folder / "sweep.toml"), *options], catch_exceptions=False)


def test_the_smallest_file(tmp_path):
    out = tmp_path / "out"
    foretold = invoke(tmp_path, SMALLEST, "--out", str(out), "--dry-run").stdout
    assert all(text in foretold for text in ("6 points", "To run: 6", "Time: about", "Memory: about"))
    assert not out.exists()
    assert invoke(tmp_path, SMALLEST, "--out", str(out)).exit_code == 0
    expected = sc.sweep("two_neuron", {"correlation": [0, 0.5, 0.9], "window": [0.02, 0.05]}, 10, 2, 1)
    xr.testing.assert_equal(xr.load_dataset(out / "results.nc"), expected)
    assert (out / "results.png").read_bytes().startswith(b"\x89PNG")
    grown = SMALLEST.replace("0.9]", "0.9, 1]")
    assert "To run: 2 (6 are stored)" in invoke(tmp_path, grown, "--out", str(out), "--dry-run").stdout


def test_dotted_keys_ranges_and_a_model_file_beside_the_sweep(tmp_path):
    model = "reward = 'k*trace[0]'\n[constants]\nk = 1\n[layers.cells]\nsize = 2\ncorrelation = 0.5"
    (tmp_path / "pair.toml").write_text(model)
    text = """model = "pair.toml"
        duration = "2 s"
        settings.cells.weights = 14
        grid.reward.k = [1, 2]
        grid.cells.tau = { from = "100 ms", to = "1 s", count = 2, scale = "log" }"""
    invoke(tmp_path, text, "--out", str(tmp_path))
    grid = {"reward.k": [1, 2], "cells.tau": [0.1, 1.0]}
    expected = sc.sweep(tmp_path / "pair.toml", grid, 2, settings={"weights": 14})
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "results.nc"), expected)
    (tmp_path / "pair.toml").write_text(model.replace("0.5", "0.6"))
    with pytest.raises(ValueError, match="other settings: network"):
        invoke(tmp_path, text, "--out", str(tmp_path))


def test_labelled_models_move_with_another_axis(tmp_path):
    (tmp_path / "pair.toml").write_text("reward = 'trace[0]'\n[layers.cells]\nsize = 2")
    text = """together = ["model", "duration"]
        [grid]
        model = { mine = "pair.toml", paper = "two_neuron" }
        duration = [2, 4]"""
    assert "2 points: model with duration (2)" in invoke(tmp_path, text, "--dry-run").stdout
    invoke(tmp_path, text, "--out", str(tmp_path))
    results = xr.load_dataset(tmp_path / "results.nc")
    assert results.rate.sel(model="paper").values.tolist() == sc.sweep(duration=4).rate.values.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("duration = 1", "grid is missing"),
        ("replicate = 2\n[grid]", "did you mean 'replicates'"),
        ("version = 2\n[grid]", "reads version 1"),
        ("[grid]\nweights[0] = [1]", "quote a key"),
        ("[grid]\ncorrelation = [0]\nseed = 1", "belong to the whole sweep"),
        ("[grid]\ncorrelation = [0, 2]", "correlation = 2"),
    ],
)
def test_bad_files_are_refused(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        invoke(tmp_path, text, "--out", str(tmp_path / "out"))
    assert not (tmp_path / "out").exists()


def test_the_examples_are_valid():
    plans = [
        load_plan(path) for path in (Path(__file__).parents[2] / "experiments" / "sweeps").glob("*.toml")
    ]
    assert len(plans) == 3
    assert all(sum(len(shape.points) for shape in shapes_of(plan)) == plan.points for plan in plans)


@pytest.fixture(scope="module")
def undisturbed():
    grid = {"window": {"from": 0.01, "to": 0.049, "count": 40}, "weights": [8, 12, 16]}
    return sc.sweep(grid=grid, duration=100)


def started(folder):
    if not (folder / "sweep.toml").exists():
        (folder / "sweep.toml").write_text(LONG)
    command = [sys.executable, "-m", "snn_causal", "sweep", "sweep.toml", "--out", "out"]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)


def parts(folder):
    return set(folder.glob("out/parts/[!.]*.npz"))


@pytest.mark.slow
def test_signals_at_random_moments_lose_only_the_work_in_flight(tmp_path, undisturbed):
    moments = random.Random(0)
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGKILL):
        before = parts(tmp_path)
        with started(tmp_path) as process:
            while parts(tmp_path) == before and process.poll() is None:
                time.sleep(0.002)
            time.sleep(moments.uniform(0, 0.1))
            process.send_signal(stop)
            said = process.communicate()[1]
        assert process.returncode == (130 if stop == signal.SIGINT else -stop), said
        assert stop == signal.SIGKILL or ("run the same command" in said and "Traceback" not in said)
        assert before < parts(tmp_path)
    with started(tmp_path) as process:
        assert "damaged" not in process.communicate()[1]
    assert len(parts(tmp_path)) == 40  # one a window: no stored work was done again
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "out" / "results.nc"), undisturbed)
