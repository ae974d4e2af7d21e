"""Reward against drive, with the fits whose gap is the effect."""

import textwrap
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ..estimators import estimate, local
from ..trials.table import arrays_of, labels_of
from .cells import position
from .styling import COLORS, GREY, axes, estimator, literal

BINS = 20  # on each side
SHOWN_BANDWIDTHS = 2.5


def discontinuity(
    trials: xr.Dataset,
    neuron: Any = 0,
    effects: xr.Dataset | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw the mean reward ± its standard error in bins of one neuron's drive, and the fit on each side.

    The curves are those of the raw reward, so their gap is the effect of a sharp, unadjusted estimate.
    The title gives the estimate, or why it is withheld.

    Parameters
    ----------
    trials : xarray.Dataset
        A result of `simulate` or `as_trials`.
    neuron : int or str
        The neuron's label.
    effects : xarray.Dataset, optional
        A pooled result of `estimate` on these trials. By default it is computed.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new pyplot figure.
    **options
        Passed to `estimate`, if `effects` is not given.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import snn_causal as sc
    >>> trials = sc.simulate(sc.presets.two_neuron(), duration=100)
    >>> ax = sc.plot.discontinuity(trials, neuron=1)
    """
    arrays, at = arrays_of(trials), position(trials, neuron)
    label = labels_of(trials, "neuron")[at]
    if effects is not None and options:
        raise ValueError(f"effects and {', '.join(options)} were both given; give one or the other")
    effects = estimate(trials, **options) if effects is None else effects
    found = effects.isel(neuron=position(effects, label)) if "neuron" in effects.dims else effects
    if found.effect.size != 1 or found.attrs.get("method") != "discontinuity":
        raise ValueError(
            "effects must be one discontinuity estimate a neuron; use the default method, pooled"
        )
    threshold, reward = float(arrays["threshold"][at]), arrays["reward"].ravel().astype(np.float64)
    drive = arrays["drive"][..., at].ravel()
    margin = np.where(
        np.isnan(reward), np.nan, (drive - np.asarray(threshold, drive.dtype)).astype(np.float64)
    )
    sides = local.split(margin[None], np.full((1, 2), np.inf), np.zeros(1, np.int64))
    width = np.array([[found.bandwidth_below.item(), found.bandwidth_above.item()]])
    outcome = reward[sides.row]
    curves = local.fit(sides, outcome, width, int(found.order), found.kernel).coefficients[0]

    ax, color, problem = axes(ax), COLORS[estimator(found.attrs)], found.problem.item()
    for side, sign in enumerate((-1, 1)):
        stretch = slice(*sides.bounds[side : side + 2])
        distance = sides.distance[stretch]
        if not distance.size:
            continue
        extent = min(np.quantile(distance, 0.99), np.inf if problem else SHOWN_BANDWIDTHS * width[0, side])
        centres, means, errors = _binned(distance, outcome[stretch], extent)
        ax.errorbar(
            threshold + sign * centres, means, errors, fmt="o", color=GREY, markersize=3, linewidth=0.7
        )
        if not problem:
            grid = np.linspace(0, min(width[0, side], distance.max()), 50)
            ax.plot(
                threshold + sign * grid, np.polyval(curves[side, ::-1], grid), color=color, lw=2, zorder=3
            )
            ax.axvspan(threshold, threshold + sign * grid[-1], color=color, alpha=0.08, linewidth=0)
    ax.axvline(threshold, color=GREY, linestyle=":", linewidth=0.8)
    summary = (
        f"effect {found.effect.item():.3g} (95%: {found.ci_low.item():.3g} to {found.ci_high.item():.3g})"
    )
    title = textwrap.fill(f"neuron {label}: {problem or summary.replace('-', '−')}", 52)
    outcome_name = "cost" if trials.attrs.get("goal") == "minimize" else "reward"
    ax.set(xlabel="drive (dotted: threshold)", ylabel=outcome_name)
    ax.set_title(literal(title), fontsize="medium")
    return ax


def _binned(distance: np.ndarray, outcome: np.ndarray, extent: float) -> tuple[np.ndarray, ...]:
    """Mean distance, mean outcome and its standard error, in the bins that hold several windows."""
    near = distance <= extent
    distance, outcome = distance[near], outcome[near]
    bins = int(np.clip(np.sqrt(distance.size) / 2, 1, BINS))
    index = np.minimum(distance / (extent or 1) * bins, bins - 1).astype(int)
    count = np.bincount(index)
    means = np.bincount(index, outcome) / np.maximum(count, 1)
    squares, kept = np.bincount(index, (outcome - means[index]) ** 2), count > 1
    count = count[kept]
    return (
        np.bincount(index, distance)[kept] / count,
        means[kept],
        np.sqrt(squares[kept] / (count * (count - 1))),
    )
