"""Emitting a route's statements at each synapse of one list."""

from typing import NamedTuple

from ...simd import WIDTH, Memory, Value, loop
from ..routes import QUAD, RoutePlace, goes_in_quads
from ..storage import first_row
from .program import Route
from .scope import Names, Scope

BATCH = 8  # synapses whose places are all looked up before the first is visited


class SynapseList(NamedTuple):
    """A triggering element, and the entries of its synapses: from `begin` the quads, and then the singles."""

    element: Value
    begin: Value
    singles: Value
    end: Value


def visit(
    scope: Scope, route: Route, place: RoutePlace, synapses: SynapseList, later: Value | None = None
) -> None:
    """Emit the loops over a list. Meanwhile they fetch the list that begins at the entry `later`."""
    visitor = _Visitor(scope, route, place, synapses.element)
    _, begin, singles, end = synapses
    if later is not None:
        visitor.prefetch(later)
    if goes_in_quads(route.pathway):
        with loop(singles, begin, QUAD) as entry:
            visitor.run(entry, visitor.places(entry), QUAD)
    if later is not None and visitor.is_light:
        batched = end - (end - singles) % BATCH
        with loop(batched, singles, BATCH) as entry:
            visitor.prefetch(later + (entry - begin) + 2 * BATCH)
            places = [visitor.places(entry + offset) for offset in range(BATCH)]
            for offset, each in enumerate(places):
                visitor.run(entry + offset, each, 1)
        singles = batched
    with loop(end, singles) as entry:
        visitor.run(entry, visitor.places(entry), 1)


class _Visitor:
    """Finds the cells of a route's variables, at the synapses of one triggering element."""

    def __init__(self, scope: Scope, route: Route, place: RoutePlace, element: Value) -> None:
        self._scope, self._route, self._element = scope, route, element
        frame = scope.frame
        self._sides = {
            side: (frame.lists if side == "synapse" else frame.ends) + getattr(place, side)
            for side in scope.program.looked_up(route)
        }
        self._constants = {
            name: frame.constants + (place.constants + place.entries * number)
            for number, name in enumerate(route.constants)
        }
        self._shared = {name: scope.shared(route, place, name) for name in route.shared}
        self.is_light = len(route.pathway.statements) <= 2

    def prefetch(self, entry: Value) -> None:
        for table in (*self._sides.values(), *self._constants.values()):
            (table + entry).prefetch(writing=False)

    def places(self, entry: Value) -> dict[str, Value]:
        """For each side, what the route's tables say of one synapse."""
        return {side: table.index(entry) for side, table in self._sides.items()}

    def run(self, entry: Value, places: dict[str, Value], width: int) -> None:
        """Emit the statements at so many synapses, whose cells lie side by side from those of `entry` on."""
        scope, pathway = self._scope, self._route.pathway

        def load(name: str) -> Value:
            if name in self._shared:
                return self._shared[name].spread(width)
            if name in self._constants:
                return (self._constants[name] + entry).load(width)
            if (cell := self._cell(name, places)) is None:
                return scope.clock(name).spread(width)
            is_one = pathway.ends.place(name).side == pathway.event
            return cell.load().spread(width) if is_one else cell.load(width)

        scope.run(pathway.statements, names := Names(load), width)
        for name in dict(pathway.statements):
            if cell := self._cell(name, places):
                cell.store(names[name])

    def _cell(self, name: str, places: dict[str, Value]) -> Memory | None:
        """Where a name's value lies, if it is a variable that a group holds."""
        scope, route = self._scope, self._route
        side, group, variable = route.pathway.ends.place(name)
        code = scope.program.groups.get(group)
        if not code or variable not in (*code.rows, *code.inboxes):
            return None
        first = scope.first_element(group) if side == route.owner else self._element.like(0)
        element = self._element - first if side == route.pathway.event else places[side]
        if variable in code.inboxes:
            return scope.inbox(group, variable) + element
        rows = len(code.rows)
        row = scope.places[group].cells + first_row(first, rows) + code.rows.index(variable) * WIDTH
        return scope.frame.cells + row + (element if side == "synapse" else first_row(element, rows))
