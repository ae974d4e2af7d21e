"""How estimates depend on the bandwidth, and how far they lie from the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ..estimators import estimate
from ..support.checks import choice
from .cells import position
from .styling import COLORS, GREY, LABELS, MARKERS, axes, estimator, literal


def bandwidths(
    trials: xr.Dataset,
    neuron: Any = 0,
    bandwidths: Sequence[float] | np.ndarray | None = None,
    truth: xr.Dataset | None = None,
    ax: Axes | None = None,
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
        A result of `true_effect`, drawn as a dotted line.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new pyplot figure.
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
    at = position(trials, neuron)
    if "neuron" in trials.dims and not options.get("adjust"):  # only adjustment reads the other neurons
        trials, at = trials.isel(neuron=[at]), 0

    def found(**settings: Any) -> xr.Dataset:
        return estimate(trials, check=False, **settings).isel(neuron=at)

    automatic = found(**options)
    chosen, key = automatic.bandwidth_above.item(), estimator(automatic.attrs)
    if bandwidths is None and automatic.problem.item():
        raise ValueError(f"neuron {neuron} has no estimate ({automatic.problem.item()}); choose another")
    widths = np.geomspace(chosen / 5, chosen * 5, 15) if bandwidths is None else np.sort(bandwidths)
    curve = xr.concat([found(bandwidth=width, **options) for width in widths], "bandwidth")
    ax = axes(ax)
    ax.fill_between(widths, curve.ci_low, curve.ci_high, color=COLORS[key], alpha=0.15, linewidth=0)
    ax.plot(widths, curve.effect, color=COLORS[key], label=LABELS[key])
    ax.plot(chosen, automatic.effect, "o", color=COLORS[key], label="automatic bandwidth")
    observed = found(method="observed").effect.item()
    ax.axhline(observed, color=COLORS["observed"], linestyle="--", label=LABELS["observed"])
    if truth is not None:
        value = truth.at_threshold.sel(neuron=automatic.neuron).item()
        ax.axhline(value, color=COLORS["truth"], linestyle=":", label=LABELS["truth"])
    ax.set(xscale="log", xlabel="bandwidth", ylabel="effect on reward")
    ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def against_truth(
    effects: xr.Dataset | Sequence[xr.Dataset],
    truth: xr.Dataset,
    ax: Axes | None = None,
    against: str = "at_threshold",
) -> Axes:
    """Draw each neuron's estimate and 95% interval against its true effect.

    Parameters
    ----------
    effects : xarray.Dataset or a list of them
        Results of `estimate`. The legend counts each one's withheld estimates.
    truth : xarray.Dataset
        A result of `true_effect`.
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
    target = truth[choice("against", against, map(str, truth.data_vars))]
    ax = axes(ax)
    for each in [effects] if isinstance(effects, xr.Dataset) else effects:
        found, true = xr.align(each, target, join="inner")
        key, across = estimator(each.attrs), true.broadcast_like(found.effect).values.ravel()
        withheld = int(found.effect.isnull().sum())
        label = LABELS[key] + (f" ({withheld} withheld)" if withheld else "")
        low, high = found.ci_low.values.ravel(), found.ci_high.values.ravel()
        ax.vlines(across, low, high, color=COLORS[key], linewidth=0.7, alpha=0.6)
        ax.plot(
            across, found.effect.values.ravel(), MARKERS[key], color=COLORS[key], markersize=3.5, label=label
        )
    middle = float(target.mean())
    ax.axline((middle, middle), slope=1, color=COLORS["truth"], linewidth=0.8, linestyle=":", zorder=1)
    ax.set(xlabel=LABELS["truth"], ylabel="estimated effect")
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
