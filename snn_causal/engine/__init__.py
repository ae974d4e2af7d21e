"""How a network runs: the Brian2 objects, the two engines, and the noise."""

from ..build.schedule import Key
from .lanes import Engine, Lanes, Replays

ENGINES = ("fused", "brian2")
__all__ = ["ENGINES", "Engine", "Key", "Lanes", "Replays", "start"]


def start(engine: str, lanes: Lanes, threads: int) -> Engine:
    """The named engine, with every lane in its starting state."""
    if engine == "brian2":
        from .reference.engine import Brian2Engine

        return Brian2Engine(lanes)
    from .fused.engine import FusedEngine

    return FusedEngine(lanes, threads)
