"""Parameter sweeps: a grid of settings in, one labelled table out, on this machine or on a cluster."""

from .running import sweep

__all__ = ["sweep"]
