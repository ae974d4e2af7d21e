"""A sweep's results, as lines along one axis or as heat maps over two."""

from collections.abc import Mapping
from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..support.checks import choice, shown
from .grids import averaged, caption, common_scale, compared, draw_lines, draw_map, setting
from .styling import LABELS, axes, literal

MOST_ROWS, MOST_COLUMNS = 4, 4
_INNER = ("method", "rule", "replicate", "neuron", "weight")


def sweep(
    results: xr.Dataset,
    x: str | None = None,
    y: str | None = None,
    variable: str | None = None,
    at: Mapping[str, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Lines along the axis `x`, one a method or rule; or with `y`, a heat map of the first.

    `variable` is by default `effect`, drawn with its interval and the truth, or `final_reward`.
    `at` picks values of other dimensions, such as {"neuron": 1}. Those left open are held at their middle
    value, or at the first neuron, and the title says so. Replicates are averaged, with a band of one SD.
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
        ax.figure.colorbar(draw_map(ax, field, x, y, common_scale([field])), ax=ax, label=caption(field))
    ax.set_title(held, fontsize="medium", wrap=True)
    return ax


def sweep_overview(results: xr.Dataset, figure: Figure | None = None) -> Figure:
    """A row for each of the first neurons: lines in a few panels, or for a full grid, heat maps."""
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    variable, lines = _variable(results, None), compared(results)
    varied = sorted(_varied(results, variable), key=lambda name: -results.sizes[name])[:2] or [lines]
    x, y = varied[0], varied[1] if len(varied) > 1 else None
    results, held = _held(results, variable, None, keep=(*varied, lines, "neuron"))
    rows = [results]
    if "neuron" in results[variable].dims:
        rows = [results.sel(neuron=neuron) for neuron in results.neuron.values[:MOST_ROWS]]
    for number, row in enumerate(rows):
        name = [f"neuron {row.neuron.item()}"] if "neuron" in row[variable].coords else []
        if y and results.sizes[y] > MOST_COLUMNS:
            fields = {LABELS["truth"]: row.at_threshold} if "at_threshold" in row else {}
            parts = (
                [row[variable].sel({lines: key}) for key in row[lines].values] if lines in row.dims else []
            )
            fields |= {
                LABELS.get(str(part[lines].item()), literal(part[lines].item())): part for part in parts
            }
            fields = {label: averaged(field) for label, field in (fields or {"": row[variable]}).items()}
            panels = _row(figure, len(rows), number, len(fields))
            scale = common_scale(list(fields.values()))
            for ax, (label, field) in zip(panels, fields.items(), strict=True):
                image = draw_map(ax, xr.broadcast(field, row[x], row[y])[0], x, y, scale)
                ax.set_title(", ".join(filter(None, [*name, label])))
            figure.colorbar(image, ax=panels, label=caption(row[variable]), extend="both")
            continue
        columns = [row.isel({y: place}) for place in range(row.sizes[y])] if y else [row]
        panels = _row(figure, len(rows), number, len(columns))
        for ax, column in zip(panels, columns, strict=True):
            ax.sharey(panels[0])
            draw_lines(ax, column, variable, x, legend=ax is figure.axes[0])
            ax.set_title(", ".join([*name, *([setting(column[y])] if y else [])]))
    figure.set_layout_engine("constrained")
    figure.set_size_inches(0.8 + 2.8 * len(panels), 0.3 + 2.4 * len(rows))
    figure.suptitle(held, wrap=True)
    return figure


def _row(figure: Figure, rows: int, row: int, columns: int) -> list[Axes]:
    return [figure.add_subplot(rows, columns, row * columns + place + 1) for place in range(columns)]


def _variable(results: xr.Dataset, variable: str | None) -> str:
    if not isinstance(results, xr.Dataset):
        raise TypeError(f"results is {shown(results)}; give the result of sweep")
    numeric = [str(name) for name, array in results.items() if array.dtype.kind in "iuf"]
    return choice(
        "variable", variable or ("final_reward" if "final_reward" in results else "effect"), numeric
    )


def _varied(results: xr.Dataset, variable: str) -> list[str]:
    return [str(name) for name, size in results[variable].sizes.items() if size > 1 and name not in _INNER]


def _held(
    results: xr.Dataset, variable: str, at: Mapping[str, Any] | None, keep: tuple[str, ...]
) -> tuple[xr.Dataset, str]:
    """The results with only the kept dimensions and the replicates, and the text that says where."""
    places = {
        str(name): 0 if name in _INNER else (size - 1) // 2
        for name, size in results[variable].sizes.items()
        if name not in (*keep, "replicate")
    }
    for name, value in (at or {}).items():
        labels = results[choice("at: dimension", name, map(str, results.dims))].values.tolist()
        if value not in labels:
            raise ValueError(f"at: {name} is {shown(value)}; choose from {shown(labels)}")
        places[name] = labels.index(value)
    chosen = results.isel(places)
    return chosen, ", ".join(setting(chosen[name]) for name in places)
