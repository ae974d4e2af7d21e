"""Titles and legends that fit their panel, and that lie outside its data."""

from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath

POINTS_AN_INCH = 72
LEGEND_KEY = 3.5  # font sizes that an entry takes beside its text
LEGEND_ROW = 1.35  # and from one row to the next
_LEGEND: dict[str, Any] = {"frameon": False, "handlelength": 1.6, "columnspacing": 1, "labelspacing": 0.25}


def wrapped(phrases: Iterable[str], width: float) -> str:
    """Phrases joined by commas, in lines of at most `width` inches where they allow it."""
    lines: list[str] = []
    for phrase in phrases:
        if lines and _width(f"{lines[-1]}, {phrase},", "medium") <= width:
            lines[-1] += f", {phrase}"
        else:
            lines.append(phrase)
    return ",\n".join(lines)


def head(ax: Axes, phrases: list[str]) -> None:
    """Put the legend above the axes, and above it a title of these phrases."""
    width = ax.bbox.width / ax.figure.dpi
    entries, pad = _entries([ax]), mpl.rcParams["axes.titlepad"]
    if entries:
        columns, size = _fitted(entries, width)
        place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": 0.1}
        ax.legend(entries.values(), entries, ncols=columns, fontsize=size, **place, **_LEGEND)
        rows = -(-len(entries) // columns)
        pad += (LEGEND_ROW * rows + 0.5) * size
    ax.set_title(wrapped(phrases, width), fontsize="medium", pad=pad)


def legend_below(figure: Figure) -> None:
    """One legend for all panels, under them."""
    if entries := _entries(figure.axes):
        columns, size = _fitted(entries, figure.get_figwidth())
        figure.legend(
            entries.values(), entries, loc="outside lower center", ncols=columns, fontsize=size, **_LEGEND
        )


def _entries(panels: Iterable[Axes]) -> dict[str, Any]:
    """What the panels' legends would show, by label, and each only once."""
    return {
        label: handle for ax in panels for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }


def _fitted(labels: Iterable[str], width: float) -> tuple[int, float]:
    """The columns and font size at which a legend fits `width` inches."""
    size = FontProperties(size=mpl.rcParams["legend.fontsize"]).get_size_in_points()
    entry = max(_width(label, size) for label in labels) + LEGEND_KEY * size / POINTS_AN_INCH
    room = width / entry
    return max(int(room), 1), size * min(room, 1)


def _width(text: str, size: Any) -> float:
    """In inches."""
    return (
        TextToPath().get_text_width_height_descent(text, FontProperties(size=size), False)[0] / POINTS_AN_INCH
    )
