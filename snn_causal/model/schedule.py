"""The form in which a network's dynamics reach the engines: Brian2 equations and statements, in order.

A schedule holds no sizes and no parameter values, so networks that differ only in numbers share one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from .equations import Equation, Statement
from .expressions import names_in

COMMON = "common"  # the group with one element a replicate, which holds the shared noise


class Draw(NamedTuple):
    """A variable that takes a fresh random value at each step. `mixed` applies a correlation matrix."""

    name: str
    kind: Literal["normal", "uniform"]
    mixed: bool = False


@dataclass(frozen=True)
class Group:
    """Elements with the same equations: neurons, a projection's synapses, or `COMMON`.

    A window begins with `opening`. A step runs `start`, integrates `equations`, runs `prepare`, tests
    `threshold`, lets the pathways deliver, runs `receive`, and runs `reset` where there was a spike.
    Statements may read `window_step`, which counts from 1.
    """

    name: str
    equations: tuple[Equation, ...]
    method: str | None = None
    apart: tuple[
        str, ...
    ] = ()  # variables that a plasticity adds: integrated on their own, exactly if they can be
    draws: tuple[Draw, ...] = ()
    common_draws: tuple[str, ...] = ()
    noises: tuple[tuple[str, str], ...] = ()  # each xi, and the standard normal that it stands for
    opening: tuple[Statement, ...] = ()
    start: tuple[Statement, ...] = ()
    prepare: tuple[Statement, ...] = ()
    threshold: str = ""
    refractory: str = ""
    receive: tuple[Statement, ...] = ()
    reset: tuple[Statement, ...] = ()
    level: str = ""  # the quantity whose peak is the drive, in the neuron
    free_level: str = ""  # and in its reset-free copy
    bar: str = "0"  # what that level must exceed
    inclusive: bool = False  # or only reach
    shared_draws: tuple[Draw, ...] = ()  # those of `common_draws` that `COMMON` makes for this group alone


class Pathway(NamedTuple):
    """Statements that run at a projection's synapses when a neuron of `trigger` spikes."""

    projection: str
    event: Literal["pre", "post", "reward"]
    trigger: str
    source: str
    target: str
    statements: tuple[Statement, ...]

    def place(self, name: str) -> tuple[str, str, str]:
        """The role, group and variable that a name in the statements refers to."""
        stem, _, role = name.rpartition("_")
        groups = {"pre": self.source, "post": self.target, "rewarded": self.trigger}
        return (role, groups[role], stem) if stem and role in groups else ("synapse", self.projection, name)

    @property
    def own_roles(self) -> tuple[str, str]:
        """The roles that stand for the neuron that spiked."""
        return self.event, "rewarded"

    @property
    def names(self) -> list[str]:
        """All that the statements read or write."""
        return sorted({other for name, value in self.statements for other in (name, *names_in(value))})

    @property
    def places(self) -> list[tuple[str, str, str]]:
        return [self.place(name) for name in self.names]


@dataclass(frozen=True)
class Schedule:
    groups: tuple[Group, ...]
    pathways: tuple[Pathway, ...]
    rest: bool  # each window starts from rest: nothing is refractory, and no spike is on its way

    @cached_property
    def by_name(self) -> dict[str, Group]:
        return {group.name: group for group in self.groups}

    @cached_property
    def variables(self) -> set[tuple[str, str]]:
        return {(group.name, equation.name) for group in self.groups for equation in group.equations}

    @cached_property
    def text(self) -> str:
        return repr(self)

    def written(self, group: Group) -> list[str]:
        """The group's variables that change during a run."""
        statements = (*group.opening, *group.start, *group.prepare, *group.receive, *group.reset)
        names = {name for name, _ in statements}
        for pathway in self.pathways:
            places = [pathway.place(name) for name, _ in pathway.statements]
            names |= {name for _, owner, name in places if owner == group.name}
        return [eq.name for eq in group.equations if eq.kind == "differential" or eq.name in names]
