"""Composed figures: lettered panels, shades of one colour, and graphs of named nodes."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from ..support.checks import choice, whole
from .styling import axes

PAGE_WIDTH = 7.2  # inches: two journal columns


def panels(layout: str, height: float, **options: Any) -> tuple[Figure, dict[str, Axes]]:
    """A page-wide figure laid out as "AAB;CDD", and its axes by letter. Capitals are printed as labels.

    `options` go to Matplotlib's `subplot_mosaic`.
    """
    figure = Figure((PAGE_WIDTH, height), layout="constrained")
    named = figure.subplot_mosaic(layout, **options)
    for letter, ax in named.items():
        if letter.isupper():
            place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
            ax.annotate(letter, (0, 1), (-26, 7), size=11, weight="bold", **place)
    return figure, named


def shades(color: str, count: int) -> list[str]:
    """From light to dark, so that one estimator keeps its hue over the values of a setting."""
    base, steps = np.array(to_rgb(color)), np.linspace(0.6, -0.55, whole("count", count, 1))
    mixed = [base + abs(step) * ((step > 0) - base) for step in (steps if count > 1 else [0])]
    return [to_hex(tuple(each)) for each in mixed]


def graph(
    nodes: Mapping[str, tuple[float, float]],
    edges: Iterable[tuple[str, str]],
    fills: Mapping[str, str] | None = None,
    size: float = 22,
    ax: Axes | None = None,
) -> Axes:
    """Circles of `size` points at the nodes' places, with an arrow for each (cause, effect) pair."""
    ax = axes(ax)
    for name, (x, y) in nodes.items():
        ax.plot(x, y, "o", ms=size, mfc=(fills or {}).get(name, "white"), mec="black", mew=0.7, clip_on=False)
        ax.text(x, y, name, ha="center", va="center")
    arrow = {"arrowstyle": "-|>", "color": "black", "lw": 0.7, "shrinkA": size / 2, "shrinkB": size / 2}
    for edge in edges:
        cause, effect = (nodes[choice("edges: node", name, nodes)] for name in edge)
        ax.annotate("", effect, cause, arrowprops=arrow)
    ax.margins(0.12)
    ax.set_axis_off()
    return ax
