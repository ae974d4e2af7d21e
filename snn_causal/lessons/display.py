"""A picture and its numbers as one block of HTML, which marimo and Jupyter both show."""

import base64
import io
import threading
from dataclasses import dataclass
from html import escape

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

_drawing = threading.Lock()  # each browser tab is a thread, and Matplotlib draws one figure at a time
_CELL = "padding: 0.25em 0.9em; text-align: right; border-bottom: 1px solid #8884"


def panels(*widths: float) -> list[Axes]:
    """Axes side by side, of these relative widths. The margins are fixed, so nothing jumps in a drag."""
    margins = {"left": 0.08, "right": 0.985, "bottom": 0.16, "top": 0.88, "wspace": 0.24}
    figure = Figure(figsize=(9, 3.1))
    row = list(figure.subplots(1, len(widths), squeeze=False, width_ratios=widths, gridspec_kw=margins)[0])
    for ax in row:
        ax.spines[["top", "right"]].set_visible(False)
    return row


def plain_ticks(ax: Axes) -> None:
    """Write 0.01 for 10⁻² on logarithmic axes. It also halves the time to draw them."""
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_locator(NullLocator())


def _number(value: float) -> str:
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}").replace("-", "−")


@dataclass(frozen=True)
class View:
    """The figure that holds `ax`, a table of `numbers` under it, and a `caption`."""

    ax: Axes
    numbers: pd.DataFrame
    caption: str

    def _repr_html_(self) -> str:
        with _drawing:
            self.ax.figure.savefig(picture := io.BytesIO(), format="svg")  # type: ignore[union-attr]
        source = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
        table = self.numbers.to_html(index=False, border=0, na_rep="none", float_format=_number)
        table = table.replace("<td>", f'<td style="{_CELL}">').replace("<th>", f'<th style="{_CELL}">')
        return (
            f'<div class="lesson-view"><img src="{source}" alt="{escape(self.caption)}" style="width: 100%">'
            f'<div style="display: flex; justify-content: center">{table}</div>'
            f'<p style="margin: 0.5em 0; font-size: 0.9em; opacity: 0.8">{escape(self.caption)}</p></div>'
        )
