"""Running networks: trials by simulation, and true effects by replay."""

from .record import simulate
from .truth import true_effect

__all__ = ["simulate", "true_effect"]
