"""What in the user's network the follower can't imitate. Each finding is a reason to distrust a drive."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from brian2 import PoissonInput, Synapses
from brian2.groups.group import CodeRunner
from brian2.groups.neurongroup import Resetter

from ..model.expressions import names_in
from ..support.brian import POST, PRE, whole_group
from .draws import IMITATED
from .plan import FollowerPlan
from .reading import Assignment, needed_for, random_calls, statements_of

LIFTED = (-1e9, -0.5)  # the orders, in the synapses slot, between which refractoriness can be lifted


@dataclass
class Audit:
    problems: list[tuple[range, str]] = field(default_factory=list)  # which neurons, and why
    poisson_inputs: list[Any] = field(default_factory=list)  # those that refractory neurons miss
    lift: bool = False  # whether refractory neurons miss synaptic input, and lifting is safe


def audit(group: Any, plan: FollowerPlan, mirrored: list[Any], others: list[Any]) -> Audit:
    """`mirrored` runners are applied to the follower as well; `others` are the rest of the network."""
    result = Audit([(range(len(group)), reason) for reason in _noise_problems(group, plan, mirrored)])
    runners = [other for other in others if isinstance(other, CodeRunner)]
    by_owner = defaultdict(list)
    for runner in runners:
        by_owner[runner.group.name].append(runner)
    for owned in by_owner.values():
        result.problems += _state_dependence(group, plan, owned)
    safe = all(_blind_to_lift(group, plan, other) for other in others if _is_lifted(other))
    for runner in runners:
        for statement in statements_of(runner):
            name = _own_name(group, runner, statement.target)
            if name not in plan.starved or isinstance(runner, Resetter):
                continue
            if isinstance(runner, PoissonInput):
                result.poisson_inputs.append(runner)
            elif safe and _is_lifted(runner):
                result.lift = True
            else:
                reason = (
                    f"{name} discards input from {runner.name} while refractory, and that input can't be"
                    " recovered (it is random, or out of the usual schedule, or code beside it reads the"
                    " neuron), so the drive piles up above threshold; from_brian2 has no such gap"
                )
                result.problems.append((_reach(group, runner, statement.target), reason))
    return result


def _own_name(group: Any, runner: Any, name: str) -> str | None:
    """The group's name for what a runner calls `name`, if it is one of the group's variables."""
    variable = runner.group.variables.get(name)
    return next((own for own in group.equations if group.variables[own] is variable), None)


def _reach(group: Any, runner: Any, name: str) -> range:
    """The neurons in which a runner may write the variable `name`."""
    owner = runner.group
    if isinstance(owner, Synapses):
        owner = owner.source if owner.variables.indices[name] == PRE else owner.target
    return range(owner.start, owner.stop) if whole_group(owner) is group else range(len(group))


def _is_lifted(other: Any) -> bool:
    return other.when == "synapses" and LIFTED[0] <= other.order <= LIFTED[1]


def _blind_to_lift(group: Any, plan: FollowerPlan, other: Any) -> bool:
    """Whether an object does and draws just the same while refractoriness is lifted."""
    if not isinstance(other, CodeRunner):
        return False
    for statement in statements_of(other):
        read = {_own_name(group, other, name) for name in names_in(statement.expression)}
        target = _own_name(group, other, statement.target)
        drawn = target in plan.gated and random_calls(statement.value, other)
        if drawn or target == "not_refractory" or read & {*plan.gated, "not_refractory"}:
            return False
    return True


def _noise_problems(group: Any, plan: FollowerPlan, mirrored: list[Any]) -> Iterator[str]:
    scaled = "the noise on {} depends on a variable that the spike changes; use from_brian2"
    for name, expression in group.equations.get_substituted_expressions():
        if name in plan.touched and expression.stochastic_variables:
            factors = expression.split_stochastic()[1].values()
            if any(factor.identifiers & {*plan.touched, "lastspike"} for factor in factors):
                yield scaled.format(name)
    for runner in mirrored:
        drawn: set[str] = set()
        for statement in needed_for(plan.touched, statements_of(runner)):
            calls, read = random_calls(statement.value, runner), names_in(statement.expression)
            if plan.starved and calls - IMITATED:
                yield f"the draws of {min(calls - IMITATED)}() missed while refractory can't be imitated"
            if calls or (read & drawn and runner is not group.state_updater):
                drawn.add(statement.target)
                if read & {*plan.touched, "lastspike"}:
                    yield scaled.format(statement.target)


def _state_dependence(group: Any, plan: FollowerPlan, runners: list[Any]) -> Iterator[tuple[range, str]]:
    """Input, from the runners of one object, that would have been different without the spike."""
    variables = runners[0].group.variables
    code: list[tuple[Any, Assignment]] = [(runner, s) for runner in runners for s in statements_of(runner)]

    def key(name: str) -> Any:
        return (id(variables[name]), variables.indices[name]) if name in variables else name

    for side, far in (("post", PRE), ("pre", POST)):  # a synapse sees two neurons: take each in turn
        own = {
            name: _own_name(group, runners[0], name)
            for _, statement in code
            for name in {statement.target, *names_in(statement.value)}
            if name in variables and variables.indices[name] != far
        }
        altered = {key(name) for name in own if own[name] in plan.changed}
        for _ in code:  # each pass carries the spike's influence at least one statement further
            dependent = [
                (runner, statement)
                for runner, statement in code
                if getattr(runner, "prepost", None) == side
                or isinstance(runner, Resetter)
                or altered & set(map(key, names_in(statement.expression)))
                or (own.get(statement.target) in plan.touched and not statement.adds)
            ]
            altered |= {key(statement.target) for _, statement in dependent}
        for runner, statement in dependent if code else ():
            if own.get(statement.target) in plan.relevant:
                yield (
                    _reach(group, runner, statement.target),
                    f"what {runner.name} does to {own[statement.target]} depends on the neuron's own state"
                    " or spikes, so its input without the spike is unknown; from_brian2 finds it by replay",
                )
