"""The fused engine's state as named arrays over lanes, which say nothing of how it lays them out."""

from collections.abc import Iterator, Mapping

import numpy as np

from .engine import FusedEngine


def _queues(engine: FusedEngine) -> Iterator[tuple[str, np.ndarray, int]]:
    """Each delayed group's ring of recent spikes over (tile, slot, count and elements), and its size."""
    for name, place in engine.layout.groups.items():
        if place.depth > 1:
            yield name, engine.ring(name), place.size


def saved_state(engine: FusedEngine) -> dict[str, np.ndarray]:
    """Variables over (lane, element), and the spikes of recent steps over (step mod depth, lane, element)."""
    state = {".".join(key): engine.read(key) for key in engine.program.state_keys}
    for name, ring, size in _queues(engine):
        flags = np.zeros((ring.shape[1], len(ring), engine.layout.per_tile * size), np.int8)
        for tile, slot in np.ndindex(ring.shape[:2]):
            count, *elements = ring[tile, slot]
            flags[slot, tile, elements[:count]] = 1
        state[name] = flags.reshape(len(flags), -1, size)[:, : engine.lanes.count]
    return state


def load_state(engine: FusedEngine, state: Mapping[str, np.ndarray], windows: int) -> None:
    """Carry on from `saved_state`, which was taken after so many windows."""
    engine.step = windows * engine.lanes.steps
    engine.write(
        {key: state[".".join(key)][:, None] for key in engine.program.state_keys if ".".join(key) in state}
    )
    for name, ring, _ in _queues(engine):
        for tile, slot in np.ndindex(ring.shape[:2]):
            first = tile * engine.layout.per_tile
            elements = np.flatnonzero(state[name][slot, first : first + engine.layout.per_tile])
            ring[tile, slot, : len(elements) + 1] = [len(elements), *elements]
