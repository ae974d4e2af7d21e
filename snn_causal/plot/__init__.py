"""Pictures. Each function takes `ax=` and returns the axes."""

from .accuracy import against_truth as against_truth
from .accuracy import bandwidths as bandwidths
from .accuracy import bias_variance as bias_variance
from .activity import raster as raster
from .activity import traces as traces
from .curves import band as band
from .curves import learning as learning
from .curves import weights as weights
from .jump import discontinuity as discontinuity
from .panels import graph as graph
from .panels import panels as panels
from .panels import shades as shades
from .styling import COLORS as COLORS
from .styling import LABELS as LABELS
from .styling import style as style
from .sweep import sweep as sweep
from .sweep import sweep_overview as sweep_overview
from .tables import table as table
