"""Learning curves, receptive fields and a confusion matrix."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

import snn_causal as sc

from .data import CLASSES, SIDE
from .records import Record
from .rewarded import READOUTS

COLORS = {**sc.plot.COLORS, "frozen": "#777777"}
LABELS = {**sc.plot.LABELS, "frozen": "frozen hidden weights"}
_CODINGS = {"currents": "pixels as currents", "spikes": "Poisson-coded pixels"}


def _error_axes(ax: Axes) -> None:
    ticks = [1.5, 2, 3, 5, 10, 20, 30, 50, 80]
    ax.set(xscale="log", yscale="log", xlabel="showings", ylabel="test error (%)")
    limits = ax.get_ylim()
    ax.set_yticks(ticks, map(str, ticks))
    ax.set_yticks([], minor=True)
    ax.set_ylim(limits)
    ax.tick_params(axis="x", which="minor", labelbottom=False)


def learning(curves: pd.DataFrame) -> Figure:
    """A panel for each read-out, and a line for each run. Colour marks the rule, as in the other pictures."""
    readouts = [name for name in READOUTS if name in set(curves.readout)]
    figure = Figure(figsize=(1 + 2.6 * len(readouts), 3.6))
    panels = figure.subplots(1, len(readouts), sharex=True, sharey=True, squeeze=False)[0]
    for ax, readout in zip(panels, readouts, strict=True):
        kinds = curves[curves.readout == readout].groupby(["rule", "budget"])
        for ((rule, budget), points), marker in zip(kinds, cycle("os^Dv")):
            style = {"color": COLORS[rule], "marker": marker, "markersize": 3, "linewidth": 0.7}
            for _, run in points.groupby(["neurons", "correlation", "leak", "rate", "seed"]):
                (line,) = ax.plot(run.showings, 100 - run.accuracy, **style)
            line.set_label(f"{LABELS[rule]}, {budget}")
        ax.set_title(f"{readout} read-out")
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), fontsize=7)
    for ax in panels:
        _error_axes(ax)
        ax.label_outer()
    return figure


def comparison(curves: pd.DataFrame) -> Figure:
    """A row for each coding, and a column for each correlation."""
    codings, correlations = sorted(set(curves.coding)), sorted(set(curves.correlation))
    figure = Figure(figsize=(7.2, 0.4 + 2.2 * len(codings)))
    grid = figure.subplots(len(codings), len(correlations), sharey="row", squeeze=False)
    lines = {}
    for (coding, correlation), panel in curves.groupby(["coding", "correlation"]):
        ax = grid[codings.index(coding), correlations.index(correlation)]
        for rule, line in panel.groupby("rule"):
            (lines[LABELS[rule]],) = ax.plot(line.showings, 100 - line.accuracy, ".-", color=COLORS[rule])
        ax.set_title(f"{_CODINGS[coding]}, c = {correlation:g}")
    for ax in grid.flat:
        _error_axes(ax)
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=len(lines))
    return figure


def mosaic(fields: np.ndarray, columns: int = 10) -> np.ndarray:
    """Fields in a grid, each scaled to its own largest weight, with NaN between them."""
    scaled = fields / np.abs(fields).max(axis=(1, 2), keepdims=True).clip(min=1e-30)
    cells = np.pad(scaled, [(0, -len(fields) % columns), (0, 1), (0, 1)], constant_values=np.nan)
    return cells.reshape(-1, columns, SIDE + 1, SIDE + 1).swapaxes(1, 2).reshape(-1, columns * (SIDE + 1))


def fields(panels: dict[str, Record]) -> Figure:
    columns = min(len(panels), 3)
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(2.5 * columns, 3.1 * rows))
    for place, (title, result) in enumerate(panels.items(), 1):
        ax = figure.add_subplot(rows, columns, place)
        look = (
            {"cmap": "Greys", "vmin": 0}
            if result["study"] == "unsupervised"
            else {"cmap": "RdBu_r", "vmin": -1}
        )
        ax.imshow(mosaic(np.array(result["fields"])), vmax=1, **look)
        ax.set_title(f"{title}\n{result['accuracy']:.1f}% right", fontsize=7)
        ax.set_axis_off()
    return figure


def confusion(title: str, result: Record) -> Figure:
    counts = np.array(result["confusion"])
    figure = Figure(figsize=(4.0, 4.0))
    ax = figure.subplots()
    ax.imshow(counts, cmap="Blues", norm=PowerNorm(0.3))
    for (label, predicted), count in np.ndenumerate(counts):
        color = "white" if count > counts.max() / 4 else "black"
        ax.text(predicted, label, str(count or ""), ha="center", va="center", color=color, fontsize=7)
    ax.set(xticks=range(CLASSES), yticks=range(CLASSES), xlabel="predicted digit", ylabel="true digit")
    ax.set_title(f"{title}: {result['accuracy']:.1f}%")
    return figure
