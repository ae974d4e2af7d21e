"""Learning curves."""

import json
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes

from ..support.checks import shown
from .styling import COLORS, GREY, LABELS, axes, literal

POINTS = 50
MOST_WEIGHTS, NAMED_WEIGHTS = 200, 6


def band(ax: Axes, x: np.ndarray, runs: np.ndarray, **style: Any) -> None:
    """Draw the mean over runs as a line, with its standard error shaded.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        Where to draw.
    x : numpy.ndarray
        The places across.
    runs : numpy.ndarray
        Over (run, x). NaN is left out.
    **style
        Passed to Matplotlib's `plot`.

    Examples
    --------
    >>> import snn_causal as sc
    >>> curves = sc.learn(sc.presets.banana(), duration=20, runs=5)
    >>> figure, ax = sc.plot.panels("a", height=2.5)
    >>> sc.plot.band(ax["a"], curves.time.values, curves.reward.values, color="black")
    """
    values = xr.DataArray(runs, dims=("run", "x"))
    mean, count = values.mean("run"), values.count("run")
    (line,) = ax.plot(x, mean, **style)
    if len(runs) > 1:
        error = np.sqrt(((values - mean) ** 2).sum("run") / (count * (count - 1)).where(count > 1))
        ax.fill_between(x, mean - error, mean + error, color=line.get_color(), alpha=0.2, linewidth=0)


def learning(*curves: xr.Dataset, ax: Axes | None = None) -> Axes:
    """Draw the reward against time: the mean over runs, with its standard error shaded.

    Parameters
    ----------
    *curves : xarray.Dataset
        Results of `learn`. Each gets a line in its rule's colour.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import snn_causal as sc
    >>> curves = sc.learn(sc.presets.banana(), duration=20, runs=5)
    >>> ax = sc.plot.learning(curves)
    """
    _require_curves(*curves)
    ax = axes(ax)
    for result in curves:
        reward = result.reward.isel(time=slice(1, None))
        reward = reward.coarsen(time=max(reward.sizes["time"] // POINTS, 1), boundary="trim").mean()  # type: ignore[attr-defined]
        label = literal(LABELS.get(result.rule, result.rule))
        band(ax, reward.time.values, reward.values, color=COLORS.get(result.rule, GREY), label=label)
        name = "cost" if result.goal == "minimize" else "reward"
        has_episodes = json.loads(result.attrs.get("network", "{}")).get("episode")
        ax.set(xlabel="time (s)", ylabel=f"{name} of an episode" if has_episodes else name)
    ax.legend()
    return ax


def weights(curves: xr.Dataset, ax: Axes | None = None) -> Axes:
    """Draw learning weights against time.

    Up to six are means over runs, with their standard errors shaded. Of more, the first run's are drawn,
    and at most 200, with a colour for each projection or layer if several learn.

    Parameters
    ----------
    curves : xarray.Dataset
        A result of `learn`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import snn_causal as sc
    >>> curves = sc.learn(sc.presets.banana(), duration=20, runs=5)
    >>> ax = sc.plot.weights(curves)
    """
    _require_curves(curves)
    ax, count, time = axes(ax), curves.sizes["weight"], curves.time.values
    if count <= NAMED_WEIGHTS:
        for place, color in enumerate(colormaps["viridis"](np.linspace(0, 0.8, count))):
            band(ax, time, curves.weights.values[..., place], color=color, label=f"weight {place}")
        ax.legend()
    else:
        _draw_many_weights(ax, curves)
    ax.set(xlabel="time (s)", ylabel="weight" if count <= NAMED_WEIGHTS else "weights of run 0")
    return ax


def _draw_many_weights(ax: Axes, curves: xr.Dataset) -> None:
    """An even sample of the first run's weights, in which each owner has the same room."""
    owners = list(dict.fromkeys(curves.owner.values.tolist()))
    colors = colormaps["viridis"](np.linspace(0, 0.7, len(owners))) if len(owners) > 1 else [GREY]
    for owner, color in zip(owners, colors, strict=True):
        own = curves.weights.values[0][:, curves.owner.values == owner]
        stride = -(-own.shape[1] * len(owners) // MOST_WEIGHTS)
        ax.plot(curves.time.values, own[:, ::stride], color=color, linewidth=0.5, alpha=0.5)
        if len(owners) > 1:
            ax.plot([], [], color=color, label=literal(owner))
    if len(owners) > 1:
        ax.legend()


def _require_curves(*curves: Any) -> None:
    if not curves or not all(isinstance(each, xr.Dataset) and "rule" in each.attrs for each in curves):
        raise TypeError(f"curves is {shown(curves)}; give results of learn")
