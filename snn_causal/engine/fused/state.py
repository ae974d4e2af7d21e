"""The fused engine's state as named arrays over lanes, which say nothing of how it lays them out."""

from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np

from .engine import FusedEngine


def _recent_steps(engine: FusedEngine) -> Iterator[tuple[str, range]]:
    """Each group whose spikes are delayed, with the last steps: one more than its longest delay."""
    for name in engine.layout.groups:
        if (longest := engine.layout.longest_delay(name)) > 0:
            yield name, range(engine.step - longest - 1, engine.step)


def saved_state(engine: FusedEngine) -> dict[str, np.ndarray]:
    """Variables over (lane, element), and the spikes of recent steps over (step mod depth, lane, element)."""
    state = {".".join(key): engine.read(key) for key in engine.program.state_keys}
    layout = engine.layout
    for name, steps in _recent_steps(engine):
        flags = np.zeros((len(steps), layout.tiles, layout.groups[name].elements), np.int8)
        for tile, step in product(range(layout.tiles), steps):
            flags[step % len(steps), tile, engine.rings.queued(name, tile, step)] = 1
        state[name] = flags.reshape(len(flags), -1, layout.groups[name].size)[:, : engine.lanes.count]
    return state


def load_state(engine: FusedEngine, state: Mapping[str, np.ndarray], windows: int) -> None:
    """Carry on from `saved_state`, which was taken after so many windows."""
    engine.step = windows * engine.lanes.steps
    engine.write(
        {key: state[".".join(key)][:, None] for key in engine.program.state_keys if ".".join(key) in state}
    )
    per_tile = engine.layout.per_tile
    for name, steps in _recent_steps(engine):
        for tile, step in product(range(engine.layout.tiles), steps):
            flags = state[name][step % len(steps), tile * per_tile : (tile + 1) * per_tile]
            engine.rings.queue(name, tile, step, np.flatnonzero(flags))
