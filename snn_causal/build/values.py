"""The numbers that fill a schedule."""

from functools import lru_cache

import numpy as np

from ..model.layer import Layer, Poisson
from ..model.network import Network
from ..model.projection import Projection
from .lowering import OF_NEURON, OF_SYNAPSE
from .schedule import COMMON, SIDES, Key, Schedule
from .wiring import WiredGroup, Wiring, plasticity_on

LONG_AGO = -1e4  # seconds: Brian2's time of the last spike, before the first


def starting_values(network: Network, wiring: Wiring, schedule: Schedule) -> dict[Key, np.ndarray]:
    wired = {group.name: group for group in wiring.groups}
    given: dict[str, dict[str, object]] = {COMMON: {"steps": network.steps}}
    given |= {name: _of_neurons(group, network) for name, group in network.groups.items()}
    for projection in network.projections:
        given[projection.name] = _of_synapses(projection, wired[projection.name], network, schedule)
        _add_plasticity(given, projection, wired[projection.name])
    values = {}
    for (owner, name), variable in schedule.variables.items():
        value = given[owner].get(variable.of if variable.role == "start" else name)
        if value is not None:
            values[owner, name] = np.asarray(value)
    return values


@lru_cache(maxsize=8)
def _indices(size: int) -> np.ndarray:
    return np.arange(size, dtype=float)


def _of_neurons(group: Layer | Poisson, network: Network) -> dict[str, object]:
    values: dict[str, object] = {name: value.value for name, value in group.values.items()}
    values |= {OF_NEURON["i"]: _indices(group.size), OF_NEURON["N"]: group.size, "lastspike": LONG_AGO}
    if isinstance(group, Poisson):
        return values | {"shared": group.shared}
    return values | {
        "refractory_period": values.get("refractory"),
        "correlation": group.correlation if group.mixing is None else 0.0,
        "trace_tau": network.trace_tau,
    }


def _of_synapses(
    projection: Projection, wired: WiredGroup, network: Network, schedule: Schedule
) -> dict[str, object]:
    source, target, weight, _ = network.synapses(projection)
    indices = {
        "i": lambda: source,
        "j": lambda: target,
        "N": lambda: len(weight),
        "N_pre": lambda: network.groups[projection.source].size,
        "N_post": lambda: network.groups[projection.target].size,
        "N_incoming": lambda: np.bincount(target)[target],
        "N_outgoing": lambda: np.bincount(source)[source],
    }
    values: dict[str, object] = {"weight": weight}
    values |= {
        OF_SYNAPSE[name]: make()
        for name, make in indices.items()
        if (wired.name, OF_SYNAPSE[name]) in schedule.variables
    }
    for model in filter(None, (projection.synapse, projection.plasticity)):
        for name, renamed in wired.renamed:
            if name in model.parameters:
                value = model.parameters[name].value
                values[renamed] = value[target, source] if value.ndim == 2 else value
    return values


def _add_plasticity(given: dict[str, dict[str, object]], projection: Projection, wired: WiredGroup) -> None:
    """The plasticity's parameters that belong to neurons, which other parts may have too."""
    for side in SIDES:
        owner = getattr(wired.ends, side)
        if not projection.plasticity or not owner:
            continue
        for name in plasticity_on(side, projection.plasticity)[2]:
            value = projection.plasticity.parameters[name]
            if value.value.ndim or np.any(given[owner].setdefault(name, value.value) != value.value):
                raise ValueError(f"{projection.name}.{name} is {value}; give all in {owner} one same value")
