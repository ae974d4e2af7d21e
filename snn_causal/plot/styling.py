"""One look for every picture: Okabe and Ito's colour-blind-safe palette, one colour an estimator."""

from contextlib import AbstractContextManager
from types import MappingProxyType
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

COLORS = MappingProxyType(
    {
        "truth": "#000000",
        "discontinuity": "#0072B2",
        "adjusted": "#009E73",
        "observed": "#D55E00",
        "rstdp": "#CC79A7",
        "perturbation": "#E69F00",
    }
)
LABELS = MappingProxyType(
    {
        "truth": "true effect",
        "discontinuity": "discontinuity",
        "adjusted": "adjusted discontinuity",
        "observed": "observed dependence",
        "rstdp": "R-STDP",
        "perturbation": "node perturbation",
    }
)
MARKERS = {"discontinuity": "o", "adjusted": "D", "observed": "s", "rstdp": "^"}
GREY = "#777777"  # data and guides, which belong to no estimator

_JOURNAL: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=[*list(COLORS.values())[1:], "#56B4E9", "#000000"]),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.linewidth": 0.7,
    "axes.titlesize": 9,
    "figure.constrained_layout.use": True,
    "figure.figsize": (3.5, 2.7),
    "font.size": 8,
    "image.cmap": "viridis",
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "xtick.major.width": 0.7,
    "ytick.major.width": 0.7,
}


def style() -> AbstractContextManager[None]:
    """Size and letter figures for a journal, within a `with` block.

    Returns
    -------
    context manager
        It restores Matplotlib's settings when the block ends.

    Examples
    --------
    >>> import snn_causal as sc
    >>> with sc.plot.style():
    ...     figure, ax = sc.plot.panels("AB", height=2.5)
    """
    return mpl.rc_context(_JOURNAL)


def axes(ax: Axes | None, aspect: float = 0) -> Axes:
    """`ax`, or the axes of a new pyplot figure, at least `aspect` times as wide as high.

    Only for a new figure is pyplot imported.
    """
    if ax is not None:
        return ax
    from matplotlib import pyplot

    width, height = mpl.rcParams["figure.figsize"]
    return pyplot.subplots(figsize=(max(width, aspect * height), height), layout="constrained")[1]


def estimator(settings: dict[Any, Any]) -> str:
    """The key in COLORS and LABELS for a result with these attributes."""
    return "adjusted" if settings.get("adjust") else settings.get("method", "discontinuity")


def literal(text: object) -> str:
    """A user's text, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


def counted(label: str, effect: Any, separator: str = " ") -> str:
    """A label, with the number of these estimates that are withheld, if any are."""
    withheld = np.count_nonzero(np.isnan(effect))
    return f"{label}{separator}({withheld:,} withheld)" if withheld else label


def truth_label(true: Any, suffix: str = "") -> str:
    """The legend's words for these true effects, which say so if there are none to draw."""
    return LABELS["truth"] + suffix + " (not measured)" * bool(np.isnan(true).all())


def label_ticks(axis: Axis, labels: np.ndarray) -> None:
    """Show labels, such as the neurons' names, at the ticks of an axis that counts their places."""
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter(lambda at, _: literal(labels[int(at)]) if 0 <= at < len(labels) else "")
