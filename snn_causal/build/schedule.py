"""The form in which a network's dynamics reach the engines: statements, in order.

A schedule holds no sizes and no parameter values, so networks that differ only in numbers share one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from ..model.equations import Equation, Statement
from ..model.expressions import names_in
from ..model.units import NONE, Dimensions

COMMON = "common"  # the group with one element a replicate, which holds the shared noise
SIDES = ("pre", "post", "rewarded")  # Brian2's suffixes for a synapse's neurons, and one of ours
SIGNALS = "signals"  # the table of all values over time and given spikes, which `lookup` reads
HAS_SPIKED = "_has_spiked"  # in this window, so that the neuron's reset-free copy goes on by itself
Key = tuple[str, str]  # a group and one of its variables
Statements = tuple[Statement, ...]
Role = Literal[
    "own",  # the model's, or a setting such as the refractory period
    "weight",  # a synapse's
    "event time",  # `lastspike` and `lastupdate`, which Brian2 keeps itself
    "copy",  # the value of the variable `of`, had the neuron not spiked in this window
    "inbox",  # what spikes have brought to the variable `of` in this step
    "start",  # the value to which a rest returns the variable `of`
    "account",  # a summary of the window, or the intervention in it
]


class Variable(NamedTuple):
    name: str
    dims: Dimensions = NONE
    role: Role = "own"
    of: str = ""
    dtype: str = "float"
    shared: bool = False  # all elements have one same value


class Draw(NamedTuple):
    """A name that takes a fresh random value at each step. `mixed` applies a correlation matrix."""

    name: str
    kind: Literal["normal", "uniform"]
    mixed: bool = False


class Drive(NamedTuple):
    """A layer's drive: the window's peak of `free_level`, over the steps on which `gate` holds."""

    level: str = "0"  # in the neuron itself
    free_level: str = "0"  # in its reset-free copy
    bar: str = "0"  # what the level must exceed
    inclusive: bool = False  # or only reach
    gate: str = ""
    problem: str = ""  # why the drive can't be trusted


class Place(NamedTuple):
    """Whose variable a name in a synapse's statements is."""

    side: str  # one of SIDES, or "synapse"
    group: str
    variable: str


class Ends(NamedTuple):
    """The groups that a projection joins."""

    synapse: str
    pre: str
    post: str
    rewarded: str = ""

    def place(self, name: str) -> Place:
        """No name of a synapse's own ends as a neuron's does, since the wiring renames it."""
        stem, _, side = name.rpartition("_")
        if stem and side in SIDES:
            return Place(side, getattr(self, side), stem)
        return Place("synapse", self.synapse, name)


@dataclass(frozen=True)
class Group:
    """Elements with the same statements: a layer, an input, a projection's synapses, or `COMMON`.

    A window begins with `opening`, and then with `resting` if it starts from rest. A step runs `start`, adds
    up `summed`, runs `update` and `prepare`, tests `threshold`, lets the pathways deliver, and runs
    `receive`, `reset` where it spiked, and `finish`. Statements may read `window_step`, which counts from 1.
    """

    name: str
    kind: Literal["common", "input", "layer", "synapses"]
    variables: tuple[Variable, ...]
    equations: tuple[Equation, ...] = ()  # the differential ones, from which `update` and `catch_up` come
    draws: tuple[Draw, ...] = ()
    common_draws: tuple[Draw, ...] = ()  # which `COMMON` makes
    opening: Statements = ()
    resting: Statements = ()
    start: Statements = ()
    summed: Statements = ()  # a neuron's variable, and each synapse's term in it
    linked: Statements = ()  # the same, added up just before that neuron's update, and so after its source's
    update: Statements = ()
    prepare: Statements = ()
    threshold: str = ""
    refractory: str = ""
    refractory_kind: Literal["fixed period", "changing period", "condition"] = "fixed period"
    receive: Statements = ()
    reset: Statements = ()
    finish: Statements = ()
    sums: Statements = ()  # accounts that the user asked for, and what each adds up
    catch_up: Statements = ()  # updates event-driven variables before each pathway, and lastupdate after
    ends: Ends | None = None
    learns: bool = False  # whether the weights may be set from outside
    drive: Drive = field(default_factory=Drive)

    @property
    def guarded(self) -> set[str]:
        """The variables that only a reset can change while the neuron is refractory."""
        return {equation.name for equation in self.equations if "unless refractory" in equation.flags}

    @property
    def each_step(self) -> Statements:
        """What a neuron works out by itself, whether or not it spikes."""
        return (*self.start, *self.update, *self.prepare, *self.receive, *self.finish)

    @property
    def statements(self) -> Statements:
        """All but the threshold, the refractory period and the pathways."""
        in_step = (*self.start, *self.summed, *self.linked, *self.update, *self.prepare, *self.receive)
        return (*self.opening, *self.resting, *in_step, *self.reset, *self.finish, *self.catch_up)

    def key(self, name: str) -> Key:
        """The variable that a name in the group's statements stands for."""
        return self.ends.place(name)[1:] if self.ends else (self.name, name)


class Pathway(NamedTuple):
    """Statements that run at a projection's synapses when the neuron on the side `event` spikes.

    Every spike on the side "rewarded" reaches every synapse, one step later.
    """

    ends: Ends
    event: str
    statements: Statements
    name: str = ""  # by which the projection knows its delay

    @property
    def trigger(self) -> str:
        return getattr(self.ends, self.event)

    @property
    def written(self) -> list[Place]:
        return [self.ends.place(name) for name in dict(self.statements)]

    @property
    def places(self) -> list[Place]:
        """All that the statements read or write."""
        names = {other for name, value in self.statements for other in (name, *names_in(value))}
        return [self.ends.place(name) for name in sorted(names)]


class Influence(NamedTuple):
    """At each synapse of a projection, the neuron on one side can change when that on the other spikes."""

    ends: Ends
    cause: str
    affected: str


@dataclass(frozen=True)
class Schedule:
    groups: tuple[Group, ...]
    pathways: tuple[Pathway, ...]
    rest: bool = False  # each episode, or else window, starts from rest: none refractory, no spike on its way
    influences: tuple[Influence, ...] = ()
    needs_float64: bool = False  # whatever the numbers are
    units: tuple[tuple[str, float], ...] = ()  # the named units and constants in the expressions

    @cached_property
    def by_name(self) -> dict[str, Group]:
        return {group.name: group for group in self.groups}

    @cached_property
    def variables(self) -> dict[Key, Variable]:
        return {(group.name, each.name): each for group in self.groups for each in group.variables}

    @cached_property
    def text(self) -> str:
        return repr(self)

    def __hash__(self) -> int:
        return hash(self.text)

    def assignments(self) -> Iterator[tuple[Group, Statement]]:
        """Every statement, with the group in whose names it is written."""
        for group in self.groups:
            yield from ((group, statement) for statement in group.statements)
        for pathway in self.pathways:
            yield from ((self.by_name[pathway.ends.synapse], statement) for statement in pathway.statements)

    def expressions(self) -> Iterator[tuple[Group, str]]:
        """Those statements' values, and the conditions."""
        yield from ((group, value) for group, (_, value) in self.assignments())
        for group in self.groups:
            yield from ((group, text) for text in (group.threshold, group.refractory) if text)

    @cached_property
    def changing(self) -> set[Key]:
        """The variables that change during a run."""
        written = {group.key(name) for group, (name, _) in self.assignments()}
        learned = {(group.name, "weight") for group in self.groups if group.learns}
        times = {key for key, variable in self.variables.items() if variable.role == "event time"}
        return (written | learned | times) & self.variables.keys()

    def state(self, group: Group) -> list[str]:
        """Those of one group, in order."""
        return [each.name for each in group.variables if (group.name, each.name) in self.changing]
