"""A network as text: its equations and their values."""

from collections.abc import Iterable

import numpy as np

from .assembly import schedule
from .equations import Statement
from .layer import Layer
from .network import Network
from .reward import Expression
from .schedule import Group
from .units import Quantity


def _block(title: str, lines: Iterable[object]) -> list[str]:
    return [f"  {title if place == 0 else '':<11}{line}" for place, line in enumerate(lines)]


def _assignments(statements: Iterable[Statement]) -> list[str]:
    return [f"{name} = {value}" for name, value in statements]


def _layer(layer: Layer, group: Group) -> list[str]:
    written = [" ".join(line.split()) for line in layer.neuron.equations.splitlines() if line.strip()]
    copies = [eq for eq in group.equations if eq.name.endswith("_free") and eq.expression]
    correlation = Quantity(np.asarray(layer.correlation))
    return [
        f"layer {layer.name}: {layer.size} neurons, noise correlation {correlation}",
        *_block("equations", written),
        *_block("threshold", [layer.neuron.threshold]),
        *_block("reset", _assignments(group.reset)),
        *_block("drive", [f"the window's peak of {group.free_level}, against {group.bar}", *copies]),
        *_block("values", [f"{name} = {value}" for name, value in layer.values.items()]),
    ]


def describe(network: Network) -> str:
    groups = schedule(network).by_name
    times = ", ".join(f"{name} {getattr(network, name) * 1e3:g} ms" for name in ("dt", "window", "trace_tau"))
    lines = [f"Network {network.name}: {times}"]
    for source in network.inputs:
        lines.append(
            f"input {source.name}: {source.size} Poisson trains at {source.rate}, {source.shared:g} shared"
        )
    for layer in network.layers:
        lines += _layer(layer, groups[layer.name])
    for p in network.projections:
        effect = "= Σ weight × trace" if p.kind == "trace" else "+= weight at each spike"
        lines.append(
            f"projection {p.name}: {len(network.synapses(p).weight):,} synapses from {p.source},"
            f" {p.target}.{p.variable} {effect}, delay {p.delay}"
        )
    if network.stimulus.count:
        lines.append(f"stimulus: {network.stimulus.count} values of {', '.join(network.stimulus.values)}")
    reward = network.reward
    lines.append(f"reward ({network.goal}): {getattr(reward, '__name__', reward)}")
    constants = reward.constants.items() if isinstance(reward, Expression) else ()
    return "\n".join(lines + _block("where", [f"{name} = {Quantity(value)}" for name, value in constants]))
