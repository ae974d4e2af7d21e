"""The effects of neurons on targets as heat maps, beside the truth."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.image import AxesImage

from ..support.checks import number
from .cells import common_name, conditions, estimates, picked, truth_for
from .styling import LABELS, axes, counted, estimator, label_ticks

MOST_WRITTEN = 6  # rows or columns of a matrix whose cells show their numbers
MOST_GREY_ROWS = 30  # in a larger matrix, the neurons that have a truth would be lost among the others
MOST_DRAWN = 100  # rows or columns; more are averaged, since a picture would lose some between its pixels
WITHIN_SCALE = 0.999  # the share of a large matrix's cells
GAP = 0.06  # between panels, as a share of the axes
NO_NUMBER = "#999999"


class _Panel(NamedTuple):
    title: str
    values: xr.DataArray  # over (neuron, target)


def effect_matrix(
    effects: xr.Dataset | Sequence[xr.Dataset],
    truth: xr.Dataset | None = None,
    ax: Axes | None = None,
    at: Mapping[str, Any] | None = None,
    limit: float | None = None,
) -> Axes:
    """Draw each neuron's effect on each target, beside the truth and on one scale of colours.

    Grey cells have no number, and the titles count the withheld estimates. If a large matrix has a truth for
    only some neurons, their rows of the first estimate are repeated above it. Beyond 100 rows or columns,
    neighbours are averaged, as the axes then say; to see single cells, select some with ``effects.sel``.

    Parameters
    ----------
    effects : xarray.Dataset or a list of them
        Results of `estimate` with several targets, as ``outcome="spikes"`` gives. Each gets a panel.
    truth : xarray.Dataset, optional
        A result of `true_effect` with the same options, for all neurons or some.
    ax : matplotlib.axes.Axes, optional
        The space that the panels share. By default, a new pyplot figure.
    at : dict, optional
        A label for each other dimension of `effects`, such as ``{"horizon": "40 ms"}``.
    limit : float, optional
        The scale runs from −limit to limit. By default it holds every cell of a small matrix, and 99.9% of a
        larger one's, not counting each neuron's effect on itself. Its ends are pointed if cells lie beyond.

    Returns
    -------
    matplotlib.axes.Axes
        Its `child_axes` are the panels, and last the scale.

    Examples
    --------
    >>> import snn_causal as sc
    >>> network = sc.presets.two_neuron()
    >>> effects = sc.estimate(sc.simulate(network, duration=100), outcome="spikes", horizon="40 ms")
    >>> ax = sc.plot.effect_matrix(effects, sc.true_effect(network, outcome="spikes", horizon="40 ms"))
    """
    listed = estimates(effects)
    if not all({"neuron", "target"} <= set(each.dims) for each in listed):
        raise ValueError('effects is no matrix of neurons and targets; give estimate outcome="spikes"')
    matrices = [picked(each[["effect"]], at, ["neuron", "target"]) for each in listed]
    name = ", ".join([common_name(matrices), *conditions(matrices[0])])
    titles = [counted(LABELS[estimator(each.attrs)], each.effect, "\n") for each in matrices]
    columns = [[_Panel(title, each.effect)] for title, each in zip(titles, matrices, strict=True)]
    if truth is not None:
        true, *_ = [truth_for(each, truth) for each in matrices]
        columns.append(_truth_column(matrices[0], true))
    panels = [panel for column in columns for panel in column]
    limit = _limit(panels) if limit is None else number("limit", limit, np.finfo(float).tiny)

    ax = axes(ax, aspect=0.75 * len(columns) + 0.4)
    ax.set_axis_off()
    image = _draw_columns(ax, columns, Normalize(-limit, limit))
    is_clipped = any((abs(_averaged(panel.values)) > limit).any() for panel in panels)
    scale = ax.inset_axes((0.97, 0, 0.03, 1))
    ax.figure.colorbar(image, cax=scale, label=name, extend="both" if is_clipped else "neither")
    return ax


def _truth_column(found: xr.Dataset, true: xr.DataArray) -> list[_Panel]:
    measured = true.notnull().any("target").values
    if not measured.any():
        return [_Panel(f"{LABELS['truth']}\n(not measured)", true)]
    if measured.all():
        return [_Panel(LABELS["truth"], true)]
    some = f"{measured.sum():,} neuron{'s' * int(measured.sum() > 1)}"
    if len(measured) <= MOST_GREY_ROWS:
        return [_Panel(f"{LABELS['truth']}\n(of {some})", true)]
    return [
        _Panel(f"estimate, {some}", found.effect.isel(neuron=measured)),
        _Panel(f"{LABELS['truth']}, {some}", true.isel(neuron=measured)),
    ]


def _blocks(values: xr.DataArray) -> dict[str, int]:
    """How many neurons and how many targets make one drawn cell."""
    return {name: -(-values.sizes[name] // MOST_DRAWN) for name in ("neuron", "target")}


def _averaged(values: xr.DataArray) -> np.ndarray:
    """The drawn cells: the mean in each block, of the cells that have a number."""
    unlabelled = values.drop_vars(values.coords)
    return unlabelled.coarsen(_blocks(values), boundary="pad").mean().values  # type: ignore[attr-defined]


def _limit(panels: list[_Panel]) -> float:
    """The end of the scale. A neuron's effect on its own spikes would make a large matrix look blank."""
    is_small = max(panels[0].values.shape) <= MOST_WRITTEN
    limits = [0.0]
    for panel in panels:
        neurons, targets = (panel.values[name].values.astype(str) for name in ("neuron", "target"))
        is_own = neurons[:, None] == targets
        sizes = abs(_averaged(panel.values.where(is_small | ~is_own)))
        sizes = sizes[sizes > 0]
        if sizes.size:
            limits.append(float(np.quantile(sizes, WITHIN_SCALE, method="higher")))
    return max(limits) or 1.0


def _draw_columns(ax: Axes, columns: list[list[_Panel]], norm: Normalize) -> AxesImage:
    """Share out the axes among columns of one or two panels. Returns the last image."""
    gaps = [0, *(GAP * len(column) for column in columns[1:])]  # a column of two has its own ticks
    width = (0.94 - sum(gaps)) / len(columns)
    for place, column in enumerate(columns):
        left = place * width + sum(gaps[: place + 1])
        height = 1 if len(column) == 1 else 0.5 - GAP
        for row, panel in enumerate(column):
            inset = ax.inset_axes((left, (1 - height) * (1 - row), width, height))
            image = _draw_panel(inset, panel, norm)
            is_lowest = row == len(column) - 1
            inset.tick_params(labelleft=place == 0 or len(column) > 1, labelbottom=is_lowest)
            inset.xaxis.label.set_visible(is_lowest)
            inset.yaxis.label.set_visible(place == 0)
    return image


def _draw_panel(ax: Axes, panel: _Panel, norm: Normalize) -> AxesImage:
    values, blocks = _averaged(panel.values), _blocks(panel.values)
    colors = colormaps["RdBu_r"].with_extremes(bad=NO_NUMBER)
    bottom, right = np.multiply(values.shape, list(blocks.values())) - 0.5
    image = ax.imshow(
        values, colors, norm, aspect="auto", interpolation="nearest", extent=(-0.5, right, bottom, -0.5)
    )
    means = {name: f" (means of {size})" if size > 1 else "" for name, size in blocks.items()}
    ax.set(xlabel=f"target{means['target']}", ylabel=f"neuron that spikes{means['neuron']}")
    label_ticks(ax.yaxis, panel.values.neuron.values)
    label_ticks(ax.xaxis, panel.values.target.values)
    for axis, count in zip((ax.yaxis, ax.xaxis), values.shape, strict=True):
        if count <= MOST_WRITTEN:
            axis.set_ticks(range(count))
    if max(values.shape) <= MOST_WRITTEN:
        decimals = max(2 - int(np.ceil(np.log10(norm.vmax or 1) - 0.3)), 0)
        for row, column in np.argwhere(np.isfinite(values)):
            value = values[row, column]
            color = "white" if abs(norm(value) - 0.5) > 0.3 else "black"
            text = f"{value:z.{decimals}f}".replace("-", "−")
            ax.text(column, row, text, color=color, size="small", ha="center", va="center")
    ax.spines[:].set_visible(True)
    ax.set_title(panel.title, fontsize="medium")
    return image
