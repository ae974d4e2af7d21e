"""Which neuron reaches which, in a network that has run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from brian2 import BrianObject, Synapses
from brian2.core.variables import ArrayVariable
from brian2.groups.group import CodeRunner

from ..model.expressions import names_in
from ..support.brian import POST, PRE, linked_names, positions, synapse_ends, whole_group
from .reading import inlined, statements_of


@dataclass(frozen=True)
class Coupling:
    """Connections from one whole group to another."""

    name: str
    source: Any
    target: Any
    pre: np.ndarray
    post: np.ndarray
    pathways: tuple[Any, ...] = ()  # empty unless the source's spikes are all that they carry


def hidden_wiring(objects: list[Any]) -> str:
    """Why the network's graph can't be read from its objects, or nothing if it can."""
    for item in objects:
        if type(item).run is not BrianObject.run:
            return (
                f"feedback can't be ruled out: {item.name} runs Python code within windows; run it at their"
                " start only (dt=window), or use a TimedArray or run_regularly"
            )
        ends = [item.source, item.target] if isinstance(item, Synapses) else []
        if any(isinstance(end, Synapses) for end in [*ends, *(owner for _, owner in _linked(item))]):
            return f"feedback can't be ruled out: {item.name} connects to synapses, which is not traced"
    return ""


def links(objects: list[Any]) -> Iterator[Coupling]:
    for item in objects:
        if isinstance(item, Synapses):
            target, post = whole_group(item.target), synapse_ends(item)[1]
            yield from _synaptic(item, [o for o in objects if o in item.contained_objects], target, post)
        elif any(_linked(item)):
            target, post = item, np.arange(len(item))
        for name, owner in _linked(item):
            pre = np.broadcast_to(np.arange(len(owner))[positions(item, name)], post.shape)
            yield Coupling(f"the linked variable {name}", owner, target, pre, post)


def _linked(item: Any) -> Iterator[tuple[str, Any]]:
    """The linked variables that spikes could change, each with the group that holds it."""
    for name in linked_names(item):
        for part in sorted(names_in(inlined(name, item.variables))):
            found = item.variables.get(part)
            if isinstance(found, ArrayVariable) and not (found.constant or found.scalar):
                yield part, whole_group(found.owner)


def _synaptic(synapses: Any, runners: list[Any], target: Any, post: np.ndarray) -> Iterator[Coupling]:
    source, pre = whole_group(synapses.source), synapse_ends(synapses)[0]

    def writing(side: str) -> list[Any]:
        return [
            runner
            for runner in runners
            if isinstance(runner, CodeRunner)
            and any(synapses.variables.indices.get(s.target) == side for s in statements_of(runner))
        ]

    if forward := writing(POST):
        spiking = all(
            (getattr(r, "prepost", ""), getattr(r, "event", "")) == ("pre", "spike") for r in forward
        )
        yield Coupling(synapses.name, source, target, pre, post, tuple(forward) if spiking else ())
    if writing(PRE):
        yield Coupling(synapses.name, target, source, post, pre)


def lags(link: Coupling, dt: float) -> np.ndarray:
    """For each connection, the fewest steps of `dt` in which a change of the source can move the target."""
    threshold = getattr(link.target, "thresholder", {}).get("spike")
    clocks = [link.source.clock, link.target.clock, *(runner.clock for runner in link.pathways)]
    as_usual = threshold and threshold.when == "thresholds" and all(clock.dt_ == dt for clock in clocks)
    if not (link.pathways and as_usual) or any(map(_reads_its_source, link.pathways)):
        return np.zeros(len(link.pre))
    arrivals = [
        np.rint(runner.variables["delay"].get_value() / dt) + (runner.when == "synapses")
        for runner in link.pathways
    ]
    return np.min([np.broadcast_to(steps, link.pre.shape) for steps in arrivals], axis=0)


def _reads_its_source(pathway: Any) -> bool:
    """Whether any code of these synapses reads a changing variable of their source, which has no delay."""
    synapses = pathway.synapses
    variables = synapses.variables
    runners = [runner for runner in synapses.contained_objects if isinstance(runner, CodeRunner)]
    read = {
        name for runner in runners for each in statements_of(runner) for name in names_in(each.expression)
    }
    return any(variables.indices.get(name) == PRE and not variables[name].constant for name in read)


def numbering(group: Any, start: int, found: list[Coupling]) -> dict[str, np.ndarray]:
    """A label for every neuron, by group name. The attached neurons, from `start` on, come first."""
    labels = {group.name: np.roll(np.arange(len(group), dtype=np.int32), start)}
    for end in (end for link in found for end in (link.source, link.target)):
        labels.setdefault(end.name, np.arange(len(end), dtype=np.int32) + sum(map(len, labels.values())))
    return labels
