"""The fused time loop: a program's statements, evaluated on values that emit vector instructions."""

import math
from functools import partial

from ....build.schedule import COMMON, Group
from ....model.equations import Statement
from ....model.expressions import names_in
from ...functions import truth
from ...simd import I1, I16, WIDTH, Memory, Register, Value, as_long_as, constant, loop, vector, when
from ..layout import stride, vectors_abreast
from .delivery import deliver, flags, queue
from .drawing import draw, drawn
from .program import Code
from .scope import Names, Scope

FLUSH_EVERY = 64  # steps
_IDLE = {"held_steps": -math.inf, "forced_step": math.nan}  # values that LLVM folds away


def emit_steps(scope: Scope, count: Value, in_full: Value) -> None:
    """Emit `count` steps within one window, in stretches during which no group needs another.

    Only `in_full` do they heed interventions and keep the time of the drive's peak.
    """
    codes = scope.program.groups.values()
    reached, end = Register(scope.step), scope.step + count
    with as_long_as(reached, lambda step: step < end) as scope.step:
        stretch = _stretch(scope, end)
        reached.set(scope.step + stretch)
        for code in codes:
            draw(scope, code.group)
        with when(scope.window_step.equals(1)):
            for code in codes:
                _sweep(scope, code.group, code.opening)
        with when(scope.step_since_rest.equals(1)):
            for code in codes:
                _sweep(scope, code.group, code.resting)
        with when((scope.step % FLUSH_EVERY).equals(0)):
            for code in codes:
                _sweep(scope, code.group, code.flush)
        for code in codes:
            _sweep(scope, code.group, code.start)
        _routes(scope, "start")
        for code in codes:
            _routes(scope, f"before {code.group.name}")
            _update(scope, code, stretch, in_full)
        _routes(scope, "update")
        _routes(scope, "spikes")
        for code in codes:
            _sweep(scope, code.group, code.after if code.waits else [])


def _routes(scope: Scope, stage: str) -> None:
    for route, place in zip(scope.program.routes, scope.routes, strict=True):
        if route.stage == stage:
            if route.clears:
                _sweep(scope, scope.program.groups[route.clears[0]].group, [(route.clears[1], "0")])
            deliver(scope, route, place)


def _update(scope: Scope, code: Code, stretch: Value, in_full: Value) -> None:
    """Emit a group's step up to its threshold, and queue its spikes."""
    group = code.group
    triggers = bool(scope.program.triggered_by(group.name))
    statements = [*code.before, *([] if code.waits else code.after)]
    update = partial(_sweep, scope, group, statements, stretch, flagging=triggers or code.waits)
    if group.kind == "layer":
        with when(in_full):
            update()
        with when(in_full ^ 1):
            update(live=True)
    else:
        update()
    if triggers:
        queue(scope, scope.places[group.name])


def _stretch(scope: Scope, end: Value) -> Value:
    """One step where spikes travel. Otherwise, the steps up to the next noise or flush."""
    if scope.program.is_connected:
        return end.like(1)
    period = end.like(FLUSH_EVERY)
    for name, code in scope.program.groups.items():
        period = period.at_most(scope.places[name].blocks * 4) if code.group.draws else period
    return ((scope.step | (period - 1)) + 1).at_most(end) - scope.step


def _sweep(
    scope: Scope,
    group: Group,
    statements: list[Statement],
    stretch: Value | None = None,
    flagging: bool = False,
    live: bool = False,
) -> None:
    """Emit one pass over the group's vectors. Each stays in registers for a `stretch` of steps.

    With `flagging`, it notes the spikes. A `live` pass drops the work that only interventions and
    the time of the peak need.
    """
    code, place, start = scope.program.groups[group.name], scope.places[group.name], scope.step
    written = [name for name in code.state if name in dict(statements) and not (live and name == "peak_step")]
    if not written and not flagging:
        return
    abreast = vectors_abreast(scope.program) if stretch else 1
    with loop(place.vectors, step=abreast) as first:
        numbers = [first + member for member in range(abreast)]
        states = [
            {name: Register(_row(scope, group, number, name).load(WIDTH)) for name in written}
            for number in numbers
        ]
        with loop(start + (stretch or 1), start) as scope.step:
            for number, state in zip(numbers, states, strict=True):
                names = Names(partial(_load, scope, group, number, live))
                names |= {name: variable.get() for name, variable in state.items()}
                scope.run(statements, names, WIDTH)
                for name, variable in state.items():
                    variable.set(names[name].to(scope.real))
                if flagging:
                    (flags(scope, place, I16) + number).store(truth(names["_spiked"]).bits(I16))
        scope.step = start
        for number, state in zip(numbers, states, strict=True):
            for name, variable in state.items():
                _row(scope, group, number, name).store(variable.get())


def _row(scope: Scope, group: Group, number: Value, name: str) -> Memory:
    code, place = scope.program.groups[group.name], scope.places[group.name]
    number = number * (1 - place.alike) if name in code.fixed else number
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
        return (flags(scope, place, I16) + number).load().bits(I1)
    if name in code.rows:
        return (_row(scope, group, number, name) + anchor).load(WIDTH)
    if name in (own := drawn(scope, group)):
        return (own[name] + number * WIDTH).load(WIDTH)
    if name in [one.name for one in group.common_draws]:  # a vector spans few lanes
        lane_of = scope.frame.links + (place.lane_of + number * WIDTH)
        nearby = (drawn(scope, scope.program.groups[COMMON].group)[name] + lane_of.index()).load(WIDTH)
        picks = (lane_of + anchor).load(WIDTH) - lane_of.load().spread()
        return vector([nearby.item(picks.item(index)) for index in range(WIDTH)])
    return scope.clock(name).spread()
