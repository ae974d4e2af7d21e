"""What every part of the emitted kernel knows: its arguments, the layout and the step."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ....build.schedule import SIGNALS
from ....model.equations import Statement
from ....model.expressions import evaluate, tree
from ...functions import functions
from ...simd import F64, I16, WIDTH, Value
from ...simd_control import loop
from ...simd_memory import Memory
from ..layout import GroupPlace, Manner
from ..routes import RoutePlace
from .program import Program
from .route import Route


class Frame(NamedTuple):
    """The kernel's arguments for one tile."""

    cells: Memory
    table: Memory
    noise_places: Memory
    numbers: Memory
    lists: Memory
    ends: Memory
    constants: Memory
    dt: Value
    seed: Value
    window_steps: Value
    rest_steps: Value  # from one rest to the next


class PartMemory(NamedTuple):
    """What each part of a tile has to itself."""

    counters: Memory
    scratch: Memory  # the lists that are due, and then each group's noise, flags and inboxes
    drawn: Memory  # for each group, the first block of the noise at hand


class Names(dict):
    """Variables, each loaded when it is first read."""

    def __init__(self, load: Callable[[str], Value]) -> None:
        self.load = load

    def __missing__(self, name: str) -> Value:
        return self.setdefault(name, self.load(name))


class Scope:
    """For steps within the window that holds step `first`.

    Each loop over steps sets `step`, and `in_stretch` to its place in the stretch. Each phase sets `part`
    and that part's `own` memory.
    """

    part: Value
    own: PartMemory
    _holder: Value | None = None

    def __init__(self, program: Program, manner: Manner, frame: Frame, parts: Value, first: Value) -> None:
        self.program, self.manner, self.frame, self.parts = program, manner, frame, parts
        self.in_stretch = first.like(0)
        self.builder, self.real = frame.cells.builder, frame.cells.element
        self.step, self._opened = first, first - first % frame.window_steps
        self._rested = first - first % frame.rest_steps
        columns, groups = len(GroupPlace._fields), program.groups
        rows = [
            [frame.table.index(row * columns + column) for column in range(columns)]
            for row in range(len(groups) + len(program.routes))
        ]
        self.places = {group: GroupPlace(*row) for group, row in zip(groups, rows, strict=False)}
        self.routes = [RoutePlace(*row[: len(RoutePlace._fields)]) for row in rows[len(groups) :]]

    @property
    def window_step(self) -> Value:
        return self.step - self._opened + 1

    @property
    def step_since_rest(self) -> Value:
        """Like `window_step`, it counts from 1."""
        return self.step - self._rested + 1

    @property
    def anchor(self) -> Value:
        """A 0 that seems to depend on the step, so that LLVM leaves a load in the loop over steps.

        Outside it, loads would spill from the registers, and a permutation would not be seen as one.
        """
        return self.step >> 62

    @contextmanager
    def each_step(self, stretch: Value) -> Iterator[None]:
        """Emit a loop over the steps of the stretch that starts at `step`."""
        with loop(stretch) as place, self.at_place(place):
            yield

    @contextmanager
    def at_place(self, place: Value) -> Iterator[None]:
        """Emit the body for the step that comes so many after the stretch's first."""
        step, in_stretch = self.step, self.in_stretch
        self.step, self.in_stretch = step - in_stretch + place, place if self.manner.ahead else in_stretch
        yield
        self.step, self.in_stretch = step, in_stretch

    @contextmanager
    def mirroring(self, other: Value) -> Iterator[None]:
        """Emit the body for another part's elements, in this part's copy of the mirrored rows.

        Meanwhile `part` is that other one. So every row but those is its own, and must not be written.
        """
        self._holder, self.part = self.part, other
        yield
        self.part, self._holder = self._holder, None

    @property
    def holder(self) -> Value:
        """The part whose copy of the mirrored rows is at hand."""
        return self._holder or self.part

    def first_element(self, group: str) -> Value:
        """The part's first."""
        return self.part * self.places[group].part_vectors * WIDTH

    def flags(self, group: str) -> Memory:
        """For each of the part's slices, which of its elements spike in this step."""
        place = self.places[group]
        return (self.own.scratch + place.flags).of(I16)

    def inbox(self, group: str, name: str) -> Memory:
        """For each of the part's elements, what arrives in this step."""
        place, inboxes = self.places[group], self.program.groups[group].inboxes
        plane = self.in_stretch * len(inboxes) + inboxes.index(name)
        return self.own.scratch + (place.inboxes + plane * place.room)

    def shared(self, route: Route, place: RoutePlace, name: str) -> Value:
        """A constant that all of a route's synapses share."""
        return (self.frame.numbers + (place.shared + route.shared.index(name))).load()

    def clock(self, name: str) -> Value:
        """A name that belongs to no group: a time or a unit."""
        if name in ("t", "dt"):
            return (self.frame.dt * (self.step.to(F64, signed=True) if name == "t" else 1)).to(self.real)
        if name == "window_step":
            return self.window_step.to(self.real, signed=True)
        return self.frame.dt.like(self.program.units[name]).to(self.real)

    def run(self, statements: Iterable[Statement], names: Names, width: int) -> None:
        names[SIGNALS] = self.frame.numbers  # the table comes first there
        table = functions(self.builder, self.real, width)
        for name, value in statements:
            names[name] = evaluate(tree(value), names, table)
