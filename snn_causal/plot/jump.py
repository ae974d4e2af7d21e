"""An outcome against the drive, with the fits whose gap is the effect."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ..estimators import Options, estimate, local
from ..estimators.arrays import runs_of
from ..estimators.outcomes import Sums
from ..trials.horizons import times_of
from ..trials.outcomes import outcome_of
from ..trials.table import arrays_of, labels_of, stimulus_labels
from .cells import conditions, estimates, outcome_name, per_spike_words, picked, position, time_text
from .styling import COLORS, GREY, axes, estimator, literal

BINS = 20  # on each side
SHOWN_BANDWIDTHS = 2.5
TITLE_WIDTH = 52  # letters


def discontinuity(
    trials: xr.Dataset,
    neuron: Any = 0,
    effects: xr.Dataset | None = None,
    ax: Axes | None = None,
    at: Mapping[str, Any] | None = None,
    **options: Any,
) -> Axes:
    """Draw the mean outcome ± its standard error in bins of one neuron's drive, and the fit on each side.

    The outcome is the estimate's own: its target, summed to its horizon, in the windows of its stimulus and
    time. It is not adjusted, so the curves' gap is the effect of a sharp, unadjusted estimate or, with
    `per_spike`, that effect times the net spikes. The title gives the estimate, or why it is withheld.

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
    at : dict, optional
        A label for each dimension of the estimate but `neuron`, such as ``{"stimulus": 0, "time": "40 ms"}``.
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
    >>> ax = sc.plot.discontinuity(trials, horizon="100 ms", outcome="spikes", at={"target": 0})
    """
    place = position(trials, neuron)
    label = labels_of(trials, "neuron")[place]
    if effects is not None and options:
        raise ValueError(f"effects and {', '.join(options)} were both given; give one or the other")
    effects, *others = estimates(estimate(trials, **options) if effects is None else effects)
    if others or effects.sizes.get("replicate", 1) > 1 or effects.attrs.get("method") != "discontinuity":
        raise ValueError(
            "effects must be one discontinuity estimate a neuron; use the default method, pooled"
        )
    found = picked(effects, at, neuron=label)
    threshold, margin, sums = _windows_behind(trials, place, effects, found, options.get("outcome"))
    sides = local.split(margin[None], np.full((1, 2), np.inf), np.zeros(1, np.int64))
    width = np.array([[found.bandwidth_below.item(), found.bandwidth_above.item()]])
    outcome = sums[sides.row]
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
    ax.set(xlabel="drive (dotted: threshold)", ylabel=outcome_name(found) + _summed_to(trials, found))
    heading = ", ".join([literal(f"neuron {label}"), *conditions(found, ("stimulus", "time"))])
    title = (
        textwrap.fill(f"{heading}: {literal(problem)}", TITLE_WIDTH) if problem else _title(heading, found)
    )
    ax.set_title(title, fontsize="medium")
    return ax


def _windows_behind(
    trials: xr.Dataset, place: int, effects: xr.Dataset, found: xr.Dataset, outcome: Any
) -> tuple[float, np.ndarray, np.ndarray]:
    """The threshold, and each window's margin and summed outcome, for the cell `found` of `effects`.

    The margin is NaN in the windows that this estimate does not use. `outcome` is what `estimate` was given,
    or None if only its result is known.
    """
    settings, arrays, window = effects.attrs, arrays_of(trials), trials.attrs.get("window")
    if outcome is None:
        outcome = settings.get("outcome", "reward")
        if outcome not in trials.variables:
            raise ValueError(f"effects is of {outcome!r}, which the trials lack; give outcome= in its place")
    name, values, targets = outcome_of(trials, outcome, arrays)
    horizons = np.atleast_1d(effects.horizon).tolist() if "horizon" in effects else settings.get("horizon")
    flags = {flag: bool(settings.get(flag)) for flag in ("adjust", "per_spike")}
    options = Options(horizon=horizons, outcome=name, **flags)  # type: ignore[arg-type]
    with np.errstate(all="ignore"):
        runs = runs_of(arrays | {name: values}, options, None, None, 0, window)

    used = runs.outcomes.usable.ravel()
    if "stimulus" in found.coords:
        used = used & (stimulus_labels(trials, arrays["stimulus"]).ravel() == found.stimulus.item())
    if "time" in found.coords and runs.outcomes.episodes:
        used = used & (times_of(runs.outcomes.episodes.place.ravel(), window) == found.time.item())
    drive = runs.arrays["drive"][0, :, place]
    threshold = runs.threshold[0, place]
    margin = np.where(used, drive - drive.dtype.type(threshold), np.nan).astype(np.float64)

    if targets is not None:
        values = values[..., targets.tolist().index(found.target.item())]
    span = runs.outcomes.spans[
        position(effects, found.horizon.item(), "horizon") if "horizon" in effects else 0
    ]
    column = np.nan_to_num(values.astype(np.float64)).reshape(1, -1, 1)
    return threshold, margin, Sums(column, runs.outcomes.stops).at(np.arange(column.size), span)


def _summed_to(trials: xr.Dataset, found: xr.Dataset) -> str:
    """The words that follow an outcome's name, if it is more than the window's own."""
    if "horizon" in found.coords:
        return f", to {time_text(found, found.horizon.item())}"
    return ", to the episode's end" * ("episode" in trials.variables)


def _title(heading: str, found: xr.Dataset) -> str:
    """The heading and the estimate, on one line if they fit."""
    effect, low, high = (found[each].item() for each in ("effect", "ci_low", "ci_high"))
    numbers = f"{effect:.3g} (95%: {low:.3g} to {high:.3g})".replace("-", "−")
    summary = f"effect{per_spike_words(found)} {numbers}"
    if "net_spikes" in found:
        heading += f", with {found.net_spikes.item():.3g} net spikes".replace("-", "−")
    fits = len(f"{heading}: {summary}") <= TITLE_WIDTH
    return f"{heading}: {summary}" if fits else f"{heading}:\n{summary}"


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
