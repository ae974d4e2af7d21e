"""What the neurons did: voltage traces and rasters."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ..support.checks import choice, number, whole
from .cells import position
from .styling import COLORS, GREY, axes, label_ticks

MOST_LINES = 50  # window edges beyond this would hide the trace
QUANTITIES = {"v": "potential", "s": "trace (Hz)"}


def traces(
    trials: xr.Dataset,
    neuron: Any = 0,
    replicate: int = 0,
    start: float = 0.0,
    stop: float | None = None,
    variable: str = "v",
    ax: Axes | None = None,
) -> Axes:
    """Draw one neuron's potential and reset-free drive against time, or its synaptic trace.

    Parameters
    ----------
    trials : xarray.Dataset
        A result of ``simulate(..., traces=True)``.
    neuron : int or str
        The neuron's label.
    replicate : int
        Which replicate, counted from 0.
    start, stop : float
        In seconds. By default `stop` is one second after `start`.
    variable : {"v", "s"}
        The potential, with the drive and the threshold, or the synaptic trace.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import snn_causal as sc
    >>> trials = sc.simulate(sc.presets.two_neuron(), duration=1, traces=True)
    >>> ax = sc.plot.traces(trials, neuron=0, stop=0.5)
    """
    if choice("variable", variable, QUANTITIES) not in trials:
        raise ValueError("trials hold no full traces; make them with simulate(..., traces=True)")
    start = number("start", start)
    stop = start + 1 if stop is None else number("stop", stop, start)
    found = _replicate(trials, replicate).isel(neuron=position(trials, neuron)).sel(time=slice(start, stop))
    if not found.time.size:
        raise ValueError(f"start is {start}, past the end of the run at {float(trials.time[-1]):g} s")
    ax, time = axes(ax), found.time.values
    if variable == "v":
        ax.plot(time, found.u, color=COLORS["discontinuity"], linewidth=1, label="without reset, u")
        ax.axhline(found.threshold.item(), color=GREY, linestyle=":", linewidth=0.8)
    ax.plot(time, found[variable], color="black", linewidth=0.8, label=f"{QUANTITIES[variable]} {variable}")
    spikes = time[found.spike.values > 0]
    ax.plot(
        spikes,
        np.full(len(spikes), 0.97),
        "v",
        color="black",
        transform=ax.get_xaxis_transform(),
        label="spike",
    )
    window = trials.attrs["window"]
    if (time[-1] - time[0]) / window <= MOST_LINES:
        for edge in np.arange(np.ceil(time[0] / window), time[-1] / window) * window:
            ax.axvline(edge, color=GREY, alpha=0.25, linewidth=0.5, zorder=0)
    ax.margins(x=0, y=0.12)
    ax.set(xlabel="time (s)", ylabel=QUANTITIES[variable])
    if variable == "v":
        ax.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def raster(
    trials: xr.Dataset,
    replicate: int = 0,
    start: float = 0.0,
    stop: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a mark for each spike; without full traces, for each window that has one.

    Parameters
    ----------
    trials : xarray.Dataset
        A result of `simulate` or `as_trials`.
    replicate : int
        Which replicate, counted from 0.
    start, stop : float
        In seconds, or in windows where the trials state no window length. By default, the whole run.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import snn_causal as sc
    >>> ax = sc.plot.raster(sc.simulate(sc.presets.wide(50), duration=2))
    """
    found, window = _replicate(trials, replicate), trials.attrs.get("window")
    if "spike" in found:
        time, spiked = found.time.values, found.spike
    else:
        time = (found["window"].values + 0.5) * window if window else found["window"].values
        spiked = found.spikes if "spikes" in found else found.drive > found.threshold
    stop = time[-1] if stop is None else number("stop", stop)
    shown = (time >= number("start", start, high=stop)) & (time <= stop)
    steps, rows = np.nonzero(spiked.transpose(..., "neuron").values[shown])
    ax, labels = axes(ax), found.neuron.values
    height = np.clip(120 / len(labels), 0.7, 12)
    ax.plot(
        time[shown][steps],
        rows,
        "|",
        color="black",
        markersize=height,
        markeredgewidth=0.7,
        rasterized=len(rows) > 5000,
    )
    ax.set(
        xlabel="time (s)" if window else "window",
        ylabel="neuron",
        xlim=(start, stop),
        ylim=(-0.5, len(labels) - 0.5),
    )
    label_ticks(ax.yaxis, labels)
    return ax


def _replicate(trials: xr.Dataset, replicate: int) -> xr.Dataset:
    if "replicate" not in trials.dims:
        return trials
    return trials.isel(replicate=whole("replicate", replicate, 0, trials.sizes["replicate"] - 1))
