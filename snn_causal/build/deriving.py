"""Asking Brian2 to check a wired model as the user wrote it, and to derive its update code.

The answers are kept on disk, so that a warm start does not load Brian2.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..model.equations import Equation, Statement, parse_statements
from ..model.expressions import calls_in, names_in
from ..support import brian
from ..support.cache import cached
from ..support.files import atomic
from .notation import namespace, pathway_texts, statement_text
from .schedule import Statements
from .wired import WiredGroup, Wiring

DEFAULT_METHODS = ("exact", "euler", "heun")  # Brian2's own order
OWN_WEIGHT = "weight_of_its_own"  # while Brian2 looks at synapses onto synapses
# Brian2 holds the next value of `wait` in `_wait`, but the fused engine has names of its own like that.
_ENGINE_NAME = re.compile(r"\b_(wait|since|spiked|has_spiked|fixed_\d+)\b")


class Derived(NamedTuple):
    """One group's code."""

    stepwise: Statements  # the subexpressions that are constant over dt, in the order of their evaluation
    update: Statements  # one step of the differential equations
    event_driven: Statements  # and one of length dt, for those that wait for an event


def derive(wiring: Wiring) -> tuple[dict[str, Derived], dict[str, float]]:
    """Each group's code, and the values of Brian2's named units and constants."""

    def use(folder: Path, _: str) -> Any:
        path = folder / "derived.json"
        if path.exists():
            return json.loads(path.read_text())
        content = json.dumps(_asked(wiring))
        with suppress(OSError), atomic(path) as scratch:
            scratch.write_text(content)
        return json.loads(content)

    codes, units = cached(repr(wiring), derive, use)
    return {
        name: Derived(*(tuple(map(tuple, block)) for block in code)) for name, code in codes.items()
    }, units


def _asked(wiring: Wiring) -> tuple[dict[str, Derived], dict[str, float]]:
    b2 = brian.brian2()
    objects: dict[str, Any] = {}
    codes = {}
    with brian.runtime() as code_class:
        shared = {"clock": b2.Clock(b2.ms), "codeobj_class": code_class, "namespace": namespace()}
        for group in wiring.groups:
            try:
                objects[group.name] = made = _object(group, wiring, objects, shared)
                brian.check_without_running(made)
                codes[group.name] = _code(group, made)
            except Exception as error:
                raise ValueError(f"{group.name}: {brian.cause(error)}") from None
    return codes, brian.named_values()


def _object(group: WiredGroup, wiring: Wiring, objects: dict[str, Any], shared: dict[str, Any]) -> Any:
    """One neuron, or one synapse."""
    b2 = brian.brian2()
    model = "\n".join(str(_as_checked(equation, group)) for equation in group.equations)
    shared = shared | {"method": _integrator(group), "name": group.name}
    if group.ends:
        own = [pathway for pathway in wiring.pathways if pathway.ends == group.ends]
        events = {f"on_{side}": pathway_texts(own, side) for side in ("pre", "post")}
        ends = objects[group.ends.pre], objects[group.ends.post]
        if isinstance(ends[1], b2.Synapses):  # Brian2 refuses a name that the target has too
            model = _with_own_weight(model)
            events = {
                key: {n: _with_own_weight(t) for n, t in (texts or {}).items()} or None
                for key, texts in events.items()
            }
        made = brian.never_run(b2.Synapses, *ends, model, **events, **shared)
        made.connect(i=0, j=0)
    else:
        spiking = {"threshold": group.threshold or "False", "reset": statement_text(group.reset)}
        made = brian.never_run(
            b2.NeuronGroup, 1, model, refractory=group.refractory or False, **spiking, **shared
        )
    for each in group.regular:
        made.run_regularly(statement_text(each.statements))
    return made


def _with_own_weight(text: str) -> str:
    return re.sub(r"\bweight\b", OWN_WEIGHT, text)


def _as_checked(equation: Equation, group: WiredGroup) -> Equation:
    """With the flags under which Brian2 accepts it, and makes no remark.

    Constants may differ between elements here, so Brian2 would not let a shared subexpression read them.
    """
    if equation.kind == "subexpression":
        equation = equation._replace(flags=tuple(flag for flag in equation.flags if flag != "shared"))
    if group.ends and equation.is_summed:
        return equation._replace(flags=("summed",))
    unstated = group.ends and equation.kind == "differential" and not equation.flags
    return equation._replace(flags=("clock-driven",)) if unstated else equation


def _integrator(group: WiredGroup) -> Callable[..., str]:
    """The group's method for its own equations, and the default ones for those that a plasticity adds."""

    def method(equations: Any, variables: Any, options: Any = None) -> str:
        moving = [eq for eq in equations.values() if eq.type == "differential equation"]
        others = [eq for eq in equations.values() if eq not in moving]
        own = [eq for eq in moving if eq.varname not in group.apart]
        apart = [eq for eq in moving if eq.varname in group.apart]
        systems = [(own, (group.method,) if group.method else DEFAULT_METHODS), (apart, DEFAULT_METHODS)]
        return "\n".join(_integrated([*some, *others], variables, how) for some, how in systems if some)

    return method


def _integrated(equations: list[Any], variables: Any, methods: tuple[str, ...]) -> str:
    b2 = brian.brian2()
    for name in methods:
        try:
            code = b2.StateUpdateMethod.apply_stateupdater(b2.Equations(equations), variables, name)
        except b2.stateupdaters.base.UnsupportedEquationsException as error:
            failure = f"method {name!r} can't integrate these equations: {error}"
            continue
        # The exact solution of a system that oscillates takes roots of negative numbers.
        own_roots = any(eq.expr and "sqrt" in calls_in(eq.expr.code) for eq in equations)
        return code.replace("sqrt(", "root(") if name == "exact" and not own_roots else code
    raise ValueError(failure)


def _code(group: WiredGroup, made: Any) -> Derived:
    stepwise = parse_statements("equations", brian.code_of(made, "subexpression_updater"))
    waiting = [eq._replace(flags=()) for eq in group.equations if "event-driven" in eq.flags]
    needed = set().union(*(names_in(equation.expression) for equation in waiting))
    waiting += [
        equation for equation in group.equations if equation.is_written_out and equation.name in needed
    ]
    lines = brian.brian2().Equations("\n".join(map(str, waiting))).ordered
    event_driven = _integrated(lines, made.variables, ("exact",)) if waiting else ""
    return Derived(stepwise, _pairs(brian.code_of(made, "state_updater")), _pairs(event_driven))


def _pairs(code: str) -> Statements:
    """Brian2's own code as statements, less its count of the refractory period, which is each engine's."""
    pairs: list[Statement] = []
    code = _ENGINE_NAME.sub(r"_0_\1", code)  # no variable's name begins with a digit
    for line in code.replace(OWN_WEIGHT, "weight").splitlines():
        name, _, value = (part.strip() for part in line.partition("#")[0].partition("="))
        if name and name != "not_refractory":
            pairs.append((name, value))
    return tuple(pairs)
