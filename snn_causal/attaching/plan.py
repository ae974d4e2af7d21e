"""Which of a group's variables its margin depends on, and which of those a spike changes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..build.margin import margin
from ..build.threshold import REFRACTORY, read_threshold
from .reading import inlined, own_runners, statements, statements_of


@dataclass(frozen=True)
class FollowerPlan:
    margin: str  # empty if the threshold has none
    graded: str  # the part of the threshold that the margin measures
    gate: str  # and the rest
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


def plan_for(group: Any) -> FollowerPlan:
    variables = group.variables
    each_step = [(target, inlined(expression, variables)) for target, expression in _definitions(group)]
    written = [statement.target for statement in statements(group.event_codes.get("spike", ""), variables)]
    condition = inlined(group.events["spike"], variables)
    found = read_threshold(condition, each_step, written, group.equations.stochastic_variables)
    return FollowerPlan(
        found.graded and margin(found.graded),
        found.graded,
        found.gate,
        found.problem,
        found.relevant.intersection(variables),
        found.changed.intersection(variables),
        touched=tuple(sorted(found.copied.intersection(group.equations) - REFRACTORY)),
        gated=tuple(name for name in group.equations if getattr(variables[name], "conditional_write", None)),
        reset=tuple(name for name in dict.fromkeys(written) if name in found.relevant and name in variables),
    )


def _definitions(group: Any) -> Iterable[tuple[str, str]]:
    """Each variable that the group itself updates, with an expression that it is updated from."""
    for name in group.equations.diff_eq_names:
        yield name, group.equations[name].expr.code
    for runner in own_runners(group):
        if runner is not group.state_updater:
            yield from ((statement.target, statement.value) for statement in statements_of(runner))
