"""Emitting a pass over a group's vectors."""

import math
from functools import partial

from ....build.schedule import COMMON, Group
from ....model.equations import Statement
from ....model.expressions import names_in
from ...functions import truth
from ...simd import I1, I16, WIDTH, Memory, Register, Value, constant, loop, vector
from ..layout import vectors_abreast
from ..storage import stride
from .drawing import drawn
from .scope import Names, Scope

_IDLE = {"held_steps": -math.inf, "forced_step": math.nan}  # values that LLVM folds away


def sweep(
    scope: Scope,
    group: Group,
    statements: list[Statement],
    stretch: Value | None = None,
    flagging: bool = False,
    live: bool = False,
) -> None:
    """Emit one pass over the part's vectors. Each stays in registers for a `stretch` of steps.

    With `flagging`, it notes the spikes. A `live` pass drops the work that only interventions and
    the time of the peak need.
    """
    code, place, assigned = scope.program.groups[group.name], scope.places[group.name], dict(statements)
    written = [name for name in code.state if name in assigned and not (live and name == "peak_step")]
    if not written and not flagging:
        return
    abreast = vectors_abreast(scope.program, scope.ahead) if stretch else 1
    count = (place.vectors - scope.part * place.part_vectors).at_most(place.part_vectors)
    with loop(count, step=abreast) as first:
        numbers = [first + member for member in range(abreast)]
        states = [
            {name: Register(_row(scope, group, number, name).load(WIDTH)) for name in written}
            for number in numbers
        ]
        with scope.each_step(stretch or first.like(1)):
            for number, state in zip(numbers, states, strict=True):
                names = Names(partial(_load, scope, group, number, live))
                names |= {name: variable.get() for name, variable in state.items()}
                scope.run(statements, names, WIDTH)
                for name, variable in state.items():
                    variable.set(names[name].to(scope.real))
                for name in filter(assigned.__contains__, code.inboxes):
                    (scope.inbox(group.name, name) + number * WIDTH).store(names[name])
                if flagging:
                    (scope.flags(group.name) + number).store(truth(names["_spiked"]).bits(I16))
        for number, state in zip(numbers, states, strict=True):
            for name, variable in state.items():
                _row(scope, group, number, name).store(variable.get())


def _row(scope: Scope, group: Group, number: Value, name: str) -> Memory:
    """Where a variable lies for the part's vector with this `number`."""
    code, place = scope.program.groups[group.name], scope.places[group.name]
    number = number * (1 - place.alike) if name in code.fixed else number
    number += scope.part * place.part_vectors
    return scope.frame.cells + (place.cells + number * stride(len(code.rows))) + code.rows.index(name) * WIDTH


def _load(scope: Scope, group: Group, number: Value, live: bool, name: str) -> Value:
    """What a name means to one vector at this step."""
    code, place = scope.program.groups[group.name], scope.places[group.name]
    # This 0 keeps loads in the loop over steps. Outside it, they would spill from the registers,
    # and LLVM would not see the permutation below as one.
    anchor = scope.step >> 62
    if live and (idle := [_IDLE[n] for n in names_in(code.fixed.get(name, "0")) if n in _IDLE]):
        return constant(scope.builder, idle[0], scope.real, WIDTH)
    if name == "_spiked":
        return (scope.flags(group.name) + number).load().bits(I1)
    if name in code.inboxes:
        return (scope.inbox(group.name, name) + number * WIDTH).load(WIDTH)
    if name in code.rows:
        return (_row(scope, group, number, name) + anchor).load(WIDTH)
    if name in (own := drawn(scope, group)):
        return (own[name] + number * WIDTH).load(WIDTH)
    if name in [one.name for one in group.common_draws]:  # a vector spans few lanes
        lane_of = scope.frame.lane_of + (place.lane_of + scope.first_element(group.name) + number * WIDTH)
        nearby = (drawn(scope, scope.program.groups[COMMON].group)[name] + lane_of.index()).load(WIDTH)
        picks = (lane_of + anchor).load(WIDTH) - lane_of.load().spread()
        return vector([nearby.item(picks.item(index)) for index in range(WIDTH)])
    return scope.clock(name).spread()
