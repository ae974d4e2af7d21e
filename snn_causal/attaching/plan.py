"""Which of a group's variables its margin depends on, and which of those a spike changes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..model.expressions import names_in
from ..model.margin import margin
from .reading import inlined, own_runners, statements, statements_of

REFRACTORY = frozenset({"lastspike", "not_refractory"})


@dataclass(frozen=True)
class Plan:
    margin: str  # empty if the threshold has none
    problem: str
    relevant: frozenset[str]  # the margin depends on these
    changed: frozenset[str]  # a spike changes these
    touched: tuple[str, ...]  # the relevant ones that a spike changes, so the follower has its own
    gated: tuple[str, ...]  # (unless refractory)
    reset: tuple[str, ...]  # the relevant ones that the reset writes, in its order

    @property
    def starved(self) -> tuple[str, ...]:
        """The variables that would miss input while the real neuron is refractory."""
        return tuple(name for name in self.touched if name in self.gated)


def plan_for(group: Any) -> Plan:
    variables = group.variables
    try:
        distance = margin(inlined(group.events["spike"], variables))
    except ValueError as error:
        return Plan("", str(error), frozenset(), frozenset(), (), (), ())
    flows = [
        (source, target)
        for target, expression in _definitions(group)
        for source in names_in(inlined(expression, variables))
    ]
    relevant = _reached(names_in(distance), [(target, source) for source, target in flows])
    written = [statement.target for statement in statements(group.event_codes.get("spike", ""), variables)]
    reset = tuple(name for name in dict.fromkeys(written) if name in relevant and name in variables)
    changed = frozenset(_reached({*written, *REFRACTORY}, flows) & set(variables))
    touched = tuple(sorted((changed & relevant & set(group.equations)) - REFRACTORY))
    gated = tuple(name for name in group.equations if getattr(variables[name], "conditional_write", None))
    problem = (
        "no usable margin: the reset changes nothing that the threshold reads, so the threshold only"
        " detects a spike that something else makes"
    )
    return Plan(
        distance,
        "" if reset else problem,
        frozenset(relevant & set(variables)),
        changed,
        touched,
        gated,
        reset,
    )


def _definitions(group: Any) -> Iterable[tuple[str, str]]:
    """Each variable that the group itself updates, with an expression that it is updated from."""
    for name in group.equations.diff_eq_names:
        yield name, group.equations[name].expr.code
    for runner in own_runners(group):
        if runner is not group.state_updater:
            yield from ((statement.target, statement.value) for statement in statements_of(runner))


def _reached(start: Iterable[str], arrows: list[tuple[str, str]]) -> set[str]:
    found = set(start)
    while new := {head for tail, head in arrows if tail in found} - found:
        found |= new
    return found
