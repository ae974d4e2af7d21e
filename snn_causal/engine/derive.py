"""Asking Brian2 to check a schedule's units and to derive its update code."""

import re
from typing import Any

from ..model.expressions import names_in
from ..model.schedule import COMMON
from ..support.brian import brian2
from .lanes import Lanes
from .objects import neuron_group, projections, runtime, synapse_group


def cause(error: BaseException) -> str:
    """Brian2 wraps the fault in a page of context; the fault itself fits on a line."""
    while error.__cause__ is not None and type(error).__name__ == "BrianObjectException":
        error = error.__cause__
    return re.sub(r"\bxi_input\b", "xi", " ".join(str(error).split()))[:400]


def derive(lanes: Lanes) -> tuple[dict[str, list[list[str]]], dict[str, float]]:
    """Each group's abstract code as (name, value) pairs, and the values of Brian2's named units."""
    b2 = brian2()
    built: dict[str, Any] = {}
    place = ""
    with runtime() as code:
        shared = {"clock": b2.Clock(lanes.dt * b2.second), "codeobj_class": code}
        try:
            for group in lanes.schedule.groups:
                if (place := group.name) not in lanes.synapses:
                    built[place] = neuron_group(group, lanes, 1, built.get(COMMON), **shared)
                    _check(built[place])
            for pathways in projections(lanes):
                place = pathways[0].projection
                built[place] = synapse_group(pathways, lanes, built, **shared)
                built[place].connect(i=0, j=0)
                _check(built[place])
        except Exception as error:
            raise ValueError(f"{place}: {cause(error)}") from None
        finally:
            for item in built.values():
                item._network = "checked"  # or Brian2 warns, on deletion, that it never ran
    updates = {name: _statements(item.state_updater) for name, item in built.items()}
    known = {**b2.core.namespace.DEFAULT_UNITS, **{n: c.value for n, c in b2.DEFAULT_CONSTANTS.items()}}
    named = set(re.findall(r"\w+", lanes.schedule.text)).union(
        *(names_in(v) for u in updates.values() for _, v in u)
    )
    return updates, {name: float(known[name]) for name in sorted(named & known.keys())}


def _check(item: Any) -> None:
    """What `Network.run` does first, short of generating any code."""
    b2 = brian2()
    item.equations.check_units(item, run_namespace={})
    for part in item.contained_objects:
        if isinstance(part, b2.CodeRunner):
            part.update_abstract_code(run_namespace={})
            if part.check_units:
                names = set(re.findall(r"\b[A-Za-z_]\w*", part.abstract_code))
                names = {*item.variables, *(n for n in names if n in item.namespace or _built_in(n))}
                variables = {
                    **item.resolve_all(names, {}, user_identifiers=set()),
                    **getattr(part, "variables", {}),
                }
                b2.equations.unitcheck.check_units_statements(part.abstract_code, variables)


def _built_in(name: str) -> bool:
    b2 = brian2()
    return any(
        name in table
        for table in (b2.DEFAULT_FUNCTIONS, b2.DEFAULT_CONSTANTS, b2.core.namespace.DEFAULT_UNITS)
    )


def _statements(updater: Any) -> list[list[str]]:
    """Brian2 counts refractoriness in seconds; the fused engine replaces that line with a count of steps."""
    lines = [line.strip() for line in getattr(updater, "abstract_code", "").splitlines()]
    pairs = [[side.strip() for side in line.split("=", 1)] for line in lines if line]
    return [pair for pair in pairs if pair[0] != "not_refractory"]
