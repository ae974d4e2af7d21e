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
    """Make a figure as wide as a journal's page, with lettered panels.

    Parameters
    ----------
    layout : str
        A letter a cell and a semicolon between rows, such as "AAB;CDD". Capitals are printed as labels.
    height : float
        In inches.
    **options
        Passed to Matplotlib's `subplot_mosaic`.

    Returns
    -------
    figure : matplotlib.figure.Figure
        It is unknown to pyplot; save it with `savefig`.
    axes : dict of str to matplotlib.axes.Axes
        By letter.

    Examples
    --------
    >>> import snn_causal as sc
    >>> figure, ax = sc.plot.panels("AAB;CDD", height=4)
    >>> sorted(ax)
    ['A', 'B', 'C', 'D']
    """
    figure = Figure((PAGE_WIDTH, height), layout="constrained")
    named = figure.subplot_mosaic(layout, **options)
    for letter, ax in named.items():
        if letter.isupper():
            place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
            ax.annotate(letter, (0, 1), (-26, 7), size=11, weight="bold", **place)
    return figure, named


def shades(color: str, count: int) -> list[str]:
    """Give shades of a colour, so that one estimator keeps its hue over the values of a setting.

    Parameters
    ----------
    color : str
        Any that Matplotlib knows.
    count : int
        How many.

    Returns
    -------
    list of str
        Hexadecimal colours, from light to dark.

    Examples
    --------
    >>> import snn_causal as sc
    >>> light, middle, dark = sc.plot.shades(sc.plot.COLORS["observed"], 3)
    """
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
    """Draw a causal graph: named circles, and arrows between them.

    Parameters
    ----------
    nodes : dict of str to (float, float)
        Each node's place, by its name.
    edges : iterable of (str, str)
        An arrow for each (cause, effect) pair.
    fills : dict of str to str, optional
        Colours by node. The others are white.
    size : float
        The circles' diameter, in points.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import snn_causal as sc
    >>> ax = sc.plot.graph({"H": (0, 0), "R": (1, 0)}, [("H", "R")])
    """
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
