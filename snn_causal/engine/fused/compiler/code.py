"""One group's statements, with what Brian2 leaves to its templates: guards, the threshold and the reset."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from ....build.schedule import Group, Schedule
from ....model.equations import Statement
from ....model.expressions import names_in, substitute
from .hoisting import Hoister
from .mirrors import NO_MIRROR, Mirror, mirror_of
from .route import WAIT, Route, all_come_late, held_copy, needs_neurons

SINCE = "_since"  # the engine's own variable for 1 + the steps since a neuron's spike
AWAKE = f"{WAIT} <= 0"
FLUSH_EVERY = 64  # steps


@dataclass(frozen=True)
class Code:
    """One group's statements. Its memory holds a row for each of `state`, then for each of `fixed`."""

    group: Group
    state: list[str]
    inboxes: list[str]  # they are empty between steps, so they are no part of the state
    fixed: dict[str, str]  # each row's expression in the parameters
    first: dict[str, str]  # and that of the start of the engine's own variables
    opening: list[Statement]
    resting: list[Statement]
    flush: list[Statement]
    start: list[Statement]  # what must come before the routes of the stage "start"
    before: list[Statement]  # up to the threshold, and what need not wait for the pathways
    after: list[Statement]  # once the pathways have delivered
    waits: bool  # whether `after` must really wait for them
    visited: list[str]  # the rows that routes touch
    mirror: Mirror = NO_MIRROR  # of those, the ones that parts read of each other

    @property
    def rows(self) -> list[str]:
        return [*self.state, *self.fixed]

    @property
    def is_stepped(self) -> bool:
        """Whether every step changes the state. Some synapses change only at spikes."""
        return any(name in self.state for name, _ in (*self.start, *self.before, *self.after))

    @cached_property
    def unvisited_state(self) -> list[str]:
        return [row for row in self.state if row not in self.visited]

    @cached_property
    def unvisited_fixed(self) -> list[str]:
        return [row for row in self.fixed if row not in self.visited]


def code_of(group: Group, schedule: Schedule, routes: list[Route]) -> Code:
    state, declared = schedule.state(group), [variable.name for variable in group.variables]
    visited = {
        place.variable for route in routes for place in route.pathway.places if place.group == group.name
    }
    exposed = sorted(visited.intersection([*declared, WAIT]))
    held = [
        (held_copy(d.name), d.name)
        for d in (*group.draws, *group.common_draws)
        if held_copy(d.name) in visited
    ]
    opening, resting, start, before, after = _lists(group, state, schedule.rest)
    start = [*held, *start]
    if all_come_late(routes):
        start, before = [], [*start, *before]
    waits = bool(exposed and group.threshold)
    if waits:
        early, after = _split(after, state, exposed)
        before += early
    # Decaying variables would reach the denormal numbers, which are slow. With `choose` here, LLVM would
    # store under a mask, which is slow too.
    stepped = dict([*start, *before, *after])
    flushed = [v.name for v in group.variables if v.name in state and v.role not in ("account", "inbox")]
    flushed = [name for name in flushed if name in stepped or not group.ends]
    flush = [(name, f"{name}*int(abs({name}) >= 1e-30)") for name in flushed]

    parameters = {*declared, "dt", "no_drive", *dict(schedule.units)}
    hoister = Hoister(parameters - {*state, *dict(start), *dict(before)})
    lists = [_hoisted(each, hoister) for each in (opening, resting, start, before, after)]
    opening, resting, start, before, after = lists
    used = set().union(*(names_in(value) for each in lists for _, value in each))
    fixed = {row: text for text, row in hoister.rows.items() if row in used}
    state += [name for name in (*dict(held), WAIT, SINCE) if name in dict(start) | dict(before)]
    if not group.ends:
        fixed |= {name: name for name in exposed if name not in state}
    first = _counts_at_start(group, state)
    inboxes = [each.name for each in group.variables if each.role == "inbox"]
    state = [name for name in state if name not in inboxes]
    steps = opening, resting, flush, start, before, after
    visited_rows = [row for row in (*state, *fixed) if row in visited]
    code = Code(group, state, inboxes, fixed, first, *steps, waits, visited_rows)
    return replace(code, mirror=_mirror(code, schedule, routes))


def _mirror(code: Code, schedule: Schedule, routes: list[Route]) -> Mirror:
    """Of what routes read of a group's neurons in any part, if no route changes it."""
    name = code.group.name
    read = {
        place.variable
        for route in routes
        for place in route.pathway.places
        if place.group == name and place.side not in (route.owner, "synapse")
    }
    written = {place.variable for route in routes for place in route.pathway.written if place.group == name}
    is_queued = any(route.stage == "spikes" and route.pathway.trigger == name for route in routes)
    if not (is_queued and code.waits and all_come_late(routes)) or read & written:
        return NO_MIRROR
    statements = {kind: getattr(code, kind) for kind in ("opening", "resting", "flush", "before", "after")}
    held = {*code.state, *code.inboxes, "_spiked"}
    known = {*code.fixed, *dict(schedule.units), "t", "dt", "window_step"}
    return mirror_of([row for row in code.state if row in read], statements, held, known)


def _lists(group: Group, state: list[str], rest: bool) -> tuple[list[Statement], ...]:
    """What runs at a window's start, a rest and a step's start; up to the threshold; and after pathways."""
    guard = partial(_guarded, group.guarded)
    counting, at_spike = _refractoriness(group)
    awake = ("not_refractory", AWAKE if group.refractory else "1 > 0")
    update = () if needs_neurons(group, group.update) else group.update
    before = [
        *counting,
        awake,
        *guard([*(_branched(line, group.guarded) for line in update), *group.prepare]),
    ]
    if "lastspike" in state:
        at_spike.append(("lastspike", "t"))
    if group.threshold:
        before.append(("_spiked", f"({group.threshold}) and not_refractory"))
        before += [(name, f"choose(_spiked, {value}, {name})") for name, value in at_spike]
    reset = [
        (name, f"choose(_spiked, {value}, {name})" if name in state else value) for name, value in group.reset
    ]
    resting = [*group.resting, *((name, "0") for name in dict(counting) if rest)]
    own_start = () if needs_neurons(group, group.start) else group.start
    return (
        list(group.opening),
        resting,
        [awake, *guard(own_start)] if own_start else [],
        before,
        [awake, *guard(group.receive), *reset, *guard(group.finish)],
    )


def _guarded(guarded: set[str], statements: Iterable[Statement]) -> list[Statement]:
    """The statements, with those that set a `guarded` variable skipped in refractory neurons.

    Brian2 ends an update with `v = _v`. A floor on `v` that follows reads `_v`, so one guard serves both.
    """
    if_awake: dict[str, str] = {}  # the temporaries that hold those variables' values
    result = []
    for name, value in statements:
        text = value
        if name in guarded:
            text = f"choose(not_refractory, {substitute(value, if_awake)}, {name})"
        result.append((name, text))
        # A temporary stands for its variable only until either is set again, or the guard changes.
        if_awake = {
            variable: held
            for variable, held in if_awake.items()
            if name not in (variable, held, "not_refractory")
        }
        if name in guarded and value == f"_{name}":
            if_awake[name] = value
    return result


def _refractoriness(group: Group) -> tuple[list[Statement], list[Statement]]:
    """What each step and a spike do to the count. It is in steps: float32 would lose `t - lastspike`."""
    if not group.refractory:
        return [], []
    if group.refractory_kind == "condition":  # it lasts from a spike for as long as it holds
        return [(WAIT, f"int({WAIT} > 0 and ({group.refractory}))")], [(WAIT, "1")]
    steps = f"timestep({group.refractory}, dt)"
    if group.refractory_kind == "fixed period":
        return [(WAIT, f"{WAIT} - 1")], [(WAIT, f"clip({steps}, 1, 1e9)")]
    counting = [(SINCE, f"{SINCE} + int({SINCE} > 0)"), (WAIT, f"int({SINCE} > 0 and {SINCE} <= {steps})")]
    return counting, [(WAIT, "1"), (SINCE, "1")]


def _counts_at_start(group: Group, state: list[str]) -> dict[str, str]:
    """For neurons whose last spike is given, and may be recent."""
    if "lastspike" not in state or not group.refractory:
        return {}
    ago, recent = "timestep(-lastspike, dt)", "int(lastspike > -1e3)"
    if group.refractory_kind == "fixed period":
        return {WAIT: f"clip(timestep({group.refractory}, dt) - {ago} + 1, 0, 1e9)"}
    return {WAIT: recent} if group.refractory_kind == "condition" else {SINCE: f"{recent}*{ago}"}


def _split(after: list[Statement], state: list[str], exposed: list[str]) -> tuple[list[Statement], ...]:
    """The statements that may run before the pathways, which know nothing of them, and the others."""
    early: list[Statement] = []
    late: list[Statement] = []
    for name, value in after:
        changing = {*exposed, *dict(late)}
        watched = changing.union(*(names_in(text) for _, text in late))
        free = name in state and name not in watched and not names_in(value) & changing
        (early if free else late).append((name, value))
    return early, late


def _branched(statement: Statement, guarded: set[str]) -> Statement:
    """With the factor `int(not_refractory)` taken out, so that the rest of a product can be hoisted."""
    name, value = statement
    awake, asleep = (value.replace("int(not_refractory)", flag) for flag in "10")
    only_awake = awake == asleep or name.removeprefix("_") in guarded
    return name, awake if only_awake else f"choose(not_refractory, {awake}, {asleep})"


def _hoisted(statements: list[Statement], hoister: Hoister) -> list[Statement]:
    """A temporary whose value is fixed is written out, so that it can join a coefficient."""
    known: dict[str, str] = {}
    result = []
    # Brian2 holds the next value of `v` in `_v`.
    conductances = set().union(*(hoister.conductances(text, n.removeprefix("_")) for n, text in statements))
    for name, text in statements:
        value = substitute(text, known)
        if name.startswith("_") and name not in (WAIT, SINCE, "_spiked") and hoister.is_fixed(value):
            known[name] = value
        else:
            known.pop(name, None)
            variable = name.removeprefix("_")
            result.append((name, hoister.rewrite_update(value, variable, variable in conductances)))
    return result
