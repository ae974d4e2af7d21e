"""A network's parts once they are joined: still in Brian2's notation, and with no numbers."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..model.equations import Equation
from ..model.expressions import names_in
from ..model.regular import Regular
from .schedule import Ends, Pathway, Statements


class Clocked(NamedTuple):
    """A `Regular`'s statements."""

    slot: str
    is_timed: bool
    statements: Statements


@dataclass(frozen=True)
class WiredGroup:
    """A layer, an input or a projection's synapses, with all that other parts add to it."""

    name: str
    kind: Any
    equations: tuple[Equation, ...]  # every constant is declared here too
    method: str | None = None
    apart: tuple[str, ...] = ()  # variables that a plasticity adds: integrated on their own
    regular: tuple[Clocked, ...] = ()
    signals: tuple[str, ...] = ()  # the constants that are values over time
    threshold: str = ""  # none for an input with given spike times
    reset: Statements = ()
    refractory: str = ""
    has_spiked: bool = False  # whether the time of the last spike is given
    floored: tuple[str, ...] = ()
    correlated_noise: str | None = None
    mixed: bool = False  # whether that noise has a correlation matrix
    sums: Statements = ()
    traced: tuple[tuple[str, str], ...] = ()  # each variable that sums traces, and its inbox
    stimulated: tuple[str, ...] = ()
    ends: Ends | None = None
    learns: bool = False
    renamed: tuple[tuple[str, str], ...] = ()  # each name of a synapse's own, and what it is called here

    @property
    def declared(self) -> dict[str, Equation]:
        return {equation.name: equation for equation in self.equations}


class Wiring(NamedTuple):
    groups: tuple[WiredGroup, ...]
    pathways: tuple[Pathway, ...]
    rest: bool


def clocked(regular: Iterable[Regular]) -> tuple[Clocked, ...]:
    return tuple(Clocked(each.when, each.is_timed, each.statements) for each in regular)


def unused(name: str, taken: Collection[str]) -> str:
    """`name`, or if that is taken, a name like it."""
    while name in taken:
        name += "_2"
    return name


def names_of(equations: Iterable[Equation], blocks: Iterable[Statements]) -> set[str]:
    """All that these read or write."""
    statements = [(equation.name, equation.expression or "0") for equation in equations]
    statements += [statement for block in blocks for statement in block]
    return {other for name, value in statements for other in (name, *names_in(value))}
