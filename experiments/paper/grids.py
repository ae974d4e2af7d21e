"""Estimates over the grid of both weights, as Figs 3C to 3F, S1 and the exact truth use them."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

import snn_causal as sc

from .bandwidths import PAPER_FIT
from .tables import rows

WEIGHTS = ["w1", "w2"]
QUADRATIC = sc.presets.two_neuron(window=0.05, reward="(-0.03*trace[0] + 0.02*trace[1] - 4)**2")
CONSTANT = PAPER_FIT | {"order": 0, "bandwidth": 0.03}
EDGES = np.linspace(0, 1, 21)


def over_weights(network: sc.Network, seed: int, quick: bool, repeats: int = 5, **options: Any) -> xr.Dataset:
    """500 s at each point. All points hear the same noise, so only whole repeats are independent."""
    weights = range(2, 21, 3 if quick else 1)
    grid = {"weights[0]": weights, "weights[1]": weights} | options.pop("axes", {})
    options = {"pool": False, "truth": False} | options
    found = sc.sweep(network, grid, 25 if quick else 500, repeats, seed, **options)
    return found.rename({"weights[0]": "w1", "weights[1]": "w2"})


def truth(network: sc.Network, seed: int, quick: bool, repeats: int = 1) -> xr.Dataset:
    """By replay, on other noise than the estimates'."""
    return over_weights(
        network, seed + 1, quick, repeats, truth=True, pool=True, estimate={"method": "observed"}
    )


def length(vectors: xr.DataArray) -> xr.DataArray:
    return (vectors**2).sum("neuron", skipna=False) ** 0.5


def relative_error(estimate: xr.DataArray, target: xr.DataArray) -> xr.DataArray:
    """A point without an estimate counts as the worst. One without a truth is left out."""
    return (length(estimate - target) / length(target)).fillna(1e9).where(length(target).notnull())


def angle(estimate: xr.DataArray, target: xr.DataArray) -> xr.DataArray:
    """In degrees, from 0 to 180."""
    cosine = (estimate * target).sum("neuron", skipna=False) / (length(estimate) * length(target))
    return np.degrees(np.arccos(cosine.clip(-1, 1)))


def histogram(errors: xr.DataArray) -> pd.DataFrame:
    """The share of points in each bin, in %. The last bin takes all errors of 1 and more."""
    edges = xr.DataArray(EDGES, {"error": EDGES})
    beyond = (errors >= edges).sum([*WEIGHTS, "replicate"]) / errors.count([*WEIGHTS, "replicate"])
    return rows(100 * (beyond - beyond.shift(error=-1, fill_value=0)).rename("share"))


def draw_histogram(ax: Axes, table: pd.DataFrame, key: str, **style: Any) -> None:
    style = {"color": sc.plot.COLORS[key], "label": sc.plot.LABELS[key]} | style
    ax.stairs(table.share, [*EDGES, 1.05], lw=1.2, **style)
    ax.stairs(table.share, [*EDGES, 1.05], fill=True, alpha=0.12, color=style["color"])
    ax.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", "0.25", "0.5", "0.75", "≥ 1"])
    ax.set(xlabel="relative error", ylabel="share of weight pairs (%)")


def draw_cost(ax: Axes, table: pd.DataFrame) -> Any:
    """Filled contours of the log of the column `cost` over both weights."""
    cost = np.log10(table.pivot(index="w2", columns="w1", values="cost"))
    ax.set(xlabel="weight $w_1$", ylabel="weight $w_2$", xticks=range(2, 21, 6), yticks=range(2, 21, 6))
    levels = np.arange(-4.4, -2.59, 0.2)
    return ax.contourf(
        cost.columns,
        cost.index,
        cost,
        levels,
        colors=[str(grey) for grey in np.linspace(0.58, 1, len(levels) + 1)],
        extend="both",
    )
