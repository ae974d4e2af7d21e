"""Pictures. Each function takes `ax=` and returns the axes."""

from .accuracy import against_truth, bandwidths, bias_variance
from .activity import raster, traces
from .courses import episode_credit, time_course
from .curves import band, learning, weights
from .jump import discontinuity
from .matrix import effect_matrix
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
    "effect_matrix",
    "episode_credit",
    "graph",
    "learning",
    "panels",
    "raster",
    "shades",
    "style",
    "sweep",
    "sweep_overview",
    "table",
    "time_course",
    "traces",
    "weights",
]
