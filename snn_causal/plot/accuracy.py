"""How estimates depend on the bandwidth, and how far they lie from the truth."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from ..estimators import estimate
from ..support.checks import choice
from ..trials.table import labels_of
from .cells import common_name, conditions, effect_name, estimates, picked, position, truth_for
from .headings import head
from .styling import COLORS, GREY, LABELS, MARKERS, axes, counted, estimator, literal, truth_label

WHICH_EFFECT = (
    "horizon",
    "outcome",
    "per_spike",
    "by_stimulus",
    "by_time",
)  # among the options of `estimate`
MOST_VECTOR_POINTS = 5000  # more are kept as pixels, in a PDF too


def bandwidths(
    trials: xr.Dataset,
    neuron: Any = 0,
    bandwidths: Sequence[float] | np.ndarray | None = None,
    truth: xr.Dataset | None = None,
    ax: Axes | None = None,
    at: Mapping[str, Any] | None = None,
    **options: Any,
) -> Axes:
    """Draw one neuron's estimate and 95% interval against the bandwidth, whatever the diagnostics say.

    Parameters
    ----------
    trials : xarray.Dataset
        A result of `simulate` or `as_trials`.
    neuron : int or str
        The neuron's label.
    bandwidths : sequence of float, optional
        By default, 15 from a fifth to five times the automatic one.
    truth : xarray.Dataset, optional
        A result of `true_effect` with the same options, drawn as a dotted line.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new pyplot figure.
    at : dict, optional
        A label for each dimension of the estimate but `neuron`, such as ``{"stimulus": 0, "time": "40 ms"}``.
    **options
        Passed to `estimate`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import snn_causal as sc
    >>> trials = sc.simulate(sc.presets.two_neuron(), duration=100)
    >>> ax = sc.plot.bandwidths(trials, neuron=1, order=0)
    """
    place = position(trials, neuron)
    label, outcome = labels_of(trials, "neuron")[place], options.get("outcome", "reward")
    reads_others = options.get("adjust") or not (isinstance(outcome, str) and outcome == "reward")
    if "neuron" in trials.dims and not reads_others:
        trials = trials.isel(neuron=[place])

    def found(**settings: Any) -> xr.Dataset:
        return picked(estimate(trials, check=False, **settings), at, neuron=label)

    automatic = found(**options)
    true = np.nan if truth is None else truth_for(automatic, truth).item()
    chosen, key = automatic.bandwidth_above.item(), estimator(automatic.attrs)
    if bandwidths is None and automatic.problem.item():
        raise ValueError(f"neuron {neuron} has no estimate ({automatic.problem.item()}); choose another")
    widths = np.geomspace(chosen / 5, chosen * 5, 15) if bandwidths is None else np.sort(bandwidths)
    curve = xr.concat([found(bandwidth=width, **options) for width in widths], "bandwidth")
    ax = axes(ax)
    ax.fill_between(widths, curve.ci_low, curve.ci_high, color=COLORS[key], alpha=0.15, linewidth=0)
    ax.plot(widths, curve.effect, color=COLORS[key], label=LABELS[key])
    ax.plot(chosen, automatic.effect, "o", color=COLORS[key], label="automatic bandwidth")
    same_effect = {name: options[name] for name in (*WHICH_EFFECT, "pool") if name in options}
    observed = found(method="observed", **same_effect).effect.item()
    ax.axhline(observed, color=COLORS["observed"], linestyle="--", label=LABELS["observed"])
    if truth is not None:
        ax.axhline(true, color=COLORS["truth"], linestyle=":", label=truth_label(true))
    ax.set(xscale="log", xlabel="bandwidth", ylabel=effect_name(automatic))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if widths[-1] < 100 * widths[0] else (1,)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())  # they would overprint each other
    head(ax, conditions(automatic))
    return ax


def against_truth(
    effects: xr.Dataset | Sequence[xr.Dataset],
    truth: xr.Dataset,
    ax: Axes | None = None,
    against: str = "at_threshold",
) -> Axes:
    """Draw each neuron's estimate and 95% interval against its true effect.

    There is a point for each horizon, target, stimulus and time that has a truth.

    Parameters
    ----------
    effects : xarray.Dataset or a list of them
        Results of `estimate`. The legend counts each one's withheld estimates.
    truth : xarray.Dataset
        A result of `true_effect` with the same options, for all neurons or some.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new pyplot figure.
    against : {"at_threshold", "average"}
        Which of the true effects runs across.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import snn_causal as sc
    >>> trials = sc.simulate(sc.presets.two_neuron(), duration=100)
    >>> truth = sc.true_effect(sc.presets.two_neuron(), duration=100)
    >>> ax = sc.plot.against_truth([sc.estimate(trials), sc.estimate(trials, "observed")], truth)
    """
    listed = estimates(effects)
    name, truths = common_name(listed), [truth_for(each, truth, against) for each in listed]
    if not any(true.notnull().any() for true in truths):
        raise ValueError("truth has no number for any of these estimates; measure it for the same neurons")
    ax = axes(ax)
    for each, true in zip(listed, truths, strict=True):
        known, key = true.notnull().values, estimator(each.attrs)
        across = true.values[known]
        effect, low, high = (each[part].values[known] for part in ("effect", "ci_low", "ci_high"))
        look: dict[str, Any] = {"color": COLORS[key], "rasterized": len(across) > MOST_VECTOR_POINTS}
        ax.vlines(across, low, high, linewidth=0.7, alpha=0.6, **look)
        ax.plot(across, effect, MARKERS[key], markersize=3.5, label=counted(LABELS[key], effect), **look)
    middle = float(np.nanmean([float(true.mean()) for true in truths]))
    ax.axline((middle, middle), slope=1, color=COLORS["truth"], linewidth=0.8, linestyle=":", zorder=1)
    ax.set(xlabel=f"true {name}", ylabel="estimated effect")
    ax.set_title(", ".join(conditions(listed[0], ["horizon"])), fontsize="medium")
    ax.legend(frameon=False)
    return ax


def bias_variance(
    errors: xr.Dataset, neuron: Any = 0, order: int = 1, windows: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw an estimator's squared bias, its variance and their sum against the bandwidth.

    Parameters
    ----------
    errors : xarray.Dataset
        A result of `sc.bias_variance`.
    neuron : int or str
        The neuron's label.
    order : int
        Of the local polynomial.
    windows : int, optional
        The size of an experiment. By default, the largest in `errors`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import snn_causal as sc
    >>> trials = sc.simulate(sc.presets.two_neuron(), duration=50, replicates=20)
    >>> truth = sc.true_effect(sc.presets.two_neuron(), duration=100)
    >>> ax = sc.plot.bias_variance(sc.bias_variance(trials, truth), neuron=1)
    """
    windows = int(errors.windows.max()) if windows is None else windows
    for field, value in (("order", order), ("windows", windows)):
        choice(field, str(value), map(str, errors[field].values))
    found = errors.isel(neuron=position(errors, neuron)).sel(order=order, windows=windows).sortby("bandwidth")
    ax, color = axes(ax), COLORS["adjusted" if errors.attrs.get("adjust") else "discontinuity"]
    ax.plot(found.bandwidth, found.mse, color=color, linewidth=2, label="mean squared error")
    ax.plot(found.bandwidth, found.bias_squared, "--", color=GREY, label="bias²")
    ax.plot(found.bandwidth, found.variance, ":", color=GREY, label="variance")
    ax.plot(
        found.auto_bandwidth,
        found.auto_mse,
        "o",
        color=color,
        markerfacecolor="white",
        markersize=5,
        label="automatic bandwidth",
    )
    ax.set(xscale="log", yscale="log", xlabel="bandwidth", ylabel="squared error")
    ax.set_title(
        literal(f"neuron {found.neuron.item()}, order {order}, {windows:,} windows"), fontsize="medium"
    )
    ax.legend(frameon=False)
    return ax
