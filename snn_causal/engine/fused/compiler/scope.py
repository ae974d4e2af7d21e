"""What every part of the emitted kernel knows: its arguments, the layout and the step."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ....build.schedule import SIGNALS
from ....model.equations import Statement
from ....model.expressions import evaluate, tree
from ...functions import functions
from ...simd import F64, Memory, Value
from ..layout import GroupPlace, RoutePlace
from .program import Program


class Frame(NamedTuple):
    """The kernel's arguments for one tile."""

    cells: Memory
    counters: Memory
    table: Memory
    links: Memory
    weights: Memory
    noise: Memory
    drawn: Memory  # for each group, the first block of the noise at hand
    dt: Value
    seed: Value
    window_steps: Value
    rest_steps: Value  # from one rest to the next


class Names(dict):
    """Variables, each loaded when it is first read."""

    def __init__(self, load: Callable[[str], Value]) -> None:
        self.load = load

    def __missing__(self, name: str) -> Value:
        return self.setdefault(name, self.load(name))


class Scope:
    """For steps within the window that holds step `first`. Each loop over steps sets `step`."""

    def __init__(self, program: Program, frame: Frame, first: Value) -> None:
        self.program, self.frame = program, frame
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

    def clock(self, name: str) -> Value:
        """A name that belongs to no group: a time or a unit."""
        if name in ("t", "dt"):
            return (self.frame.dt * (self.step.to(F64, signed=True) if name == "t" else 1)).to(self.real)
        if name == "window_step":
            return self.window_step.to(self.real, signed=True)
        return self.frame.dt.like(self.program.units[name]).to(self.real)

    def run(self, statements: Iterable[Statement], names: Names, width: int) -> None:
        names[SIGNALS] = self.frame.weights  # the table comes first there
        table = functions(self.builder, self.real, width)
        for name, value in statements:
            names[name] = evaluate(tree(value), names, table)
