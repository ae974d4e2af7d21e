"""The fused time loop: a program's statements, evaluated on values that emit vector instructions."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial

from ....model.equations import Statement
from ...simd import Register, Value, as_long_as, when
from ..routes import RoutePlace
from .delivery import deliver, prefetch_spikes, queue
from .drawing import draw
from .phases import Action, in_phases, of_ring, of_route, of_statements
from .program import FLUSH_EVERY, Code, Route
from .scope import Scope
from .sweeping import sweep


def emit_steps(
    scope: Scope, phase: Callable[[], AbstractContextManager], count: Value, longest: Value, in_full: Value
) -> None:
    """Emit `count` steps within one window, in stretches of at most `longest` steps.

    `phase` emits its body for each part. Only `in_full` do the steps heed interventions and keep the time of
    the drive's peak.
    """
    reached, end = Register(scope.step), scope.step + count
    with as_long_as(reached, lambda step: step < end) as scope.step:
        stretch = _stretch(scope, end, longest)
        reached.set(scope.step + stretch)
        for actions in in_phases(_actions(scope, stretch, in_full)):
            with phase():
                for action in actions:
                    action.emit()


def _stretch(scope: Scope, end: Value, longest: Value) -> Value:
    """One step, where spikes travel and can't be delivered ahead. Else it ends at the next noise or flush."""
    if scope.program.is_connected and not scope.ahead:
        return end.like(1)
    period = end.like(FLUSH_EVERY)
    for name, code in scope.program.groups.items():
        period = period.at_most(scope.places[name].blocks * 4) if code.group.draws else period
    steps = ((scope.step | (period - 1)) + 1).at_most(end) - scope.step
    return steps.at_most(longest) if scope.ahead else steps


def _actions(scope: Scope, stretch: Value, in_full: Value) -> Iterator[Action]:
    """All that one stretch does, in order."""
    codes = list(scope.program.groups.values())
    yield from (Action(partial(draw, scope, code.group), []) for code in codes)
    for is_due, kind in (
        (scope.window_step.equals(1), "opening"),
        (scope.step_since_rest.equals(1), "resting"),
        ((scope.step % FLUSH_EVERY).equals(0), "flush"),
    ):
        passes = [_pass(scope, code, getattr(code, kind)) for code in codes]
        yield Action(partial(_emit_when, is_due, passes), [one for each in passes for one in each.accesses])
    if scope.ahead:  # the ring is long enough that no part queues spikes where another still reads
        routes = [_route(scope, *each) for each in zip(scope.program.routes, scope.routes, strict=True)]
        accesses = [one for route in scope.program.routes for one in of_route(route)]
        for trigger in dict.fromkeys(route.pathway.trigger for route in scope.program.routes):
            yield Action(partial(prefetch_spikes, scope, trigger, stretch), [])
        yield Action(partial(_emit_each_step, scope, stretch, routes), accesses)
        yield from (_update(scope, code, [*code.before, *code.after], stretch, in_full) for code in codes)
        return
    yield from (_pass(scope, code, code.start) for code in codes)
    yield from _routes(scope, "start")
    for code in codes:
        yield from _routes(scope, f"before {code.group.name}")
        yield _update(scope, code, [*code.before, *([] if code.waits else code.after)], stretch, in_full)
    yield from _routes(scope, "update")
    yield from _routes(scope, "spikes")
    yield from (_pass(scope, code, code.after) for code in codes if code.waits)


def _emit_when(condition: Value, actions: list[Action]) -> None:
    with when(condition):
        for action in actions:
            action.emit()


def _emit_each_step(scope: Scope, stretch: Value, actions: list[Action]) -> None:
    with scope.each_step(stretch):
        for action in actions:
            action.emit()


def _pass(scope: Scope, code: Code, statements: list[Statement]) -> Action:
    return Action(partial(sweep, scope, code.group, statements), of_statements(code, statements))


def _route(scope: Scope, route: Route, place: RoutePlace) -> Action:
    ring = [of_ring(route.pathway.trigger, writes=False)] if route.stage == "spikes" else []
    return Action(partial(deliver, scope, route, place), [*of_route(route), *ring])


def _routes(scope: Scope, stage: str) -> Iterator[Action]:
    for route, place in zip(scope.program.routes, scope.routes, strict=True):
        if route.stage == stage:
            if route.clears:
                yield _pass(scope, scope.program.groups[route.clears[0]], [(route.clears[1], "0")])
            yield _route(scope, route, place)


def _update(scope: Scope, code: Code, statements: list[Statement], stretch: Value, in_full: Value) -> Action:
    """A group's steps, at least up to their threshold, and the queueing of its spikes."""
    group = code.group
    triggers = bool(scope.program.triggered_by(group.name))
    update = partial(sweep, scope, group, statements, stretch, flagging=triggers or code.waits)

    def emit() -> None:
        if group.kind == "layer":
            with when(in_full):
                update()
            with when(in_full ^ 1):
                update(live=True)
        else:
            update()
        if triggers:
            with scope.each_step(stretch):
                queue(scope, group.name)

    return Action(emit, [*of_statements(code, statements), of_ring(group.name, writes=True)])
