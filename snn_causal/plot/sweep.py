"""A sweep's results, as lines along one axis or as heat maps over two."""

from collections.abc import Mapping
from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..support.checks import choice, shown
from .grids import averaged, caption, common_scale, compared, draw_lines, draw_map, settings_at
from .headings import head, legend_below, wrapped
from .styling import LABELS, axes, literal

MOST_ROWS, MOST_COLUMNS = 4, 4
PANEL_WIDTH, PANEL_HEIGHT = 2.8, 2.4  # inches
_INNER = ("method", "rule", "stimulus", "replicate", "neuron", "weight", "target")


def sweep(
    results: xr.Dataset,
    x: str | None = None,
    y: str | None = None,
    variable: str | None = None,
    at: Mapping[str, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a sweep as lines along one axis, one a method or rule, or as a heat map over two axes.

    Replicates are averaged, with a band of one SD. A cross marks an outdated point.

    Parameters
    ----------
    results : xarray.Dataset
        A result of `sweep`.
    x : str, optional
        The axis that runs across. By default the first that has several values.
    y : str, optional
        A second axis, for a heat map of the first method or rule.
    variable : str, optional
        By default `effect`, drawn with its interval and the truth, or `final_reward`.
    at : dict, optional
        Values of other dimensions, such as ``{"neuron": 1}``. Those left open are held at their middle
        value, or at the first stimulus, the first neuron with a truth, and the other neuron that it affects
        most. The title says where.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import snn_causal as sc
    >>> results = sc.sweep("two_neuron", {"correlation": [0.0, 0.5, 0.9]}, duration=50)
    >>> ax = sc.plot.sweep(results, "correlation", at={"neuron": 1})
    """
    variable = _variable(results, variable)
    varied = [name for name in _varied(results, variable) if name not in (at or ()) and name != y]
    x = choice("x", x or [*varied, compared(results)][0], map(str, results[variable].dims))
    ax = axes(ax)
    if y is None:
        chosen, held = _held(results, variable, at, keep=(x, compared(results)))
        draw_lines(ax, chosen, variable, x)
    else:
        choice("y", y, (str(name) for name in results[variable].dims if name != x))
        chosen, held = _held(results, variable, at, keep=(x, y))
        field = averaged(chosen[variable])
        image = draw_map(ax, chosen, field, x, y, common_scale([field]))
        ax.figure.colorbar(image, ax=ax, label=caption(field))
    head(ax, held)
    return ax


def sweep_overview(results: xr.Dataset, figure: Figure | None = None) -> Figure:
    """Draw a whole sweep over its two longest axes, in a row for each of four neurons.

    These are the first that have a truth. A row holds lines in a few panels, or heat maps if both axes are
    long. `time` and `horizon` count as axes, and other dimensions are held as in `sweep`. This is the
    picture that `snn-causal sweep` saves.

    Parameters
    ----------
    results : xarray.Dataset
        A result of `sweep`.
    figure : matplotlib.figure.Figure, optional
        An empty figure, which is resized. By default, a new pyplot figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import snn_causal as sc
    >>> results = sc.sweep("two_neuron", {"correlation": [0.0, 0.5, 0.9]}, duration=50)
    >>> figure = sc.plot.sweep_overview(results)
    """
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    variable, lines = _variable(results, None), compared(results)
    varied = sorted(_varied(results, variable), key=lambda name: -results.sizes[name])[:2] or [lines]
    x, y = varied[0], varied[1] if len(varied) > 1 else None
    results, held = _held(results, variable, None, keep=(*varied, lines, "neuron", "target"))
    rows = [results]
    if "neuron" in results[variable].dims:
        rows = [results.isel(neuron=place) for place in _neurons_to_show(results)[:MOST_ROWS]]
    if "target" in results[variable].dims:
        rows = [row.isel(target=_most_affected(row)) for row in rows]
    as_maps = y is not None and results.sizes[y] > MOST_COLUMNS
    columns = len(_fields(rows[0], variable)) if as_maps else results.sizes[y] if y else 1
    figure.set_layout_engine("constrained")
    figure.set_size_inches(0.8 + PANEL_WIDTH * columns, 0.7 + PANEL_HEIGHT * len(rows))
    for row, panels in zip(rows, figure.subplots(len(rows), columns, squeeze=False), strict=True):
        if y and as_maps:
            titles = _row_of_maps(list(panels), row, variable, x, y)
        else:
            titles = _row_of_lines(list(panels), row, variable, x, y)
        name = [f"{key} {row[key].item()}" for key in ("neuron", "target") if key in row[variable].coords]
        for ax, title in zip(panels, titles, strict=True):
            ax.set_title(wrapped([*name, *title], 0.8 * PANEL_WIDTH), fontsize="medium")
    figure.suptitle(wrapped(held, figure.get_figwidth()), fontsize="medium")
    legend_below(figure)
    return figure


def _fields(row: xr.Dataset, variable: str) -> dict[str, xr.DataArray]:
    """What a row of heat maps shows, by title: the truth, and each method or rule."""
    lines = compared(row)
    fields = {LABELS["truth"]: row.at_threshold} if "at_threshold" in row else {}
    for key in map(str, row[lines].values) if lines in row.dims else ():
        fields[LABELS.get(key, literal(key))] = row[variable].sel({lines: key})
    return {label: averaged(field) for label, field in (fields or {"": row[variable]}).items()}


def _row_of_maps(panels: list[Axes], row: xr.Dataset, variable: str, x: str, y: str) -> list[list[str]]:
    """Draw heat maps on one scale, and give the phrases of each one's title."""
    fields = _fields(row, variable)
    scale = common_scale(list(fields.values()))
    for ax, field in zip(panels, fields.values(), strict=True):
        image = draw_map(ax, row, field, x, y, scale)
    panels[0].figure.colorbar(image, ax=panels, label=caption(row[variable]), extend="both")
    return [[label] if label else [] for label in fields]


def _row_of_lines(
    panels: list[Axes], row: xr.Dataset, variable: str, x: str, y: str | None
) -> list[list[str]]:
    """Draw lines for each value of `y`, and give the phrases of each panel's title."""
    for place, ax in enumerate(panels):
        ax.sharey(panels[0])
        draw_lines(ax, row.isel({y: place}) if y else row, variable, x)
    return [settings_at(row, y, place) if y else [] for place in range(len(panels))]


def _variable(results: xr.Dataset, variable: str | None) -> str:
    if not isinstance(results, xr.Dataset):
        raise TypeError(f"results is {shown(results)}; give the result of sweep")
    numeric = [str(name) for name, array in results.items() if array.dtype.kind in "iuf"]
    return choice(
        "variable", variable or ("final_reward" if "final_reward" in results else "effect"), numeric
    )


def _varied(results: xr.Dataset, variable: str) -> list[str]:
    return [str(name) for name, size in results[variable].sizes.items() if size > 1 and name not in _INNER]


def _neurons_to_show(results: xr.Dataset) -> list[int]:
    """The places of the neurons that have a truth, as only a sample may; with none, of all."""
    places = list(range(results.sizes["neuron"]))
    if "at_threshold" not in results:
        return places
    counts = results.at_threshold.count([name for name in results.at_threshold.dims if name != "neuron"])
    return [place for place in places if counts.values[place]] or places


def _most_affected(of_neuron: xr.Dataset) -> int:
    """The place of the other neuron on which this one's effects, true ones if known, are largest."""
    sizes = abs(of_neuron.get("at_threshold", of_neuron.effect))
    totals = sizes.sum([name for name in sizes.dims if name != "target"])
    return int(totals.where(of_neuron.target != of_neuron.neuron, -1).values.argmax())


def _held(
    results: xr.Dataset, variable: str, at: Mapping[str, Any] | None, keep: tuple[str, ...]
) -> tuple[xr.Dataset, list[str]]:
    """The results with only the kept dimensions and the replicates, and the phrases that say where."""
    places = {
        str(name): 0 if name in _INNER else (size - 1) // 2
        for name, size in results[variable].sizes.items()
        if name not in (*keep, "replicate")
    }
    if "neuron" in places:
        places["neuron"] = _neurons_to_show(results)[0]
    for name, value in (at or {}).items():
        labels = results[choice("at: dimension", name, map(str, results.dims))].values.tolist()
        if value not in labels:
            raise ValueError(f"at: {name} is {shown(value)}; choose from {shown(labels)}")
        places[name] = labels.index(value)
    if "target" in places and "target" not in (at or ()) and "neuron" in places:
        places["target"] = _most_affected(results.isel(neuron=places["neuron"]))
    phrases = [phrase for name, place in places.items() for phrase in settings_at(results, name, place)]
    return results.isel(places), phrases
