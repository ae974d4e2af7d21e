"""Pictures. Each function takes `ax=` and returns the axes."""

from .jump import discontinuity
from .styling import COLORS, LABELS, style

__all__ = ["COLORS", "LABELS", "discontinuity", "style"]
