"""The statements that the fused engine runs: a schedule, with what Brian2 leaves to its templates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from ....build.schedule import Group, Key, Pathway, Place, Schedule, Statements
from ....model.equations import Statement
from ....model.expressions import names_in, substitute
from .hoisting import Hoister
from .mirrors import NO_MIRROR, Mirror, mirror_of

# The engine's own variables: the steps for which a neuron stays refractory, and 1 + those since its spike.
WAIT, SINCE = "_wait", "_since"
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


class Route(NamedTuple):
    """Statements that visit synapses one by one, since they need the neurons at their ends.

    At the stage "spikes" those are the synapses of neurons that spiked. At the others they are every synapse:
    "start" comes before any group's update, "before NAME" before that group's, and "update" after all.
    """

    pathway: Pathway
    stage: str
    constants: tuple[str, ...]  # the synapse's own that it reads
    shared: tuple[str, ...]  # and those that have one value for all
    clears: Key | None = None  # the neurons' variable that it is the first to add up

    @property
    def reads_time(self) -> bool:
        return any(names_in(value) & {"t", "window_step"} for _, value in self.pathway.statements)

    @property
    def owner(self) -> str:
        """The side whose neurons it changes. A synapse belongs to the part that has its neuron there."""
        return "pre" if any(place.side == "pre" for place in self.pathway.written) else "post"

    @property
    def hears_other_parts(self) -> bool:
        """Whether the spikes of one part can set it off in another."""
        return self.stage == "spikes" and self.pathway.event != self.owner


@dataclass(frozen=True, eq=False)
class Program:
    groups: dict[str, Code]  # synapses whose variables never change have none
    routes: list[Route]
    units: dict[str, float]
    rest: bool
    is_connected: bool

    @property
    def state_keys(self) -> list[Key]:
        """Every variable that changes during a run."""
        return [(group, name) for group, code in self.groups.items() for name in code.state]

    def triggered_by(self, group: str) -> list[Route]:
        return [route for route in self.routes if route.stage == "spikes" and route.pathway.trigger == group]

    def looked_up(self, route: Route) -> dict[str, str]:
        """The sides, with their groups, whose cells differ from one synapse of a list to the next."""
        return {
            side: group
            for side, group, variable in route.pathway.places
            if side != route.pathway.event and self._holds(group, variable)
            if variable not in (*route.constants, *route.shared) or side != "synapse"
        }

    def _holds(self, group: str, variable: str) -> bool:
        return group in self.groups and variable in (*self.groups[group].rows, *self.groups[group].inboxes)

    def _is_inbox(self, place: Place) -> bool:
        return place.group in self.groups and place.variable in self.groups[place.group].inboxes

    @cached_property
    def can_deliver_ahead(self) -> bool:
        """Whether routes can run before the steps in which their spikes arrive.

        They can if they leave what they bring in inboxes, and touch nothing else that a step changes.
        """
        stepped = {
            (group, name)
            for group, code in self.groups.items()
            for name in code.state
            if code.group.kind != "synapses" or code.is_stepped
        }
        return all(
            route.stage == "spikes" and stepped.isdisjoint(place[1:] for place in route.pathway.places)
            for route in self.routes
        )

    @property
    def can_put_off_after(self) -> bool:
        """Whether some group waits for spikes, and nothing reads it again before its next update."""
        return any(code.waits for code in self.groups.values()) and _all_come_late(self.routes)

    def only_fills_inboxes(self, route: Route) -> bool:
        """Whether a route changes only its targets' inboxes, and reads only its synapses' constants."""
        pathway = route.pathway
        return (
            (route.stage, pathway.event) == ("spikes", "pre")
            and all(place.side == "post" and self._is_inbox(place) for place in pathway.written)
            and all(p in pathway.written or not self._holds(*p[1:]) for p in pathway.places)
        )


@lru_cache(maxsize=256)
def program(schedule: Schedule) -> Program:
    routes = [route for group in schedule.groups for route in _every_step(group, schedule)]
    totals = [route.clears for route in routes]
    routes = [
        route._replace(clears=None) if route.clears in totals[:place] else route
        for place, route in enumerate(routes)
    ]
    for pathway in schedule.pathways:
        catch_up = schedule.by_name[pathway.ends.synapse].catch_up
        statements = (*catch_up[:-1], *pathway.statements, *catch_up[-1:])
        routes.append(_route(pathway._replace(statements=statements), "spikes", schedule))
    codes = {group.name: _code(group, schedule, routes) for group in schedule.groups}
    return Program(
        {
            name: replace(code, mirror=_mirror(code, schedule, routes))
            for name, code in codes.items()
            if code.state
        },
        routes,
        dict(schedule.units),
        schedule.rest,
        any(group.ends for group in schedule.groups),
    )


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
    if not (is_queued and code.waits and _all_come_late(routes)) or read & written:
        return NO_MIRROR
    statements = {kind: getattr(code, kind) for kind in ("opening", "resting", "flush", "before", "after")}
    held = {*code.state, *code.inboxes, "_spiked"}
    known = {*code.fixed, *dict(schedule.units), "t", "dt", "window_step"}
    return mirror_of([row for row in code.state if row in read], statements, held, known)


def _all_come_late(routes: list[Route]) -> bool:
    """Whether no route runs before a group's update."""
    return all(route.stage in ("update", "spikes") for route in routes)


def _needs_neurons(group: Group, statements: Statements) -> bool:
    names = {other for name, value in statements for other in (name, *names_in(value))}
    return any(group.key(name)[0] != group.name for name in names)


def _every_step(group: Group, schedule: Schedule) -> list[Route]:
    if not group.ends:
        return []
    ends, routes = group.ends, []
    for stage, statements in (("start", group.start), ("update", group.update)):
        if _needs_neurons(group, statements):
            routes.append(_route(Pathway(ends, "pre", statements), stage, schedule))
    for stage, terms in (("start", group.summed), (f"before {ends.post}", group.linked)):
        for name, term in terms:
            adding = Pathway(ends, "pre", ((name, f"{name} + ({term})"),))
            routes.append(_route(adding, stage, schedule)._replace(clears=group.key(name)))
    return routes


def _route(pathway: Pathway, stage: str, schedule: Schedule) -> Route:
    """With Brian2's guard on what is written to refractory neurons, and draws read from their held copies."""
    synapses = schedule.by_name[pathway.ends.synapse]
    names = {draw.name: _held(draw.name) for draw in (*synapses.draws, *synapses.common_draws)}
    names |= {f"not_refractory_{side}": f"{WAIT}_{side} <= 0" for side in ("pre", "post")}
    statements = []
    for name, value in pathway.statements:
        side, owner, variable = pathway.ends.place(name)
        if variable in schedule.by_name[owner].guarded:
            value = f"choose(not_refractory_{side}, {value}, {name})"
        statements.append((name, substitute(value, names)))
    pathway = pathway._replace(statements=tuple(statements))
    own = [schedule.variables.get(place[1:]) for place in pathway.places if place.side == "synapse"]
    unchanging = [each for each in own if each and (synapses.name, each.name) not in schedule.changing]
    constants = tuple(each.name for each in unchanging if not each.shared)
    return Route(pathway, stage, constants, tuple(each.name for each in unchanging if each.shared))


def _held(draw: str) -> str:
    return f"held_{draw}"


def _code(group: Group, schedule: Schedule, routes: list[Route]) -> Code:
    state, declared = schedule.state(group), [variable.name for variable in group.variables]
    visited = {
        place.variable for route in routes for place in route.pathway.places if place.group == group.name
    }
    exposed = sorted(visited.intersection([*declared, WAIT]))
    held = [(_held(d.name), d.name) for d in (*group.draws, *group.common_draws) if _held(d.name) in visited]
    opening, resting, start, before, after = _phases(group, state, schedule.rest)
    start = [*held, *start]
    if _all_come_late(routes):
        start, before = [], [*start, *before]
    waits = bool(exposed and group.threshold)
    if waits:
        early, after = _split(after, state, exposed)
        before += early
    # Decaying variables would reach the denormal numbers, which are slow.
    stepped = dict([*start, *before, *after])
    flushed = [v.name for v in group.variables if v.name in state and v.role not in ("account", "inbox")]
    flushed = [name for name in flushed if name in stepped or not group.ends]
    flush = [(name, f"choose(abs({name}) < 1e-30, 0, {name})") for name in flushed]

    parameters = {*declared, "dt", "no_drive", *dict(schedule.units)}
    hoister = Hoister(parameters - {*state, *dict(start), *dict(before)})
    phases = [_hoisted(phase, hoister) for phase in (opening, resting, start, before, after)]
    opening, resting, start, before, after = phases
    used = set().union(*(names_in(value) for phase in phases for _, value in phase))
    fixed = {row: text for text, row in hoister.rows.items() if row in used}
    state += [name for name in (*dict(held), WAIT, SINCE) if name in dict(start) | dict(before)]
    if not group.ends:
        fixed |= {name: name for name in exposed if name not in state}
    first = _counts_at_start(group, state)
    inboxes = [each.name for each in group.variables if each.role == "inbox"]
    state = [name for name in state if name not in inboxes]
    steps = opening, resting, flush, start, before, after
    visited_rows = [row for row in (*state, *fixed) if row in visited]
    return Code(group, state, inboxes, fixed, first, *steps, waits, visited_rows)


def _phases(group: Group, state: list[str], rest: bool) -> tuple[list[Statement], ...]:
    """What runs at a window's start, a rest and a step's start; up to the threshold; and after pathways."""

    def guard(statements: Iterable[Statement]) -> list[Statement]:
        return [(n, f"choose(not_refractory, {v}, {n})" if n in group.guarded else v) for n, v in statements]

    counting, at_spike = _refractoriness(group)
    awake = ("not_refractory", AWAKE if group.refractory else "1 > 0")
    update = () if _needs_neurons(group, group.update) else group.update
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
    own_start = () if _needs_neurons(group, group.start) else group.start
    return (
        list(group.opening),
        resting,
        [awake, *guard(own_start)] if own_start else [],
        before,
        [awake, *guard(group.receive), *reset, *guard(group.finish)],
    )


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
