"""Pictures. Each function takes `ax=` and returns the axes."""

from .accuracy import against_truth, bandwidths, bias_variance
from .activity import raster, traces
from .curves import band, learning, weights
from .jump import discontinuity
from .panels import graph, panels, shades
from .styling import COLORS, LABELS, style
from .sweep import sweep, sweep_overview
from .tables import table

__all__ = [
    "COLORS",
    "LABELS",
    "against_truth",
    "band",
    "bandwidths",
    "bias_variance",
    "discontinuity",
    "graph",
    "learning",
    "panels",
    "raster",
    "shades",
    "style",
    "sweep",
    "sweep_overview",
    "table",
    "traces",
    "weights",
]
