"""What an engine is given, and its one verb."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from ..model.assembly import numbers, schedule
from ..model.network import Network
from ..model.schedule import COMMON, Group
from ..model.units import whole_steps

Key = tuple[str, str]  # a group and one of its variables
Arrays = Mapping[Key, np.ndarray]


def sharing_key(network: Network) -> tuple[Any, ...]:
    """Networks with equal keys can be lanes of one state."""
    shapes = tuple((group.name, group.size) for group in network.groups.values())
    matrices = tuple(layer for layer in network.layers if layer.mixing is not None)
    return (
        schedule(network).text,
        (network.dt, network.steps, network.trace_tau),
        shapes,
        matrices,
        network.projections,
        network.stimulus,
    )


class Lanes:
    """Independent copies of a network, each with its own numbers and its own replicate's noise.

    The networks, one a lane, share a `sharing_key`. `values` are over (lane or 1, element or 1).
    """

    def __init__(self, networks: Sequence[Network], replicates: np.ndarray, seed: int, dtype: Any) -> None:
        first = networks[0]
        self.count, self.replicates, self.seed, self.dtype = len(networks), replicates, seed, np.dtype(dtype)
        self.schedule, self.dt, self.steps = schedule(first), first.dt, first.steps
        self.mixing = {layer.name: layer.mixing for layer in first.layers if layer.mixing is not None}
        self.synapses = {p.name: first.synapses(p) for p in first.projections}
        self.sizes = {COMMON: 1, **{name: group.size for name, group in first.groups.items()}}
        self.sizes |= {name: len(synapses.weight) for name, synapses in self.synapses.items()}
        distinct = {id(network): network for network in networks}
        places = {identity: place for place, identity in enumerate(distinct)}
        of_lane = np.array([places[id(network)] for network in networks])
        tables = [numbers(network) for network in distinct.values()]
        self.values = {key: _stacked([table[key] for table in tables], of_lane) for key in tables[0]}

    def starting_values(self, group: Group) -> dict[str, Any]:
        """Every name that the group's statements read, before the first step and without noise."""
        silent = dict.fromkeys([*group.common_draws, *(draw.name for draw in group.draws)], 0.0)
        own = {eq.name: self.values.get((group.name, eq.name), np.zeros((1, 1))) for eq in group.equations}
        return {"dt": self.dt, "t": 0.0, "not_refractory": 1.0, "window_step": 1.0, **silent, **own}

    def delay_steps(self, projection: str) -> np.ndarray:
        return whole_steps(f"{projection}.delay", self.synapses[projection].delay, self.dt)


def _stacked(arrays: list[np.ndarray], of_lane: np.ndarray) -> np.ndarray:
    if len({array.shape for array in arrays}) > 1:
        arrays = list(np.broadcast_arrays(*arrays))
    table = np.array(arrays, dtype=float).reshape(len(arrays), -1)
    return table[:1] if (table == table[0]).all() else table[of_lane]


class Engine(Protocol):
    units: dict[str, float]  # the named units and constants in the equations

    def advance(
        self,
        windows: int,
        tap: Arrays,
        feed: Arrays,
        *,
        keep: bool = False,
        rewind: np.ndarray | None = None,
        each_step: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        """Run `windows` windows. Arrays are over (lane, window, element); feeds may broadcast to that.

        `feed` sets variables as each window starts. A parameter that was fed once must be fed from then
        on. `tap` arrays are filled with variables as each window ends, or with `each_step`, each step.
        `keep` remembers the state at each window's start. `rewind` lists some of the windows last kept:
        each is run again from its own start, and the live state stays as it is.
        """
