"""Effects through time: against the horizon, and against the time in an episode."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from .cells import common_name, conditions, estimates, phases, picked, truth_for
from .headings import head
from .panels import shades
from .styling import COLORS, GREY, LABELS, MARKERS, axes, counted, estimator, literal, truth_label

STIMULUS_MARKERS = "osv^DP"


def time_course(
    effects: xr.Dataset | Sequence[xr.Dataset],
    neuron: Any = 0,
    truth: xr.Dataset | None = None,
    ax: Axes | None = None,
    at: Mapping[str, Any] | None = None,
) -> Axes:
    """Draw one neuron's effect and its 95% interval against the horizon.

    Parameters
    ----------
    effects : xarray.Dataset or a list of them
        Results of `estimate` with a list of horizons. The legend counts each one's withheld estimates.
    neuron : int or str
        The neuron's label.
    truth : xarray.Dataset, optional
        A result of `true_effect` with the same options, drawn as a dotted line. Its horizons may differ.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new pyplot figure.
    at : dict, optional
        A label for each other dimension of `effects`, such as ``{"target": 1}``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import snn_causal as sc
    >>> network, horizons = sc.presets.two_neuron(), ["20 ms", "40 ms", "100 ms"]
    >>> effects = sc.estimate(sc.simulate(network, duration=100), horizon=horizons)
    >>> ax = sc.plot.time_course(effects, neuron=1, truth=sc.true_effect(network, horizon=horizons))
    """
    listed = estimates(effects)
    if not all("horizon" in each.dims for each in listed):
        raise ValueError('effects has one horizon; give estimate a list, such as horizon=["20 ms", "40 ms"]')
    courses = [picked(each, at, ["horizon"], neuron=neuron).sortby("horizon") for each in listed]
    name, (scale, unit) = common_name(courses), _time_unit(courses[0])
    truths = [_true_course(each, truth, "horizon") for each in courses if truth is not None]

    ax = axes(ax)
    for course in courses:
        key = estimator(course.attrs)
        label = counted(LABELS[key], course.effect)
        _draw_course(ax, scale * course.horizon.values, course, COLORS[key], MARKERS[key], label)
    if truths:
        _draw_truth(ax, scale * truths[0].horizon.values, truths[0], "o")
    ax.axhline(0, color=GREY, linewidth=0.5, zorder=1)
    ax.update_datalim([(scale * each.horizon.values[-1], 0) for each in courses])  # even if that is withheld
    ax.autoscale_view()
    ax.set_xlim(left=0)
    ax.set(xlabel=f"horizon ({unit})", ylabel=name)
    head(ax, conditions(courses[0]))
    return ax


def episode_credit(
    effects: xr.Dataset | Sequence[xr.Dataset],
    truth: xr.Dataset | None = None,
    neuron: Any = 0,
    ax: Axes | None = None,
    at: Mapping[str, Any] | None = None,
) -> Axes:
    """Draw the effect of one neuron's spike against its time in the episode, with a line for each stimulus.

    Each estimate stands at the middle of its window, with its 95% interval shaded. The phases of a simulated
    episode are named. For your own, set ``effects.attrs["phases"] = '{"cue": 0.1, "delay": 0.4}'``.

    Parameters
    ----------
    effects : xarray.Dataset or a list of them
        Results of `estimate` on episodes. The legend counts each line's withheld estimates.
    truth : xarray.Dataset, optional
        A result of `true_effect` with the same options, drawn as dotted lines.
    neuron : int or str
        The neuron's label.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new pyplot figure.
    at : dict, optional
        A label for each other dimension of `effects`, such as ``{"target": 1}``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import snn_causal as sc
    >>> trials = sc.simulate(sc.presets.delayed_choice(), duration=200, replicates=5)
    >>> ax = sc.plot.episode_credit(sc.estimate(trials), neuron=20)
    """
    listed = estimates(effects)
    if not all("time" in each.dims for each in listed):
        raise ValueError("effects has no time in an episode; estimate on episodes, and leave by_time on")
    keep = ["time"] if isinstance(at, Mapping) and "stimulus" in at else ["time", "stimulus"]
    credits = [picked(each, at, keep, neuron=neuron).sortby("time") for each in listed]
    name, (scale, unit) = common_name(credits), _time_unit(credits[0])
    lines = [_by_stimulus(each) for each in credits]
    truths = [
        [_true_course(line, truth, "time") for line in each.values()] for each in lines if truth is not None
    ]

    ax, window = axes(ax), credits[0].attrs.get("window", 1)
    for credit, own_lines in zip(credits, lines, strict=True):
        key, middles = estimator(credit.attrs), scale * (credit.time.values + window / 2)
        # The lightest and darkest shades would be lost in the page and among the truth's lines.
        colors = shades(COLORS[key], 2 * len(own_lines) + 1)[1::2] if len(own_lines) > 1 else [COLORS[key]]
        for (suffix, line), color, marker in zip(own_lines.items(), colors, STIMULUS_MARKERS, strict=False):
            _draw_course(ax, middles, line, color, marker, counted(LABELS[key] + suffix, line.effect))
    for suffix, true, marker in zip(lines[0], truths[0] if truths else [], STIMULUS_MARKERS, strict=False):
        _draw_truth(ax, scale * (true.time.values + window / 2), true, marker, suffix)
    ax.axhline(0, color=GREY, linewidth=0.5, zorder=1)
    _mark_phases(ax, phases(credits[0].attrs), scale)
    times = credits[0].time.values
    ax.set_xlim(scale * times[0], scale * (times[-1] + window))
    ax.set(xlabel=f"time of the spike in the episode ({unit})", ylabel=name)
    head(ax, conditions(credits[0]))
    return ax


def _time_unit(result: xr.Dataset) -> tuple[float, str]:
    """The factor and the unit with which times are shown."""
    return (1e3, "ms") if "window" in result.attrs else (1.0, "windows")


def _draw_course(ax: Axes, x: np.ndarray, found: xr.Dataset, color: str, marker: str, label: str) -> None:
    """Estimates as a line in their band. One whose neighbours are both withheld has a bar instead."""
    low, high = found.ci_low.values, found.ci_high.values
    given = np.pad(np.isfinite(low), 1)
    alone = given[1:-1] & ~given[:-2] & ~given[2:]
    ax.fill_between(x, low, high, color=color, alpha=0.2, linewidth=0)
    ax.vlines(x[alone], low[alone], high[alone], color=color, alpha=0.4)
    ax.plot(x, found.effect.values, color=color, marker=marker, markersize=3, label=label)


def _true_course(found: xr.Dataset, truth: xr.Dataset, along: str) -> xr.Dataset:
    """The true `effect` and its `se`, for the same cells as an estimate's but at its own times."""
    effect = truth_for(found, truth, along=along)
    se = truth_for(found, truth, "at_threshold_se", along) if "at_threshold_se" in truth else 0 * effect
    return xr.Dataset({"effect": effect, "se": se}).sortby(along)


def _draw_truth(ax: Axes, x: np.ndarray, true: xr.Dataset, marker: str, suffix: str = "") -> None:
    """A dotted line with bars, since the truth is a mean over replays and has its own 95% interval."""
    label = truth_label(true.effect, suffix)
    effect, reach, color = true.effect.values, 1.96 * true.se.values, COLORS["truth"]
    ax.vlines(x, effect - reach, effect + reach, color=color, linewidth=0.5, zorder=3)
    ax.plot(x, effect, ":", color=color, lw=1, marker=marker, ms=3, fillstyle="none", zorder=3, label=label)


def _by_stimulus(credit: xr.Dataset) -> dict[str, xr.Dataset]:
    """Each stimulus's part of a result, by the words that it adds to a legend."""
    if "stimulus" not in credit.dims:
        return {"": credit}
    labels = credit.stimulus.values.tolist()
    if len(labels) > len(STIMULUS_MARKERS):
        raise ValueError(
            f"effects has {len(labels)} stimuli, and up to {len(STIMULUS_MARKERS)} can be told apart;"
            " choose some with effects.sel(stimulus=[...])"
        )
    return {literal(f", stimulus {label}"): credit.sel(stimulus=label) for label in labels}


def _mark_phases(ax: Axes, lengths: dict[str, float], scale: float) -> None:
    """Shade every other phase, and name each at the top, in room that is made above the data."""
    if not lengths:
        return
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.1 * (high - low))
    edges = scale * np.cumsum([0, *lengths.values()])
    place: dict[str, Any] = {"ha": "center", "va": "top", "transform": ax.get_xaxis_transform()}
    for count, (name, start, stop) in enumerate(zip(lengths, edges, edges[1:], strict=False)):
        if count % 2 == 0:
            ax.axvspan(start, stop, color=GREY, alpha=0.1, linewidth=0, zorder=0)
        ax.text((start + stop) / 2, 0.98, literal(name), clip_on=True, **place)
