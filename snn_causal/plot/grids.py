"""One panel of a sweep: lines along an axis, or a heat map over two."""

from itertools import cycle
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, Normalize
from matplotlib.patheffects import withStroke

from .styling import COLORS, GREY, LABELS, MARKERS, literal

OUTDATED = "outdated point"
_CROSS: dict[str, Any] = {"marker": "x", "linestyle": "", "markersize": 7, "markeredgewidth": 0.8}
MOST_TICKS, MOST_MARKERS = 7, 30
_NAMES = {"effect": "effect on reward", "at_threshold": LABELS["truth"], "rate": "firing rate"}


def compared(results: xr.Dataset) -> str:
    """The dimension whose values get a line each."""
    return "rule" if "rule" in results.coords else "method"


def settings_at(results: xr.Dataset, dimension: str, place: int) -> list[str]:
    """A dimension's value there, and those of the axes that move with it, each as "window = 0.02 s"."""
    along = results[dimension].isel({dimension: place})
    followers = [name for name in results.coords if results[name].dims == (dimension,)]
    names = dict.fromkeys([dimension, *([] if dimension in ("neuron", "weight") else followers)])
    return [
        literal(f"{name} = {_tick(along[name].item())} {along[name].attrs.get('units', '')}".strip())
        for name in names
    ]


def outdated_in(results: xr.Dataset, field: xr.DataArray) -> xr.DataArray:
    """Over the field's dimensions: whether a release with another method made the point."""
    if "outdated" not in results:
        return xr.zeros_like(field, bool)
    marks = results.outdated
    if compared(results) in marks.dims and compared(results) in field.coords:
        marks = marks.sel({compared(results): field[compared(results)]})
    return marks.all([name for name in marks.dims if name not in field.dims]).broadcast_like(field)


def _tick(value: Any) -> str:
    text = f"{value:.3g}" if isinstance(value, float) else str(value)
    return text if len(text) <= 24 else f"{text[:11]}…{text[-12:]}"


def caption(array: xr.DataArray) -> str:
    name = (
        str(array.name)
        if array.name in array.coords
        else _NAMES.get(str(array.name), str(array.name).replace("_", " "))
    )
    name = array.attrs.get("long_name", name)
    return literal(name + (f" ({array.attrs['units']})" if "units" in array.attrs else ""))


def averaged(array: xr.DataArray) -> xr.DataArray:
    return array.mean("replicate", keep_attrs=True) if "replicate" in array.dims else array


def _is_geometric(values: np.ndarray) -> bool:
    """Whether sorted values span a factor of ten, and lie more evenly on a log scale."""
    if len(values) < 3 or not 0 < 10 * values[0] <= values[-1]:
        return False
    linear, log = (np.diff(each).max() / np.ptp(each) for each in (values, np.log(values)))
    return log < linear


def draw_lines(ax: Axes, results: xr.Dataset, variable: str, x: str) -> None:
    """A labelled line for each method or rule, with its band, and the truth where there is one."""
    numeric, lines = results[x].dtype.kind in "iuf", compared(results)
    results = results.sortby(x) if numeric else results
    across = results[x].values if numeric else np.arange(results.sizes[x])
    several = lines in results[variable].dims and lines != x
    spare = cycle(
        [color for key, color in COLORS.items() if key not in ("truth", *results[lines].values.flat)]
        or [GREY]
    )
    for part in [results.sel({lines: key}) for key in results[lines].values] if several else [results]:
        key = str(part[lines].item()) if lines in part[variable].coords and lines != x else ""
        color = COLORS.get(key) or (next(spare) if several else GREY)
        middle = averaged(part[variable])
        marker = MARKERS.get(key, "o") if len(across) <= MOST_MARKERS else ""
        ax.plot(
            across,
            middle,
            marker=marker,
            linestyle="-" if numeric else "",
            color=color,
            label=LABELS.get(key, literal(key)),
        )
        if (old := outdated_in(part, middle).values).any():
            ax.plot(across[old], middle[old], color="black", label=OUTDATED, **_CROSS)
        if "replicate" in part[variable].dims:
            spread = ((part[variable] - middle) ** 2).mean("replicate") ** 0.5
            band = [middle - spread, middle + spread]
        else:
            band = [part.ci_low, part.ci_high] if variable == "effect" else []
        if band and numeric and len(across) > 1:
            ax.fill_between(across, band[0], band[1], color=color, alpha=0.15, linewidth=0)
        elif band:
            ax.vlines(across, band[0], band[1], color=color, linewidth=0.7)
    if variable == "effect" and "at_threshold" in results:
        # Methods that move together with a horizon have a truth each.
        truth = results.at_threshold.broadcast_like(results[x]).transpose(x, ...).values
        ax.plot(
            across,
            truth,
            ":" if numeric and len(across) > 1 else "_",
            markersize=12,
            color=COLORS["truth"],
            label=f"{LABELS['truth']} at threshold",
        )
    if not numeric:
        _label_places(ax.xaxis, results[x])
        ax.set_xlim(-0.5, len(across) - 0.5)
    elif _is_geometric(across):
        ax.set_xscale("log")
    ax.set(xlabel=caption(results[x]), ylabel=caption(results[variable]))


def _label_places(axis: Any, values: xr.DataArray) -> None:
    places = range(0, values.size, -(-values.size // MOST_TICKS))
    labels = [literal(_tick(values[place].item())) for place in places]
    slanted = axis.axis_name == "x" and sum(map(len, labels)) > 36
    axis.set_ticks(places, labels, **({"rotation": 25, "ha": "right"} if slanted else {}))


def common_scale(fields: list[xr.DataArray]) -> Normalize:
    """One scale for all. It is centred on 0 if they change sign, and a few wild values don't set it."""
    values = np.concatenate([field.values.ravel() for field in fields]).astype(float)
    values = values[np.isfinite(values)]
    low, high = np.percentile(values, [1, 99]) if len(values) else (0, 1)
    return CenteredNorm(0, max(-low, high)) if low < 0 < high else Normalize(low, high)


def draw_map(ax: Axes, results: xr.Dataset, field: xr.DataArray, x: str, y: str, scale: Normalize) -> Any:
    """A heat map of `field`, which is part of `results`: a cell a point, grey where it has no number."""
    field = xr.broadcast(field, results[x], results[y])[0]
    numeric = [name for name in (x, y) if field[name].dtype.kind in "iuf"]
    field, old = (each.sortby(numeric).transpose(y, x) for each in (field, outdated_in(results, field)))
    colors = "RdBu_r" if isinstance(scale, CenteredNorm) else "viridis"
    ax.set(facecolor="0.7", xlabel=caption(field[x]), ylabel=caption(field[y]))
    image = ax.imshow(field, colors, scale, aspect="auto", interpolation="nearest", origin="lower")
    if old.any():
        rows, columns = np.nonzero(old.values)
        outline = [withStroke(linewidth=2, foreground="white")]  # shows on dark cells too
        ax.plot(columns, rows, color="black", label=OUTDATED, path_effects=outline, **_CROSS)
    _label_places(ax.xaxis, field[x])
    _label_places(ax.yaxis, field[y])
    return image
