"""Emitting the way of a spike: from its flag, through the ring of recent steps, to its synapses."""

from functools import cache
from typing import Any

from llvmlite import ir

from ..model.schedule import Pathway
from .layout import GroupPlace, PathwayPlace, first_row
from .routes import QUAD, goes_in_quads
from .scope import Names, Scope
from .simd import F32, I32, I64, WIDTH, Memory, Value, Variable, each_bit, loop


def flags(scope: Scope, place: GroupPlace, word: ir.Type) -> Memory:
    return (scope.frame.cells + place.flags).of(word)


def _slot(scope: Scope, place: GroupPlace, step: Value) -> Memory:
    cells = scope.frame.cells + (place.queue + step % place.depth * place.slot)
    return cells.of(I32 if scope.real == F32 else I64)


def queue(scope: Scope, place: GroupPlace) -> None:
    """List the flagged elements, 64 at a time, since the processor misjudges where each such loop ends."""
    slot, queued = _slot(scope, place, scope.step), Variable(scope.step.like(0))
    with loop((place.elements + 63) // 64) as number:
        unused = 64 - (place.elements - number * 64).at_most(64)
        with each_bit((flags(scope, place, I64) + number).load() << unused >> unused) as index:
            queued.set(queued.get() + 1)
            (slot + queued.get()).store(number * 64 + index)
    slot.store(queued.get())


def deliver(scope: Scope, pathway: Pathway, route: PathwayPlace) -> None:
    links, trigger = scope.frame.links, scope.places[pathway.trigger]
    with loop(route.delay_count) as rank:
        delay = links.index(route.delays + rank)
        slot = _slot(scope, trigger, scope.step + trigger.depth - delay)
        spikes = slot.index()
        if scope.schedule.rest and pathway.event == "pre":
            spikes = (delay < scope.window_step).choose(spikes, 0)
        with loop(spikes) as spike:
            element = slot.index(spike + 1)
            edges = links + (route.edges + (rank * trigger.elements + element) * 3)
            begin, singles, end = (edges.index(which) for which in range(3))
            if goes_in_quads(pathway):
                with loop(singles, begin, QUAD) as entry:
                    _synapses(scope, pathway, route, element, entry, QUAD)
            with loop(end, singles) as entry:
                _synapses(scope, pathway, route, element, entry, 1)


def _synapses(
    scope: Scope, pathway: Pathway, route: PathwayPlace, element: Value, entry: Value, width: int
) -> None:
    """The statements at so many synapses, from `entry` on, of the `element` that spiked."""
    frame, codes = scope.frame, scope.program.groups

    @cache
    def start(role: str, group: str) -> Value:
        if role in pathway.own_roles:
            return scope.places[group].cells + first_row(element, len(codes[group].rows))
        return frame.links.index(getattr(route, role) + entry)

    def cell(name: str) -> Any:
        role, group, variable = pathway.place(name)
        rows = codes[group].rows if group in codes else []
        if variable not in rows:
            return frame.weights + (route.weights + entry) if name == "weight" else None
        return frame.cells + start(role, group) + rows.index(variable) * WIDTH

    def load(name: str) -> Value:
        if (place := cell(name)) is None:
            return scope.clock(name).spread(width)
        return (
            place.load().spread(width) if pathway.place(name)[0] in pathway.own_roles else place.load(width)
        )

    scope.run(pathway.statements, names := Names(load), width)
    for name in dict(pathway.statements):
        cell(name).store(names[name])
