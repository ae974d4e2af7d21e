"""Emitting a group's statements for some neighbouring elements, whose state is held in registers."""

import math
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby
from typing import NamedTuple

from ....build.schedule import COMMON
from ....model.equations import Statement
from ....model.expressions import names_in
from ...functions import truth
from ...simd import WIDTH, Value, constant, end_to_end, in_a_register, vector
from ...simd_control import Register, when
from ...simd_memory import Memory
from .code import Code
from .drawing import drawn, noise_place
from .mirrors import only_at_spikes
from .queueing import queue
from .scope import Names, Scope

_IDLE = {"held_steps": -math.inf, "forced_step": math.nan}  # values that LLVM folds away


class Slice(NamedTuple):
    """Of the part's vector with this `number`, so many elements from an `offset` on."""

    number: Value
    offset: Value | int = 0
    width: int = WIDTH

    @property
    def first(self) -> Value:
        """Its first element, counted from the part's first."""
        return self.number * WIDTH + self.offset


def row_at(scope: Scope, code: Code, elements: Slice, name: str) -> Memory:
    """Where a variable lies for these elements."""
    place = scope.places[code.group.name]
    if name in code.visited:
        together = [name]
    else:
        together = code.unvisited_fixed if name in code.fixed else code.unvisited_state
    number = elements.number * (1 - place.alike) if name in code.fixed else elements.number
    to_copy = (scope.holder - scope.part) * place.copies_apart if name in code.mirror.rows else 0
    # Rows that lie together go by one address. Otherwise LLVM spends a register on each.
    shared = scope.frame.cells + (place.row(code, together[0]).cell(scope.part, number) + to_copy)
    return shared + elements.offset + WIDTH * together.index(name)


def is_skippable(scope: Scope, code: Code, statement: Statement) -> bool:
    """Whether a statement runs only in slices where some neuron has just spiked."""
    return _seldom_spikes(scope, code) and statement[0] in code.state and only_at_spikes(*statement)


def _seldom_spikes(scope: Scope, code: Code) -> bool:
    return scope.manner.sparse_spikes and code.group.kind == "layer"  # an input may have any rate


class Worker:
    """Runs statements on a slice. Its `held` rows stay in registers until `store`.

    If `live`, it drops the work that only interventions and the time of the peak need.
    """

    def __init__(
        self, scope: Scope, code: Code, elements: Slice, held: list[str], live: bool = False
    ) -> None:
        self._scope, self._code, self._elements, self._live = scope, code, elements, live
        self._group = code.group
        self._noise_place = noise_place(scope, code.group, elements.first)
        self._state = {name: Register(self._row(name).load(elements.width)) for name in held}

    def run(self, statements: list[Statement], given: Mapping[str, Value] | None = None) -> None:
        """Emit the statements. Where they find which neurons spike, those are passed on."""
        scope, code, known = self._scope, self._code, dict(given or {})
        for skippable, alike in groupby(statements, lambda each: is_skippable(scope, code, each)):
            stage = list(alike)
            if skippable:
                self._run_at_spikes(stage, known)
                continue
            names = self._evaluate(stage, known)
            known = {name: value for name, value in names.items() if name not in code.state}
            if "_spiked" in dict(stage):
                self._pass_on(truth(known["_spiked"]))

    def store(self) -> None:
        for name, variable in self._state.items():
            self._row(name).store(variable.get())

    def _evaluate(self, statements: list[Statement], known: Mapping[str, Value]) -> Names:
        """Emit the statements, and give the names as they then are."""
        names = Names(self._load)
        names |= {name: variable.get() for name, variable in self._state.items()} | dict(known)
        self._scope.run(statements, names, self._elements.width)
        for name in dict(statements):
            if name in self._state:
                self._state[name].set(names[name].to(self._scope.real))
            elif name in self._code.inboxes:
                self._inbox(name).store(names[name])
        return names

    def _run_at_spikes(self, statements: list[Statement], known: Mapping[str, Value]) -> None:
        """Rows that only spikes change need no register, and are written at once."""
        spiked = truth(known.get("_spiked") or self._load("_spiked"))
        with self._if_any(spiked):
            names = self._evaluate(statements, {**known, "_spiked": spiked})
            for name in dict(statements):
                if name not in self._state:
                    self._row(name).store(names[name])

    def _pass_on(self, spiked: Value) -> None:
        """To the flags, for the statements that wait for routes, and to the ring."""
        scope, name = self._scope, self._group.name
        if self._code.waits and not scope.manner.ahead:
            self._flags().store(spiked.as_word())
        if scope.program.triggered_by(name):
            with self._if_any(spiked):
                queue(scope, name, self._elements.first, spiked)

    def _if_any(self, spiked: Value) -> AbstractContextManager:
        if _seldom_spikes(self._scope, self._code):
            return when(spiked.any(), seldom=True)
        return nullcontext()

    def _row(self, name: str) -> Memory:
        return row_at(self._scope, self._code, self._elements, name)

    def _inbox(self, name: str) -> Memory:
        return self._scope.inbox(self._group.name, name) + self._elements.first

    def _flags(self) -> Memory:
        return self._scope.flags(self._group.name) + self._elements.first // self._elements.width

    def _load(self, name: str) -> Value:
        """What a name means to the slice at this step."""
        scope, code, width = self._scope, self._code, self._elements.width
        if self._live and (idle := [_IDLE[n] for n in names_in(code.fixed.get(name, "0")) if n in _IDLE]):
            return constant(scope.builder, idle[0], scope.real, width)
        if name == "_spiked":
            return self._flags().load().as_flags(width)
        if name in code.inboxes:
            return self._inbox(name).load(width)
        if name in code.rows:  # stores to an inbox already keep the load in the loop
            return (self._row(name) + (0 if code.inboxes else scope.anchor)).load(width)
        if name in (own := drawn(scope, self._group)):
            return (own[name] + self._noise_place).load(width)
        if name in [one.name for one in self._group.common_draws]:
            return self._common_draw(name)
        return scope.clock(name).spread(width)

    def _common_draw(self, name: str) -> Value:
        """Each element's lane's value. They span few lanes, so within one register it is a permutation.

        LLVM sees it as one only if the picks are worked out here. Ready ones it would load one by one.
        """
        scope, group = self._scope, self._group.name
        by_lane = drawn(scope, scope.program.groups[COMMON].group)[name]
        if scope.manner.large_lanes:
            return by_lane.load().spread(self._elements.width)
        first = scope.first_element(group) + self._elements.first
        width, pieces = in_a_register(scope.real), []
        for offset in range(0, self._elements.width, width):
            places = scope.frame.noise_places + (scope.places[group].common_places + 2 * (first + offset))
            nearby = (by_lane + places.index()).load(width)
            picks = (places + scope.anchor).load(width) - (places + scope.anchor + width).load(width)
            pieces.append(vector([nearby.item(picks.item(index)) for index in range(width)]))
        return end_to_end(pieces)
