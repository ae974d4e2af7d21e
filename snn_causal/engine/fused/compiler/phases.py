"""Where threads must meet within a step: before work that needs what another part has touched."""

from collections.abc import Callable
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from ....build.schedule import Key, Place
from ....model.equations import Statement
from ....model.expressions import names_in
from .code import Code
from .program import Program
from .route import Route

OWN, ANY = "own", "any"


class Access(NamedTuple):
    """A use of a variable by each part.

    `elements` says which it touches: its `OWN`, `ANY`, or the synapses of its own neurons on a named side.
    """

    key: Key
    elements: str
    writes: bool

    def clashes_with(self, other: Access) -> bool:
        keeps_apart = self.elements == other.elements != ANY
        return self.key == other.key and (self.writes or other.writes) and not keeps_apart


class Action(NamedTuple):
    """Some of a step's work: what emits it for one part, and what it touches."""

    emit: Callable[[], None]
    accesses: list[Access]


def of_statements(code: Code, statements: list[Statement]) -> list[Access]:
    """What a pass over a group's own vectors touches."""
    written = dict(statements)
    read = {name for _, value in statements for name in names_in(value)}
    return [Access((code.group.name, name), OWN, name in written) for name in {*read, *written}]


def of_route(route: Route, program: Program) -> list[Access]:
    def elements(place: Place) -> str:
        is_mirrored = (
            place.group in program.groups and place.variable in program.groups[place.group].mirror.rows
        )
        return OWN if is_mirrored else {route.owner: OWN, "synapse": route.owner}.get(place.side, ANY)

    written = route.pathway.written
    return [Access(place[1:], elements(place), place in written) for place in route.pathway.places]


def of_ring(group: str, writes: bool) -> Access:
    """This step's spikes. Each part queues its own, and may deliver those of all."""
    return Access((group, "its spikes"), OWN if writes else ANY, writes)


def of_earlier_spikes(group: str) -> Access:
    """Those that all parts queued before this step."""
    return Access((group, "its earlier spikes"), ANY, writes=False)


@lru_cache(maxsize=256)
def can_be_split(program: Program) -> bool:
    """Whether parts can run each route side by side. One that changes the neurons at both ends can't be."""
    by_route = [of_route(route, program) for route in program.routes]
    return not any(_clash(accesses, accesses) for accesses in by_route)


@lru_cache(maxsize=256)
def read_across_parts(program: Program) -> set[Key]:
    """The variables that a part changes and others read."""
    accesses = (one for route in program.routes for one in of_route(route, program))
    return {one.key for one in accesses if one.elements == ANY}.intersection(program.state_keys)


def in_phases(actions: list[Action], meet: Callable[[], None]) -> list[list[Action]]:
    """The actions in their order, cut wherever one clashes with an earlier one of its phase.

    Each phase has a meeting, as late as can be. So a part that is ahead can go on with its own work.
    """
    phases: list[list[Action]] = [[]]
    for action in actions:
        if any(_clash(action.accesses, earlier.accesses) for earlier in phases[-1]):
            phases.append([])
        phases[-1].append(action)
    accesses = [one for action in actions for one in action.accesses]

    def is_private(action: Action) -> bool:
        return all(one.elements != ANY for one in action.accesses) and not _clash(action.accesses, accesses)

    for phase in phases:
        phase.insert(len(list(takewhile(is_private, phase))), Action(meet, []))
    return phases


def _clash(some: list[Access], others: list[Access]) -> bool:
    return any(one.clashes_with(other) for one in some for other in others)
