"""Trials from a NeuronGroup in someone else's Brian2 network."""

from ..support.brian import brian2

brian2()

from .recorder import Recorder, attach  # noqa: E402

__all__ = ["Recorder", "attach"]
