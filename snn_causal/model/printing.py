"""A network as text: its equations and their values. It is plain ASCII, which any terminal can show."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .inputs import Input, SpikeTimes
from .layer import Layer
from .projection import Projection
from .regular import Regular
from .reward import Expression
from .units import Quantity


def _block(title: str, lines: Iterable[object]) -> list[str]:
    return [f"  {title if place == 0 else '':<11}{line}" for place, line in enumerate(lines)]


def _code(title: str, text: str) -> list[str]:
    return _block(title, [" ".join(line.split()) for line in text.splitlines() if line.strip()])


def _values(title: str, values: Mapping[str, Quantity]) -> list[str]:
    return _block(title, [f"{name} = {value}" for name, value in values.items()])


def _layer(layer: Layer) -> list[str]:
    correlation = Quantity(np.asarray(layer.correlation))
    return [
        f"layer {layer.name}: {layer.size} neurons, noise correlation {correlation}",
        *_code("equations", layer.neuron.equations),
        *_code("threshold", layer.neuron.condition),
        *_code("reset", layer.neuron.reset),
        *_regular(layer.neuron.regular),
        *_values("values", layer.values),
    ]


def _input(source: Input) -> list[str]:
    heading = f"input {source.name}: {source.size}"
    if isinstance(source, SpikeTimes):
        return [f"{heading} trains with {source.times.value.size:,} given spikes"]
    heading += f" Poisson trains at {source.rate}, {source.shared:g} shared"
    return [heading, *_regular(source.regular), *_values("values", source.parameters)]


def _regular(blocks: Iterable[Regular]) -> list[str]:
    return [line for each in blocks for line in _code(f"each {each.period or 'dt'}", each.code)]


def _projection(projection: Projection, count: int) -> list[str]:
    name, source, target = projection.name, projection.source, projection.target
    heading = f"projection {name}: {count:,} synapses from {source} to {target}, delay {projection.delay}"
    if not projection.synapse:
        effect = "= the sum of weight*trace" if projection.kind == "trace" else "+= weight at each spike"
        return [heading, *_code("effect", f"{projection.variable} {effect}")]
    lines = [heading, *_code("equations", projection.synapse.equations)]
    for pathway, _, statements in projection.synapse.pathways:
        lines += _block(f"on {pathway}", [f"{variable} = {value}" for variable, value in statements])
    return [*lines, *_regular(projection.synapse.regular), *_values("values", projection.synapse.parameters)]


def describe(network: Any) -> str:
    times = ", ".join(f"{name} {getattr(network, name) * 1e3:g} ms" for name in ("dt", "window", "trace_tau"))
    lines = [f"Network {network.name}: {times}"]
    for source in network.inputs:
        lines += _input(source)
    for layer in network.layers:
        lines += _layer(layer)
    for projection in network.projections:
        lines += _projection(projection, len(network.synapses(projection).weight))
    if network.episode:
        phases = [f"{name} {length * 1e3:g} ms" for name, length in network.episode.items()]
        lines.append(f"episode: {', '.join(phases)}")
    if network.stimulus.count:
        lines.append(f"stimulus: {network.stimulus.count} values of {', '.join(network.stimulus.values)}")
    reward = network.reward
    lines.append(f"reward ({network.goal}): {getattr(reward, '__name__', reward)}")
    constants = reward.constants if isinstance(reward, Expression) else {}
    lines += _values("where", {name: Quantity(value) for name, value in constants.items()})
    return "\n".join(lines).encode("ascii", "backslashreplace").decode()  # users' names and comments too
