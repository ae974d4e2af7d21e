"""Neuron 1's estimate against the bandwidth, as Figs 3A, 3B and S2 show it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

import snn_causal as sc

from .tables import Tables, curve, summary

CORRELATIONS = [0.01, 0.25, 0.5, 0.75, 0.99]
BANDWIDTHS = np.geomspace(0.01, 1, 10).round(3)
PAPER_FIT = {"kernel": "uniform", "check": False}


def measure(seed: int, quick: bool, one_sided: bool = False) -> Tables:
    widths = [(width, np.inf) for width in BANDWIDTHS.tolist()] if one_sided else BANDWIDTHS
    grid = {"correlation": CORRELATIONS, "order": [0, 1], "bandwidth": widths}
    duration, runs = (50, 5) if quick else (100, 50)
    found = sc.sweep("two_neuron", grid, duration, runs, seed, estimate=PAPER_FIT, pool=False, neurons=0)
    found = found.assign_coords(bandwidth=BANDWIDTHS).squeeze("neuron")
    error = 100 * (found.effect.sel({"method": "discontinuity"}) / found.at_threshold - 1)
    toward_bias = error * np.sign(error.mean("replicate"))
    return {
        "effect": summary(found.effect),
        "truth": summary(found.at_threshold, over="correlation"),
        "bias": summary(error, extra_se=100 * found.at_threshold_se / found.at_threshold),
        "linear gain": summary(toward_bias.sel(order=0) - toward_bias.sel(order=1)),
    }


def draw(constant: Axes, linear: Axes, tables: Tables, xlabel: str = "bandwidth $p$") -> None:
    blues, oranges = (sc.plot.shades(sc.plot.COLORS[key], 5) for key in ("discontinuity", "observed"))
    for order, ax in enumerate([constant, linear]):
        effects = tables["effect"].query(f"order == {order}").groupby("correlation")
        for (_, part), blue, orange in zip(effects, blues, oranges, strict=True):
            local, observed = (rows for _, rows in part.groupby("method"))
            curve(ax, local, "bandwidth", "sd", color=blue)
            ax.axhline(observed["mean"].iloc[0], color=orange, ls="--", lw=1)
        ax.axhline(tables["truth"]["mean"].item(), color=sc.plot.COLORS["truth"], ls=":", zorder=3)
        ax.set(xscale="log", xlim=(0.01, 1), ylim=(3.3, 7), xlabel=xlabel)
        ax.set(title=["Constant model", "Linear model"][order], ylabel=r"effect $\beta_1$ (mean ± SD)")
    legend(constant.figure, {"discontinuity": "-", "observed": "--", "truth": ":"})


def legend(figure: Any, lines: dict[str, str]) -> None:
    """Hue and line style tell the estimator, and darkness the correlation."""
    keys = [
        Line2D([], [], color=sc.plot.COLORS[key], ls=ls, label=sc.plot.LABELS[key])
        for key, ls in lines.items()
    ]
    for correlation, grey in zip(CORRELATIONS, sc.plot.shades("0.45", 5), strict=True):
        keys.append(Line2D([], [], color=grey, lw=3, label=f"$c$ = {correlation}"))
    figure.legend(
        handles=keys,
        loc="outside upper center",
        ncols=8,
        handlelength=1.5,
        columnspacing=1.2,
        handletextpad=0.5,
    )
