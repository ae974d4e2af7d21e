"""`sc.estimate` beside rdrobust, with defaults: python -m experiments.benchmarks.estimator_speed"""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from rdrobust import rdrobust

import snn_causal as sc

from .timing import best_time

RIVAL_SCRIPT = (
    "import sys, pandas; from rdrobust import rdrobust; table = pandas.read_csv(sys.argv[1]); "
    "print(rdrobust(table.reward, table.drive, c=1))"
)


def rival_time(trials: xr.Dataset) -> float:
    reward, drives = trials.reward.values.ravel(), trials.drive.values.reshape(-1, trials.sizes["neuron"])
    drives = drives.T.astype(float, order="C")
    rdrobust(reward[:5000], drives[0, :5000], c=1.0)
    started = time.perf_counter()
    for drive in drives:
        rdrobust(reward, drive, c=1.0)
    return time.perf_counter() - started


def compare(label: str, trials: xr.Dataset) -> None:
    ours, alone = (best_time(partial(sc.estimate, trials, threads=count)) for count in (None, 1))
    theirs = rival_time(trials)
    print(f"{label:22} {ours:.4f} s (1 thread: {alone:.4f})  rdrobust {theirs:.3f} s  ×{theirs / ours:.1f}")


def growth(trials: xr.Dataset) -> None:
    seconds = best_time(partial(sc.estimate, trials), 2)
    tracemalloc.start()
    sc.estimate(trials)
    peak, windows = tracemalloc.get_traced_memory()[1], trials.reward.size
    tracemalloc.stop()
    print(f"{windows:12,} windows {seconds:8.3f} s  {peak / windows:.0f} bytes a window")


def scaling() -> None:
    """Ten times the neurons, and three times the stimuli with as many windows for each."""
    for size in (1000, 10_000):
        trials = sc.simulate(sc.presets.wide(size), 100, seed=1)
        print(f"{size:6,} neurons {best_time(partial(sc.estimate, trials), 2):.2f} s")
    for count in (100, 300):
        stimulus = sc.Stimulus({"neurons.x": np.linspace(0, 0.5, count)})
        trials = sc.simulate(replace(sc.presets.two_neuron(), stimulus=stimulus), 40 * count, seed=1)
        seconds = best_time(partial(sc.estimate, trials, by_stimulus=True, adjust=True), 2)
        print(f"{count:6} stimuli {seconds:.2f} s")


def matrix() -> None:
    """Every neuron's effect on every neuron, beside that on the reward; and windows ten times as many."""
    trials = sc.simulate(sc.presets.recurrent(), 100, seed=1)
    questions = {
        "the reward": {},
        "the matrix": {"outcome": "spikes"},
        "the matrix to 100 ms": {"outcome": "spikes", "horizon": 0.1},
        "the reward at 3 horizons": {"horizon": [0.02, 0.1, 0.5]},
    }
    for label, question in questions.items():
        job = partial(sc.estimate, trials, **question)
        both, alone = (best_time(partial(job, threads=count), 2) for count in (None, 1))
        tracemalloc.start()
        size = job().nbytes
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        memory = f"peak {peak / 1e6:.0f} MB for a result of {size / 1e6:.1f} MB"
        print(f"{label:25} {both:.2f} s (1 thread: {alone:.2f})  {memory}")
    short = sc.simulate(sc.presets.recurrent(window=0.002), 100, seed=1)
    print(f"1,000 neurons × 50,000 windows: {best_time(partial(sc.estimate, short), 1):.2f} s")


def command_line(trials: xr.Dataset) -> None:
    """From a CSV file to a printed result, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        pd.DataFrame({name: trials[name].values.ravel() for name in ("drive", "reward")}).to_csv(
            path, index=False
        )
        ours = [
            "-m",
            "snn_causal",
            "estimate",
            path,
            "--drive",
            "drive",
            "--reward",
            "reward",
            "--threshold",
            "1",
        ]
        run = partial(subprocess.run, check=True, capture_output=True)
        times = [
            best_time(partial(run, [sys.executable, *each]), 1) for each in (ours, ["-c", RIVAL_SCRIPT, path])
        ]
    print(f"command, {trials.reward.size:9,} rows {times[0]:8.2f} s  a script on rdrobust {times[1]:.2f} s")


if __name__ == "__main__":
    wide = sc.simulate(sc.presets.wide(), 100, seed=1)
    long = sc.simulate(sc.presets.two_neuron(), 100, 2000, seed=1, neurons=[0])
    small, million = (long.isel(replicate=slice(count)) for count in (1, 200))
    compare("1 neuron × 5,000", small)
    compare("1,000 neurons × 5,000", wide)
    compare("1 neuron × 1,000,000", million)
    fixed = {"order": 0, "kernel": "uniform", "bandwidth": 0.1, "check": False}
    for options in (fixed, {"adjust": True}):
        seconds = best_time(partial(sc.estimate, wide, **options), 1)
        print(f"1,000 neurons × 5,000, {options}: {seconds:.3f} s")
    for table in (million, long):
        growth(table)
    scaling()
    matrix()
    for table in (small, million):
        command_line(table)
