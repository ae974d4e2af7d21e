"""Root mean squared errors on the same runs: python -m experiments.benchmarks.estimator_error [CASE...]"""

import sys

import numpy as np
import pandas as pd
import xarray as xr
from rdrobust import rdrobust

import snn_causal as sc

CASES = {  # network, runs of 100 s, runs for the truth, neurons judged
    "c=0.5": (sc.presets.two_neuron(correlation=0.5), 500, 200, 2),
    "c=0.99": (sc.presets.two_neuron(correlation=0.99), 500, 200, 2),
    **{
        f"{ms}ms,c={c}": (sc.presets.two_neuron(correlation=c, window=ms / 1000), 500, 1000, 2)
        for ms, c in ((40, 0.5), (60, 0.99), (100, 0.5))
    },
    "N=10": (sc.presets.wide(10), 50, 100, 10),
    "N=50": (sc.presets.wide(50), 20, 50, 25),
    "N=1000": (sc.presets.wide(1000), 5, 10, 100),
}


def rival(trials: xr.Dataset) -> np.ndarray:
    """rdrobust with its defaults, over (replicate, neuron)."""
    return np.array(
        [
            [rdrobust(reward, drive.astype(float), c=1.0).coef.iloc[0, 0] for drive in drives.T]
            for reward, drives in zip(trials.reward.values, trials.drive.values, strict=True)
        ]
    )


def errors(name: str) -> pd.DataFrame:
    """A column for each of a pair's neurons, or one for a wide layer's neurons together."""
    network, runs, truth_runs, count = CASES[name]
    everyone, judged = sc.simulate(network, 100, runs, seed=1), list(range(count))
    trials = everyone.isel(neuron=judged)
    truth = sc.true_effect(network, 100, truth_runs, seed=0, neurons=judged, sample=0.02).at_threshold.values
    estimates = {
        "the paper's constant model, p = 0.1": sc.estimate(
            trials, order=0, kernel="uniform", bandwidth=0.1, pool=False, check=False
        ).effect.values,
        "rdrobust": rival(trials),
        "default": sc.estimate(everyone, pool=False).effect.values[:, judged],
        "adjust=True": sc.estimate(everyone, pool=False, adjust=True).effect.values[:, judged],
    }
    squares = {label: np.nanmean((each - truth) ** 2, axis=0) for label, each in estimates.items()}
    grid = sc.bias_variance(trials, truth, kernel="uniform").mse.values.reshape(-1, count)
    if count > 2:
        squares = {label: each.mean(keepdims=True) for label, each in squares.items()}
        grid = grid.mean(axis=1, keepdims=True)
    squares["the paper's best, with hindsight"] = np.nanmin(grid, axis=0)
    columns = [name] if count > 2 else [f"{name}, neuron {neuron}" for neuron in judged]
    return np.sqrt(pd.DataFrame(squares, columns).T)


if __name__ == "__main__":
    table = pd.concat([errors(case) for case in sys.argv[1:] or CASES], axis=1)
    table.loc["default / rdrobust"] = table.loc["default"] / table.loc["rdrobust"]
    table.loc["adjusted / the paper's best"] = (
        table.loc["adjust=True"] / table.loc["the paper's best, with hindsight"]
    )
    print(table.to_string(float_format="%.3g"))
