"""The numbers that fill a schedule."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from ..model.inputs import Input, Poisson, SpikeTimes
from ..model.layer import Layer
from ..model.listing import BySource
from ..model.network import Network
from ..model.projection import Projection
from ..model.regular import Regular
from ..model.units import Quantity, Signal, whole_steps
from .schedule import COMMON, SIDES, Key, Schedule
from .synapses import at_neurons
from .wired import WiredGroup, Wiring
from .wiring import RATE_SIGNAL
from .writer import OF_NEURON, OF_SYNAPSE

LONG_AGO = -1e4  # seconds: Brian2's time of the last spike, before the first
NEVER = 2.0**52  # steps


class Numbers:
    """`values` holds each variable's start, for all its elements or for each; what is not listed is 0.

    `table` holds the signals and the given spike times, end to end.
    """

    def __init__(
        self, network: Network, wiring: Wiring, schedule: Schedule, synapses: Mapping[str, BySource]
    ) -> None:
        self._network, self._schedule, self._synapses = network, schedule, synapses
        self._pieces: list[np.ndarray] = []
        wired = {group.name: group for group in wiring.groups}
        given: dict[str, dict[str, Any]] = {COMMON: {"steps": network.steps}}
        given |= {name: self._of_spiking(group) for name, group in network.groups.items()}
        for projection in network.projections:
            given[projection.name] = self._of_synapses(projection, wired[projection.name])
            _add_plasticity(given, projection, wired[projection.name])
        self.values: dict[Key, np.ndarray] = {}
        for (owner, name), variable in schedule.variables.items():
            value = given[owner].get(variable.of if variable.role == "start" else name)
            if value is not None:
                self.values[owner, name] = np.asarray(value)
        self.table = np.concatenate([np.zeros(0), *self._pieces])

    def _add(self, values: np.ndarray) -> int:
        """Put values in the table, and say where they start."""
        self._pieces.append(values.ravel())
        return sum(map(len, self._pieces[:-1]))

    def _of_spiking(self, group: Layer | Input) -> dict[str, Any]:
        if isinstance(group, SpikeTimes):
            return self._of_spike_times(group)
        indices = {OF_NEURON["i"]: _indices(group.size), OF_NEURON["N"]: group.size, "lastspike": LONG_AGO}
        if isinstance(group, Poisson):
            given = {
                RATE_SIGNAL if name == "rate" and isinstance(v, Signal) else name: v
                for name, v in group.values.items()
            }
            return (
                indices | self._own(group.name, group.size, given, group.regular) | {"shared": group.shared}
            )
        values = indices | self._own(group.name, group.size, group.values, group.neuron.regular)
        return values | {
            "refractory_period": values.get("refractory"),
            "correlation": group.correlation if group.mixing is None else 0.0,
            "trace_tau": self._network.trace_tau,
        }

    def _own(
        self, owner: str, size: int, given: Mapping[str, Quantity], regular: Iterable[Regular]
    ) -> dict[str, Any]:
        dt, values = self._network.dt, dict[str, Any]()
        for name, value in given.items():
            values |= (
                self._of_signal(owner, size, name, value)
                if isinstance(value, Signal)
                else {name: value.value}
            )
        for number, each in enumerate(regular):
            values[f"regular_{number}_wait"] = whole_steps(f"{owner}.regular.first", each.first, dt)
            values[f"regular_{number}_period"] = whole_steps(f"{owner}.regular.period", each.period or dt, dt)
        return values

    def _of_signal(self, owner: str, size: int, name: str, signal: Signal) -> dict[str, Any]:
        table = signal.value.reshape(len(signal.value), -1)
        rows, columns = table.shape
        if (owner, f"{name}_column") in self._schedule.variables and columns not in (1, size):
            raise ValueError(f"{owner}.{name} has {columns} columns; give 1, or {size}: one for each")
        # As in Brian2's TimedArray, a time just short of a value's start counts as that.
        slack = 0.5 / max(2 ** np.ceil(np.log2(8 * signal.dt / self._network.dt)), 1)
        fields: dict[str, Any] = {
            "first": self._add(table),
            "rows": rows,
            "columns": columns,
            "step": signal.dt,
        }
        fields |= {
            "lead": slack - signal.start / signal.dt,
            "column": _indices(size) if columns == size else 0,
        }
        return {f"{name}_{field}": value for field, value in fields.items()}

    def _of_spike_times(self, source: SpikeTimes) -> dict[str, Any]:
        trains, steps = source.steps(self._network.dt)
        table = np.full(len(steps) + source.size + 1, -1.0)
        table[np.arange(len(steps)) + trains] = steps
        first = self._add(table) + np.searchsorted(trains, np.arange(source.size)) + np.arange(source.size)
        period = round(source.period / self._network.dt) if source.period else NEVER
        return {"next_spike": first, "first_spike": first, "period_steps": period}

    def _of_synapses(self, projection: Projection, wired: WiredGroup) -> dict[str, Any]:
        network, synapses = self._network, self._synapses[projection.name]
        target, weight = synapses.target, synapses.weight
        indices = {
            "i": lambda: synapses.source,
            "j": lambda: target,
            "N": lambda: len(weight),
            "N_pre": lambda: network.groups[projection.source].size,
            "N_post": lambda: network.groups[projection.target].size,
            "N_incoming": lambda: np.bincount(target)[target],
            "N_outgoing": lambda: np.diff(synapses.starts)[synapses.source],
        }
        values = {
            "weight": weight[:1].sum() if self._schedule.variables[wired.name, "weight"].shared else weight
        }
        for name, make in indices.items():
            if (wired.name, OF_SYNAPSE[name]) in self._schedule.variables:
                values[OF_SYNAPSE[name]] = make()
        names = {"lastupdate": "lastupdate", **dict(wired.renamed)}
        for model in (projection.plasticity, projection.synapse):
            given = (
                {names[name]: value for name, value in model.parameters.items() if name in names}
                if model
                else {}
            )
            own = self._own(wired.name, 1, given, getattr(model, "regular", ()))
            values |= {
                name: synapses.each(value) if np.ndim(value) == 2 else value for name, value in own.items()
            }
        return values


@lru_cache(maxsize=8)
def _indices(size: int) -> np.ndarray:
    return np.arange(size, dtype=float)


def _add_plasticity(given: dict[str, dict[str, Any]], projection: Projection, wired: WiredGroup) -> None:
    """The plasticity's parameters that belong to neurons, which other parts may have too."""
    for side in SIDES:
        owner = getattr(wired.ends, side)
        if not projection.plasticity or not owner:
            continue
        for name in at_neurons(side, projection.plasticity).parameters:
            value = projection.plasticity.parameters[name]
            if value.value.ndim or np.any(given[owner].setdefault(name, value.value) != value.value):
                raise ValueError(f"{projection.name}.{name} is {value}; give all in {owner} one same value")
