"""Emitting a route's statements at each synapse of one list.

A list goes in up to three loops. Quads are short vectors. The next synapses go in batches, whose places are
all looked up first, so that the processor can wait for their memory at once. The last few go one by one.
"""

from collections.abc import Callable
from typing import NamedTuple

from ...simd import Memory, Value, loop, vector
from ..quads import QUAD, goes_in_quads
from ..routes import BATCH, RoutePlace
from .program import Route
from .scope import Names, Scope

FEW_STATEMENTS = 2  # more are worth gathering a batch's values into vectors
CELLS_AHEAD = 10 * BATCH  # synapses between the one at hand and the one whose cells are fetched meanwhile
Places = dict[str, Value]  # for each side, what the route's tables say of one synapse


class SynapseList(NamedTuple):
    """A triggering element, and the entries of its synapses: from `begin` the quads, and then the singles.

    A padded list has its synapses in place of the quads, and its padding in place of the singles.
    """

    element: Value
    begin: Value
    singles: Value
    end: Value


class Upcoming(NamedTuple):
    """The entries at which the next two lists begin."""

    next: Value
    after_next: Value


class Visitor:
    """Runs a route's statements at synapses of the element `trigger`."""

    def __init__(self, scope: Scope, route: Route, place: RoutePlace, trigger: Value) -> None:
        self._scope, self._route, self._place, self._trigger = scope, route, place, trigger
        frame = scope.frame
        self._sides = {
            side: frame.lists + place.words if side == "synapse" else frame.ends + getattr(place, side)
            for side in scope.program.looked_up(route)
        }
        self._constants = {
            name: frame.constants + (place.constants + place.entries * number)
            for number, name in enumerate(route.constants)
        }
        self._shared = {name: scope.shared(route, place, name) for name in route.shared}

    def visit(self, synapses: SynapseList, upcoming: Upcoming | None = None) -> None:
        """Emit the loops. Where it is known what lists are `upcoming`, they fetch those meanwhile."""
        _, begin, singles, end = synapses
        if upcoming:
            self.prefetch_tables(upcoming.after_next)
        if goes_in_quads(self._route.pathway):
            with loop(singles, begin, QUAD) as entry:
                self._run_side_by_side(entry, self._places(entry), QUAD)
        with loop(end, self._batches(synapses, upcoming) if upcoming else singles) as entry:
            self._run_side_by_side(entry, self._places(entry), 1)

    def _batches(self, synapses: SynapseList, upcoming: Upcoming) -> Value:
        """Emit the loop over whole batches, and give the entry at which they end."""
        _, begin, singles, end = synapses
        pathway, stop = self._route.pathway, end - (end - singles) % BATCH
        gathers = len(pathway.statements) > FEW_STATEMENTS
        if gathers and not goes_in_quads(pathway):
            return singles
        if gathers:  # two synapses onto one neuron would overwrite each other's results
            stop = self._place.distinct.differs(0).choose(stop, singles)
        with loop(stop, singles, BATCH) as entry:
            self.prefetch_tables(upcoming.after_next + (entry - begin) + 2 * BATCH)
            if pathway.event == "post" and "synapse" in self._sides:
                later = entry + (end - begin).at_most(CELLS_AHEAD)
                self._prefetch_synapses((later < end).choose(later, upcoming.next + (later - end)))
            batch = [self._places(entry + offset) for offset in range(BATCH)]
            if gathers:
                self._run_gathered(entry, batch)
            else:
                self.run_batch(entry, batch)
        return stop

    def run_batch(self, entry: Value, batch: list[Places]) -> None:
        """At each synapse of a batch in turn."""
        for offset, places in enumerate(batch):
            self._run_side_by_side(entry + offset, places, 1)

    def prefetch_tables(self, entry: Value) -> None:
        for table in (*self._sides.values(), *self._constants.values()):
            (table + entry).prefetch(writing=False)

    def _prefetch_synapses(self, entry: Value) -> None:
        """Synapses lie in the order of their sources, so those of one target are far apart."""
        pathway, first = self._route.pathway, entry.at_most(self._place.entries - BATCH)
        for offset in range(BATCH):
            places = self._places(first + offset)
            for name in (each.variable for each in pathway.places if each.side == "synapse"):
                if cell := self._cell(name, places):
                    cell.prefetch(writing=False, far=True)

    def _places(self, entry: Value) -> Places:
        return {side: table.index(entry) for side, table in self._sides.items()}

    def _run_side_by_side(self, entry: Value, places: Places, width: int) -> None:
        """At so many synapses, whose cells follow those of the first."""
        names = self._run(entry, width, places, lambda name, cell: cell.load(width))
        for name in dict(self._route.pathway.statements):
            if cell := self._cell(name, places):
                cell.store(names[name])

    def _run_gathered(self, entry: Value, batch: list[Places]) -> None:
        def cells(name: str) -> list[Memory]:
            return [cell for places in batch if (cell := self._cell(name, places))]

        names = self._run(
            entry, len(batch), batch[0], lambda name, _: vector([c.load() for c in cells(name)])
        )
        for name in dict(self._route.pathway.statements):
            for number, cell in enumerate(cells(name)):
                cell.store(names[name].item(number))

    def _run(self, entry: Value, width: int, places: Places, read: Callable[[str, Memory], Value]) -> Names:
        """The names after the statements. `read` gives a variable's values, given its first cell."""
        scope, pathway = self._scope, self._route.pathway

        def load(name: str) -> Value:
            if name in self._shared:
                return self._shared[name].spread(width)
            if name in self._constants:
                return (self._constants[name] + entry).load(width)
            if (cell := self._cell(name, places)) is None:
                return scope.clock(name).spread(width)
            is_one = pathway.ends.place(name).side == pathway.event
            return cell.load().spread(width) if is_one else read(name, cell)

        scope.run(pathway.statements, names := Names(load), width)
        return names

    def _cell(self, name: str, places: Places) -> Memory | None:
        """Where a name's value lies, if it is a variable that a group holds."""
        scope, route, trigger = self._scope, self._route, self._trigger
        side, group, variable = route.pathway.ends.place(name)
        code = scope.program.groups.get(group)
        if not code or variable not in (*code.rows, *code.inboxes):
            return None
        first = scope.first_element(group) if side == route.owner else trigger.like(0)
        element = trigger - first if side == route.pathway.event else places[side]
        if variable in code.inboxes:
            return scope.inbox(group, variable) + element
        return scope.frame.cells + (scope.places[group].row(code, variable).first + first) + element
