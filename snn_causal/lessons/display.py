"""A picture and its numbers as one block of HTML, which marimo and Jupyter both show."""

import base64
import io
import json
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Literal

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

_drawing = threading.Lock()  # each browser tab is a thread, and Matplotlib draws one figure at a time

# Styles are inline, since a student's copy of a lesson is shown without our style sheet.
_CELL = "padding: 0.25em 0.7em; text-align: right; border-bottom: 1px solid #8884"
_TONES = {"good": "#009E73", "bad": "#D55E00", "neutral": "#777777"}


def panels(*widths: float) -> list[Axes]:
    """Make a figure of axes side by side. Its margins are fixed, so nothing jumps while a slider moves.

    Parameters
    ----------
    *widths : float
        The relative width of each panel.

    Returns
    -------
    list of matplotlib.axes.Axes
        The panels, from left to right.

    Examples
    --------
    >>> wide, narrow = panels(2, 1)
    """
    margins = {"left": 0.095, "right": 0.985, "bottom": 0.16, "top": 0.88, "wspace": 0.28}
    figure = Figure(figsize=(8.4, 3.1))
    row = list(figure.subplots(1, len(widths), squeeze=False, width_ratios=widths, gridspec_kw=margins)[0])
    for ax in row:
        ax.spines[["top", "right"]].set_visible(False)
    return row


def plain_ticks(ax: Axes) -> None:
    """Write 0.01 for 10⁻² on logarithmic axes. It also halves the time to draw them.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to change.

    Examples
    --------
    >>> (ax,) = panels(1)
    >>> _ = ax.loglog([0.01, 1], [1, 100])
    >>> plain_ticks(ax)
    """
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_locator(NullLocator())


@dataclass(frozen=True)
class Verdict:
    """What a picture shows, in words. It is set in a coloured box under the picture.

    Parameters
    ----------
    headline : str
        The finding, shown in bold.
    detail : str
        The evidence for it.
    tone : {"neutral", "good", "bad"}
        The colour of the box: grey, green or red.

    Examples
    --------
    >>> verdict = Verdict("Seeing has the wrong sign.", "Its whole interval lies above 0.", "bad")
    """

    headline: str
    detail: str
    tone: Literal["neutral", "good", "bad"] = "neutral"

    def _repr_html_(self) -> str:
        color = _TONES[self.tone]
        box = f"margin: 0.4em 0; padding: 0.4em 0.8em; border-left: 5px solid {color}; background: {color}22"
        words = f"<strong>{escape(self.headline)}</strong> {escape(self.detail)}"
        return f'<p class="lesson-verdict" style="{box}">{words}</p>'


@dataclass(frozen=True)
class View:
    """One result of a lesson. As the last value of a notebook's cell, it displays itself.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        Any panel of the figure to show.
    numbers : pandas.DataFrame
        The table under the figure.
    caption : str
        How to read the figure. It is also the picture's text for screen readers.
    settings : mapping of str to float or str, optional
        The values that this result is for, by the label of their control. They head the picture, and
        `snn-causal teach` compares them with the controls to tell when the picture is out of date.
    verdict : Verdict, optional
        What the result shows.

    Examples
    --------
    >>> (ax,) = panels(1)
    >>> view = View(ax, pd.DataFrame({"spikes": [3]}), "One second.", settings={"Gain": 12})
    """

    ax: Axes
    numbers: pd.DataFrame
    caption: str
    settings: Mapping[str, float | str] = field(default_factory=dict)
    verdict: Verdict | None = None

    def _repr_html_(self) -> str:
        heading = " · ".join(f"{label} = {_setting(value)}" for label, value in self.settings.items())
        stated = json.dumps(dict(self.settings), default=float)  # NumPy's whole numbers are not JSON's
        parts = [
            f'<div class="lesson-view" data-settings="{escape(stated)}">',
            f'<p class="lesson-settings" style="text-align: center; font-weight: bold">{escape(heading)}</p>',
            f'<img src="{self._picture()}" alt="{escape(self.caption)}" style="width: 100%">',
            self.verdict._repr_html_() if self.verdict else "",
            f'<div style="overflow-x: auto">{self._table()}</div>',
            f'<p style="margin: 0.5em 0; font-size: 0.9em">{escape(self.caption)}</p>',
            "</div>",
        ]
        return "".join(parts)

    def _picture(self) -> str:
        """The figure as a data URL."""
        svg = io.BytesIO()
        with _drawing:
            self.ax.figure.savefig(svg, format="svg")  # type: ignore[union-attr]
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"

    def _table(self) -> str:
        table = self.numbers.to_html(index=False, border=0, na_rep="none", float_format=_number)
        for tag, style in (
            ("table", "display: table; width: auto; margin: auto"),
            ("td", _CELL),
            ("th", _CELL),
        ):
            table = re.sub(rf"<{tag}\b", f'<{tag} style="{style}"', table)
        return table


def _setting(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:,g}"


def _number(value: float) -> str:
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}").replace("-", "−")
