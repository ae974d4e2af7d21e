"""Emitting the way of a spike: from its flag, through the ring of recent steps, to its synapses."""

from functools import cache

from llvmlite import ir

from ...simd import F32, I32, I64, WIDTH, Memory, Register, Value, each_bit, loop
from ..layout import GroupPlace, RoutePlace, first_row
from ..routes import QUAD, goes_in_quads
from .program import Route
from .scope import Names, Scope


def flags(scope: Scope, place: GroupPlace, word: ir.Type) -> Memory:
    return (scope.frame.cells + place.flags).of(word)


def _slot(scope: Scope, place: GroupPlace, step: Value) -> Memory:
    cells = scope.frame.cells + (place.queue + step % place.depth * place.slot)
    return cells.of(I32 if scope.real == F32 else I64)


def queue(scope: Scope, place: GroupPlace) -> None:
    """List the flagged elements, 64 at a time, since the processor misjudges where each such loop ends."""
    slot, queued = _slot(scope, place, scope.step), Register(scope.step.like(0))
    with loop((place.elements + 63) // 64) as number:
        unused = 64 - (place.elements - number * 64).at_most(64)
        with each_bit((flags(scope, place, I64) + number).load() << unused >> unused) as index:
            queued.set(queued.get() + 1)
            (slot + queued.get()).store(number * 64 + index)
    slot.store(queued.get())


def deliver(scope: Scope, route: Route, place: RoutePlace) -> None:
    if route.stage == "spikes":
        _deliver_spikes(scope, route, place)
        return
    with loop(place.delay_count * scope.places[route.pathway.trigger].elements) as element:  # every source
        _visit(scope, route, place, element, element)


def _deliver_spikes(scope: Scope, route: Route, place: RoutePlace) -> None:
    """The oldest spikes arrive first, as in Brian2."""
    trigger = scope.places[route.pathway.trigger]
    with loop(place.delay_count) as count:
        rank = place.delay_count - count - 1
        delay = scope.frame.links.index(place.delays + rank)
        slot = _slot(scope, trigger, scope.step + trigger.depth - delay)
        spikes = slot.index()
        if scope.program.rest and route.pathway.event == "pre":
            spikes = (delay < scope.step_since_rest).choose(spikes, 0)
        with loop(spikes) as spike:
            element = slot.index(spike + 1)
            _visit(scope, route, place, element, rank * trigger.elements + element)


def _visit(scope: Scope, route: Route, place: RoutePlace, element: Value, number: Value) -> None:
    """Emit the loop over the list of synapses with this `number`, which belongs to `element`."""
    edges = scope.frame.links + (place.edges + number * 3)
    begin, singles, end = (edges.index(which) for which in range(3))
    if goes_in_quads(route.pathway):
        with loop(singles, begin, QUAD) as entry:
            _synapses(scope, route, place, element, entry, QUAD)
    with loop(end, singles) as entry:
        _synapses(scope, route, place, element, entry, 1)


def _synapses(
    scope: Scope, route: Route, place: RoutePlace, element: Value, entry: Value, width: int
) -> None:
    """The statements at so many synapses, from `entry` on, of the triggering `element`."""
    frame, codes, pathway = scope.frame, scope.program.groups, route.pathway

    @cache
    def first_cell(side: str, group: str) -> Value:
        if side == pathway.event:
            return scope.places[group].cells + first_row(element, len(codes[group].rows))
        return frame.links.index(getattr(place, side) + entry)

    def cell(name: str) -> Memory | None:
        side, group, variable = pathway.ends.place(name)
        if name in route.constants:
            return frame.weights + (place.constants + place.entries * route.constants.index(name) + entry)
        if name in route.shared:
            return frame.weights + (place.shared + route.shared.index(name))
        if group in codes and variable in codes[group].rows:
            return frame.cells + first_cell(side, group) + codes[group].rows.index(variable) * WIDTH
        return None

    def load(name: str) -> Value:
        if (memory := cell(name)) is None:
            return scope.clock(name).spread(width)
        is_one = name in route.shared or pathway.ends.place(name).side == pathway.event
        return memory.load().spread(width) if is_one else memory.load(width)

    scope.run(pathway.statements, names := Names(load), width)
    for name in dict(pathway.statements):
        if memory := cell(name):
            memory.store(names[name])
