"""How far one spike moves each target's margin, from the user's own statements run in NumPy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from brian2 import Function
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.core.variables import ArrayVariable, Constant

from ..model.expressions import NUMPY, evaluate, names_in, tree
from ..support.brian import POST, is_regular, positions
from .plan import FollowerPlan
from .reading import Assignment, own_runners, statements_of
from .wiring import Coupling

NUDGE = 1e-3  # the share of a typical kick that the dynamics are linearised over


def margin_shifts(link: Coupling, plan: FollowerPlan, window: float) -> np.ndarray:
    """The peak change of the target's margin, for each synapse. NaN where it can't be worked out."""
    shifts = np.zeros(len(link.pre))
    try:
        with np.errstate(all="ignore"):
            for pathway in link.pathways:
                in_time = pathway.variables["delay"].get_value() < window
                for name, kick in _kicks(pathway, len(shifts)).items():
                    if name in plan.relevant and (size := NUDGE * np.abs(kick).mean()):
                        response = _response(link.target, plan, name, size, window)
                        shifts += in_time * kick * response[link.post]
    except KeyError, NotImplementedError:  # a function that has no NumPy form
        return np.full(len(shifts), np.nan)
    return shifts


def _scope(runners: list[Any], size: int) -> dict[str, Any]:
    """The present value of each name that prepared runners use, functions included."""
    scope: dict[str, Any] = {
        **NUMPY,
        "rand": lambda: np.random.default_rng(0).random(size),
        "randn": lambda: np.random.default_rng(0).standard_normal(size),
    }
    for runner in runners:
        for name, variable in runner.codeobj.variables.items() if runner.codeobj else ():
            if isinstance(variable, Constant):
                scope[name] = variable.value
            elif isinstance(variable, ArrayVariable) and name in runner.group.variables:
                scope[name] = variable.get_value()[positions(runner.group, name)] * np.float64(1)
            elif isinstance(variable, Function) and variable.stateless and name not in scope:
                scope[name] = variable.implementations[NumpyCodeObject].get_code(runner.group)
    return scope


def _run(code: list[Assignment], scope: Mapping[str, Any]) -> dict[str, Any]:
    after = dict(scope)
    for statement in code:
        after[statement.target] = evaluate(tree(statement.value), after, scope)
    return after


def _kicks(pathway: Any, size: int) -> dict[str, Any]:
    """What a spike would now add to each variable of the target."""
    variables, code, before = pathway.group.variables, statements_of(pathway), _scope([pathway], size)
    after = _run(code, before)
    written = {s.target for s in code if variables.indices.get(s.target) == POST}
    return {variables[name].name: after[name] - before[name] for name in written}


def _response(group: Any, plan: FollowerPlan, name: str, size: float, window: float) -> np.ndarray:
    """Each neuron's peak change of margin for a unit kick to `name`, linearised at its threshold."""
    runners = [r for r in own_runners(group) if r.active and is_regular(r.clock) and r.clock.dt_ < window]
    code = [s for runner in runners for s in statements_of(runner) if s.target != "not_refractory"]
    base = _scope([*runners, group.thresholder["spike"]], len(group)) | {"not_refractory": np.True_}

    def margin(**changes: Any) -> Any:
        return evaluate(tree(plan.margin), base | {key: base[key] + changes[key] for key in changes}, base)

    for moved in [reset for reset in plan.reset if reset in names_in(plan.margin)][:1]:
        slope = (margin(**{moved: 1e-9}) - margin()) / 1e-9
        base[moved] = base[moved] - np.where(slope, margin() / slope, 0)
    level, stepped = margin(), _run(code, base)
    change = {key: size * (key == name) for key in plan.relevant if key in group.equations and key in base}
    change.pop("not_refractory", None)
    peak = np.zeros(len(group))
    for _ in range(max(round(window / group.clock.dt_), 1)):
        shift = margin(**change) - level
        peak = np.where(np.abs(peak) >= np.abs(shift), peak, shift)
        after = _run(code, base | {key: base[key] + change[key] for key in change})
        change = {key: after[key] - stepped[key] for key in change}
    return peak / size
