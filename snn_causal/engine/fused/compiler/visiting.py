"""Emitting a route's statements at its synapses: one by one, in quads, or in batches."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from ...simd import I32, Value, vector
from ...simd_control import loop
from ...simd_memory import Memory
from ..forms import BATCH
from ..quads import QUAD, goes_in_quads
from ..routes import RoutePlace
from ..tables import RUN_WORDS
from .route import Route
from .scope import Names, Scope

Places = dict[str, Value]  # for each side, one synapse's element there


class SynapseList(NamedTuple):
    """A triggering element, and the entries of its synapses: from `begin` the quads, and then the singles.

    A list of batches has its synapses in place of the quads, and its filling in place of the singles.
    """

    element: Value
    begin: Value
    singles: Value
    end: Value


class Visitor:
    """Runs a route's statements at some of its entries. `in_runs` says that its lists have that form."""

    def __init__(self, scope: Scope, route: Route, place: RoutePlace, in_runs: bool = False) -> None:
        self._scope, self._route, self.in_runs = scope, route, in_runs
        frame = scope.frame
        self._words = frame.lists + place.words
        self._sides = {
            side: self._words if side == "synapse" else frame.ends + getattr(place, side)
            for side in scope.program.looked_up(route)
            if not (in_runs and side == "synapse")
        }
        self._constants = {
            name: frame.constants + (place.constants + place.entries * number)
            for number, name in enumerate(route.constants)
        }
        self._shared = {name: scope.shared(route, place, name) for name in route.shared}

    def visit(self, synapses: SynapseList) -> None:
        """Emit the loops over a plain list."""
        element, begin, singles, end = synapses
        if goes_in_quads(self._route.pathway):
            with loop(singles, begin, QUAD) as entry:
                self._run_side_by_side(entry, self._places(entry, element), QUAD)
        with loop(end, singles) as entry:
            self._run_side_by_side(entry, self._places(entry, element), 1)

    def run_in_turn(self, entry: Value, batch: list[Places]) -> None:
        """At each synapse of a batch, one after another."""
        for offset, places in enumerate(batch):
            self._run_side_by_side(entry + offset, places, 1)

    def run_together(self, entry: Value, element: Value) -> None:
        """At a batch of a triggering element's synapses, with their values gathered into vectors.

        A list is filled up with its last entry. Results are stored from the end, so the real one's stand.
        """
        pathway = self._route.pathway
        batch = [self._places(entry + offset, element) for offset in range(BATCH)]
        if self.in_runs:
            batch[0]["synapse"], last = self._run_at(entry)
            offsets = vector([last.like(offset).to(I32) for offset in range(BATCH)])
            are_real = offsets <= (last - batch[0]["synapse"]).to(I32).spread(BATCH)

        def is_run(name: str) -> bool:
            return self.in_runs and pathway.ends.place(name).side == "synapse"

        def cells(name: str) -> list[Memory]:
            return [cell for places in batch if (cell := self._cell(name, places))]

        def read(name: str, first: Memory) -> Value:
            if is_run(name):
                return first.load_some(are_real, first.load().spread(BATCH))
            return vector([cell.load() for cell in cells(name)])

        names = self._run(entry, BATCH, batch[0], read)
        for name in dict(pathway.statements):
            if not is_run(name):
                for offset, cell in reversed(list(enumerate(cells(name)))):
                    cell.store(names[name].item(offset))
            elif first := self._cell(name, batch[0]):
                first.store_some(are_real, names[name])

    def prefetch_tables(self, entry: Value) -> None:
        for table in (*self._sides.values(), *self._constants.values()):
            (table + entry).prefetch(writing=False)
        if self.in_runs:
            self._words_of_run(entry).prefetch(writing=False)

    def prefetch_synapses(self, entry: Value, far: bool) -> None:
        """The cells of a batch's synapses. They lie by source, so those of one target are far apart."""
        if self.in_runs:
            numbers = list(self._run_at(entry))
        else:
            numbers = [
                self._words.index(entry + offset) for offset in range(BATCH) if "synapse" in self._sides
            ]
        names = [place.variable for place in self._route.pathway.places if place.side == "synapse"]
        for number, name in product(numbers, names):
            if cell := self._cell(name, {"synapse": number}):
                cell.prefetch(writing=False, far=far)

    def _words_of_run(self, entry: Value) -> Memory:
        return self._words + entry // BATCH * RUN_WORDS

    def _run_at(self, entry: Value) -> tuple[Value, Value]:
        """The first synapse of a batch, and its last."""
        words = self._words_of_run(entry)
        return words.index(0), words.index(1)

    def _places(self, entry: Value, element: Value) -> Places:
        """Of one entry of a triggering element. On the owner's side, they count from the part's first."""
        route = self._route
        event = route.pathway.event
        first = self._scope.first_element(route.pathway.trigger) if event == route.owner else 0
        return {event: element - first} | {side: table.index(entry) for side, table in self._sides.items()}

    def _run_side_by_side(self, entry: Value, places: Places, width: int) -> None:
        """At so many synapses, whose cells follow those of the first."""
        names = self._run(entry, width, places, lambda name, cell: cell.load(width))
        for name in dict(self._route.pathway.statements):
            if cell := self._cell(name, places):
                cell.store(names[name])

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
        scope, route = self._scope, self._route
        side, group, variable = route.pathway.ends.place(name)
        code = scope.program.groups.get(group)
        if not code or variable not in (*code.rows, *code.inboxes):
            return None
        if variable in code.inboxes:
            return scope.inbox(group, variable) + places[side]
        row = scope.frame.cells + scope.places[group].row(code, variable).first
        row += scope.part * scope.places[group].copies_apart if variable in code.mirror.rows else 0
        return row + (scope.first_element(group) if side == route.owner else 0) + places[side]
