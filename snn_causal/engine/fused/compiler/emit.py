"""The fused time loop: a program's statements, evaluated on values that emit vector instructions."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import groupby
from typing import NamedTuple

from ....model.equations import Statement
from ...simd import I1, Value, constant
from ...simd_control import Register, as_long_as, when
from ..routes import RoutePlace
from .code import FLUSH_EVERY, Code
from .delivery import deliver
from .drawing import draw
from .inboxes import fill_inboxes
from .mirroring import refresh, step_copies
from .phases import Action, in_phases, of_earlier_spikes, of_ring, of_route, of_statements
from .queueing import prefetch_spikes, queueing
from .recovery import gains_by_recovery, has_recovered, note_refractoriness, once_recovered
from .route import Route
from .scope import Scope
from .sweeping import Update, sweep


class _Pace(NamedTuple):
    """What the actions of one stretch go by."""

    stretch: Value
    in_full: Value
    is_first: Value  # of the steps that `emit_steps` runs
    overdue: Value | None  # whether the last step's `after` is yet to run, where it is ever put off


def emit_steps(
    scope: Scope,
    phase: Callable[[], AbstractContextManager],
    meet: Callable[[], None],
    count: Value,
    longest: Value,
    in_full: Value,
) -> None:
    """Emit `count` steps within one window, in stretches of at most `longest` steps.

    `phase` emits its body for each part, and `meet` a wait for the earlier phases. Only `in_full` do the
    steps heed interventions and keep the time of the drive's peak. Where spikes go step by step, what must
    wait for them is put off to the next step's pass over the neurons. It has a pass of its own only before
    a break.
    """
    puts_off = scope.manner.by_step and scope.program.can_put_off_after
    first, end = scope.step, scope.step + count
    reached = Register(first)
    if mirrored := _mirrored(scope):
        with phase():
            for code in mirrored:
                refresh(scope, code)
        meet()
    overdue = Register(constant(scope.builder, 0, I1))
    with as_long_as(reached, lambda step: step < end) as scope.step:
        unbroken = _until_break(scope, end)
        if scope.manner.by_step:
            stretch = end.like(1)
        else:
            stretch = unbroken.at_most(longest) if scope.manner.ahead else unbroken
        reached.set(scope.step + stretch)
        pace = _Pace(stretch, in_full, scope.step.equals(first), overdue.get() if puts_off else None)
        for actions in in_phases(list(_actions(scope, pace)), meet):
            with phase():
                _emit_all(actions)
        if puts_off:
            overdue.set(unbroken > 1)
            with when(unbroken.equals(1)), phase():
                meet()
                _emit_all(_after_passes(scope))


def _mirrored(scope: Scope) -> list[Code]:
    return [code for code in scope.program.groups.values() if code.mirror.rows and scope.manner.in_parts]


def _occasions(scope: Scope) -> dict[str, Value]:
    """The lists of a `Code` that open only some steps, each with whether it opens this one."""
    return {
        "opening": scope.window_step.equals(1),
        "resting": scope.step_since_rest.equals(1),
        "flush": (scope.step % FLUSH_EVERY).equals(0),
    }


def _until_break(scope: Scope, end: Value) -> Value:
    """The steps to the next draw of noise, the next flush or the `end`."""
    period = end.like(FLUSH_EVERY)
    for name, code in scope.program.groups.items():
        period = period.at_most(scope.places[name].blocks * 4) if code.group.draws else period
    return ((scope.step | (period - 1)) + 1).at_most(end) - scope.step


def _actions(scope: Scope, pace: _Pace) -> Iterator[Action]:
    """All that one stretch does, in order."""
    codes = list(scope.program.groups.values())
    yield from (Action(partial(draw, scope, code.group), []) for code in codes)
    for kind, is_due in _occasions(scope).items():
        passes = [_pass(scope, code, getattr(code, kind)) for code in codes]
        if kind == "opening":
            recovering = [code for code in codes if gains_by_recovery(scope, code)]
            passes += [Action(partial(note_refractoriness, scope, code), []) for code in recovering]
        yield Action(partial(_emit_when, is_due, passes), [one for each in passes for one in each.accesses])
    if scope.manner.ahead:  # the ring is long enough that no part queues spikes where another still reads
        accesses = [one for route in scope.program.routes for one in of_route(route, scope.program)]
        accesses += [of_earlier_spikes(route.pathway.trigger) for route in scope.program.routes]
        yield Action(partial(_deliver_ahead, scope, pace.stretch), accesses)
        yield from (_update(scope, code, pace) for code in codes)
        return
    yield from (_pass(scope, code, code.start) for code in codes)
    yield from _routes(scope, "start")
    for code in codes:
        yield from _routes(scope, f"before {code.group.name}")
        yield _update(scope, code, pace)
    for code in _mirrored(scope):
        stepping = partial(step_copies, scope, code, pace.is_first, _occasions(scope))
        yield Action(stepping, [of_earlier_spikes(code.group.name)])
    yield from _routes(scope, "update")
    yield from _routes(scope, "spikes")
    if not pace.overdue:
        yield from _after_passes(scope)


def _emit_all(actions: list[Action]) -> None:
    for action in actions:
        action.emit()


def _emit_when(condition: Value, actions: list[Action]) -> None:
    with when(condition):
        _emit_all(actions)


def _pass(scope: Scope, code: Code, statements: list[Statement]) -> Action:
    return Action(partial(sweep, scope, code, statements), of_statements(code, statements))


def _after_passes(scope: Scope) -> list[Action]:
    return [_pass(scope, code, code.after) for code in scope.program.groups.values() if code.waits]


def _deliver_ahead(scope: Scope, stretch: Value) -> None:
    """Routes that only fill inboxes take the whole stretch in turn. The others must take it step by step."""
    program = scope.program
    for trigger in dict.fromkeys(route.pathway.trigger for route in program.routes):
        prefetch_spikes(scope, trigger, stretch)
    placed = zip(program.routes, scope.routes, strict=True)
    for only_fill, alike in groupby(placed, lambda each: program.only_fills_inboxes(each[0])):
        if only_fill:
            for route, place in alike:
                fill_inboxes(scope, route, place, stretch)
        else:
            with scope.each_step(stretch):
                for route, place in alike:
                    deliver(scope, route, place)


def _route(scope: Scope, route: Route, place: RoutePlace) -> Action:
    trigger = route.pathway.trigger
    ring = [of_earlier_spikes(trigger)] if route.hears_other_parts else []
    ring += [of_ring(trigger, writes=False)] if route.hears_other_parts and scope.manner.same_step else []
    emit = partial(deliver, scope, route, place)
    if scope.program.only_fills_inboxes(route):
        emit = partial(fill_inboxes, scope, route, place, scope.step.like(1))
    return Action(emit, [*of_route(route, scope.program), *ring])


def _routes(scope: Scope, stage: str) -> Iterator[Action]:
    for route, place in zip(scope.program.routes, scope.routes, strict=True):
        if route.stage == stage:
            if route.clears:
                yield _pass(scope, scope.program.groups[route.clears[0]], [(route.clears[1], "0")])
            yield _route(scope, route, place)


def _live_sweep(scope: Scope, code: Code, statements: list[Statement], update: Update) -> None:
    if not gains_by_recovery(scope, code):
        sweep(scope, code, statements, update)
        return
    recovered = has_recovered(scope, code)
    with when(recovered):
        sweep(scope, code, once_recovered(statements), update)
    with when(recovered ^ 1):
        sweep(scope, code, statements, update)


def _update(scope: Scope, code: Code, pace: _Pace) -> Action:
    """A group's steps, at least up to their threshold, and the queueing of its spikes."""
    group, waits = code.group, code.waits and not scope.manner.ahead
    triggers = bool(scope.program.triggered_by(group.name))
    statements = code.before if waits else [*code.before, *code.after]
    update = Update(pace.stretch, pace.overdue if waits else None)

    def emit() -> None:
        with queueing(scope, group.name, pace.stretch) if triggers else nullcontext():
            if group.kind == "layer":
                with when(pace.in_full):
                    sweep(scope, code, statements, update)
                with when(pace.in_full ^ 1):
                    _live_sweep(scope, code, statements, update._replace(live=True))
            else:
                sweep(scope, code, statements, update)

    touched = [*statements, *(code.after if update.overdue else [])]
    return Action(emit, [*of_statements(code, touched), of_ring(group.name, writes=True)])
