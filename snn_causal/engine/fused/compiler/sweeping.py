"""Emitting a pass over a group's vectors."""

import math
from functools import partial
from typing import NamedTuple

from ....build.schedule import COMMON, Group
from ....model.equations import Statement
from ....model.expressions import names_in
from ...functions import truth
from ...simd import (
    I1,
    I16,
    WIDTH,
    Memory,
    Register,
    Value,
    constant,
    in_a_register,
    joined,
    loop,
    vector,
    when,
)
from .drawing import drawn
from .phases import read_across_parts
from .scope import Names, Scope

_IDLE = {"held_steps": -math.inf, "forced_step": math.nan}  # values that LLVM folds away


class Update(NamedTuple):
    """How a group's main pass differs from its others."""

    stretch: Value  # steps for which each vector stays in registers
    flagging: bool  # whether it notes the spikes
    overdue: Value | None = None  # whether it must first run the last step's `after`
    live: bool = False  # whether it drops the work that only interventions and the time of the peak need


def sweep(scope: Scope, group: Group, statements: list[Statement], update: Update | None = None) -> None:
    """Emit one pass over the part's vectors: of a single step, unless it is the group's `update`."""
    code = scope.program.groups[group.name]
    abreast = scope.manner.abreast if update else 1
    stretch, flagging, overdue, live = update or Update(scope.step.like(1), flagging=False)
    assigned = dict([*statements, *(code.after if overdue else [])])
    written = [name for name in code.state if name in assigned and not (live and name == "peak_step")]
    if not written and not flagging:
        return
    count = part_vectors(scope, group)
    lent = [name for name in written if (group.name, name) in read_across_parts(scope.program)]
    if lent:  # stores would take these back from the other cores in turn
        with when(scope.parts > 1), loop(count) as number:
            for name in lent:
                row_at(scope, group, number, name).prefetch(writing=True)
    with loop(count, step=abreast) as first:
        vectors = [Vector(scope, group, first + member, written, live) for member in range(abreast)]
        if overdue:
            with when(overdue), scope.at_place(first.like(-1)):
                for each in vectors:
                    each.run(code.after)
        with scope.each_step(stretch):
            for each in vectors:
                each.run(statements, flagging)
        for each in vectors:
            each.store()


def part_vectors(scope: Scope, group: Group) -> Value:
    """How many the part has. The last parts may have fewer than the others, or none."""
    place = scope.places[group.name]
    return (place.vectors - scope.part * place.part_vectors).at_most(place.part_vectors)


class Vector:
    """The part's vector with this `number`, whose `written` rows are held in registers."""

    def __init__(
        self, scope: Scope, group: Group, number: Value, written: list[str], live: bool = False
    ) -> None:
        self._scope, self._group, self._number, self._live = scope, group, number, live
        self._state = {name: Register(row_at(scope, group, number, name).load(WIDTH)) for name in written}

    def run(
        self, statements: list[Statement], flagging: bool = False, given: dict[str, Value] | None = None
    ) -> None:
        scope, group, number = self._scope, self._group, self._number
        names = Names(partial(_load, scope, group, number, self._live))
        names |= {name: variable.get() for name, variable in self._state.items()} | (given or {})
        scope.run(statements, names, WIDTH)
        for name, variable in self._state.items():
            variable.set(names[name].to(scope.real))
        for name in filter(dict(statements).__contains__, scope.program.groups[group.name].inboxes):
            (scope.inbox(group.name, name) + number * WIDTH).store(names[name])
        if flagging:
            (scope.flags(group.name) + number).store(truth(names["_spiked"]).bits(I16))

    def store(self) -> None:
        for name, variable in self._state.items():
            row_at(self._scope, self._group, self._number, name).store(variable.get())


def row_at(scope: Scope, group: Group, number: Value, name: str) -> Memory:
    """Where a variable lies for the part's vector with this `number`."""
    code, place = scope.program.groups[group.name], scope.places[group.name]
    number = number * (1 - place.alike) if name in code.fixed else number
    to_copy = (scope.holder - scope.part) * place.copies_apart if name in code.mirror.rows else 0
    return scope.frame.cells + (place.row(code, name).cell(scope.part, number) + to_copy)


def _load(scope: Scope, group: Group, number: Value, live: bool, name: str) -> Value:
    """What a name means to one vector at this step."""
    code, place = scope.program.groups[group.name], scope.places[group.name]
    # This 0 keeps loads in the loop over steps. Outside it, they would spill from the registers,
    # and LLVM would not see the permutation in `_of_own_lane` as one.
    anchor = scope.step >> 62
    if live and (idle := [_IDLE[n] for n in names_in(code.fixed.get(name, "0")) if n in _IDLE]):
        return constant(scope.builder, idle[0], scope.real, WIDTH)
    if name == "_spiked":
        return (scope.flags(group.name) + number).load().bits(I1)
    if name in code.inboxes:
        return (scope.inbox(group.name, name) + number * WIDTH).load(WIDTH)
    if name in code.rows:
        return (row_at(scope, group, number, name) + anchor).load(WIDTH)
    if name in (own := drawn(scope, group)):
        return (own[name] + number * WIDTH).load(WIDTH)
    if name in [one.name for one in group.common_draws]:
        lane_of = scope.frame.lane_of + (place.lane_of + scope.first_element(group.name) + number * WIDTH)
        by_lane, width = drawn(scope, scope.program.groups[COMMON].group)[name], in_a_register(scope.real)
        return joined([_of_own_lane(by_lane, lane_of + at, width, anchor) for at in range(0, WIDTH, width)])
    return scope.clock(name).spread()


def _of_own_lane(by_lane: Memory, lane_of: Memory, width: int, anchor: Value) -> Value:
    """Each of so many elements' value. They span few lanes, so within one register it is a permutation."""
    nearby = (by_lane + lane_of.index()).load(width)
    picks = (lane_of + anchor).load(width) - lane_of.load().spread(width)
    return vector([nearby.item(picks.item(index)) for index in range(width)])
