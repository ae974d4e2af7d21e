"""A `brian2.Network` as a description, which the builder then takes like any other."""

from .network import from_brian2

__all__ = ["from_brian2"]
