"""Beyond the paper: how bias and variance trade off over the bandwidth and the number of windows."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import snn_causal as sc

from .claims import Claim
from .tables import Tables, rows

NETWORK = sc.presets.two_neuron(correlation=0.75)
BLUE = sc.plot.COLORS["discontinuity"]
CLAIMS: list[Claim] = []


def measure(seed: int, quick: bool) -> Tables:
    windows, runs = ([500, 1000, 2000], 10) if quick else ([500, 1500, 5000, 15_000, 50_000], 200)
    trials = sc.simulate(NETWORK, windows[-1] * NETWORK.window, runs, seed, neurons=0)
    truth = sc.true_effect(NETWORK, 500, runs // 2, seed + 1, neurons=0)
    errors = sc.bias_variance(trials, truth, np.geomspace(0.01, 1, 15), windows=windows, kernel="uniform")
    errors = errors.squeeze("neuron")
    parts = ["bias_squared", "variance", "mse", "n_estimates"]
    return {
        "fixed": rows(errors[parts].where(errors.n_estimates == runs)),  # only where every run has a fit
        "automatic": rows(errors[[f"auto_{name}" for name in ("bandwidth", *parts)]]),
    }


def draw(tables: Tables) -> Figure:
    figure, ax = sc.plot.panels("ABC;DEF", 5, sharey=True)
    for order, letters in enumerate(("ABC", "DEF")):
        fixed, automatic = (tables[name].query(f"order == {order}") for name in ("fixed", "automatic"))
        parts, totals, trend = (ax[letter] for letter in letters)
        middle = automatic.iloc[len(automatic) // 2]
        split(parts, fixed.query(f"windows == {middle.windows}").set_index("bandwidth"), "")
        mark(parts, middle.auto_bandwidth, middle.auto_mse, BLUE)
        parts.set(title=f"{middle.windows:,.0f} windows", xlabel="bandwidth $p$")
        parts.set_ylabel(f"{('Constant', 'Linear')[order]} model: squared error")
        for row, color in zip(automatic.itertuples(), sc.plot.shades(BLUE, len(automatic)), strict=True):
            part = fixed.query(f"windows == {row.windows}")
            totals.plot(part.bandwidth, part.mse, color=color, label=f"{row.windows:,.0f}")
            mark(totals, row.auto_bandwidth, row.auto_mse, color, label=None)
        totals.set(title="By number of windows", xlabel="bandwidth $p$", xscale="log")
        split(trend, automatic.set_index("windows"), "auto_")
        trend.plot(
            fixed.groupby("windows").mse.min(), "_", color="black", ms=8, label="best bandwidth, in hindsight"
        )
        trend.set(title="At the automatic bandwidth", xlabel="windows", yscale="log")
    ax["B"].legend(ncols=3, loc="lower center", handlelength=1, columnspacing=0.8, handletextpad=0.4)
    keys = {key.get_label(): key for letter in "AC" for key in ax[letter].get_legend_handles_labels()[0]}
    figure.legend(handles=list(keys.values()), loc="outside lower center", ncols=5, columnspacing=1.2)
    return figure


def split(ax: Axes, table: pd.DataFrame, prefix: str) -> None:
    ax.plot(table[f"{prefix}mse"], color=BLUE, lw=1.8, label="mean squared error")
    resolution = table[f"{prefix}variance"] / table[f"{prefix}n_estimates"]
    bias = table[f"{prefix}bias_squared"].clip(lower=resolution)
    ax.plot(bias, "--", color="0.35", lw=1, label="bias², or its noise floor")
    ax.plot(table[f"{prefix}variance"], ":", color="0.35", label="variance")
    ax.set_xscale("log")


def mark(
    ax: Axes, bandwidth: float, error: float, color: str, label: str | None = "automatic bandwidth"
) -> None:
    ax.plot(bandwidth, error, "o", color=color, mfc="white", ms=4.5, zorder=3, label=label)
