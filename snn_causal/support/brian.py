"""Brian2 without its side effects on the caller, and every use that we make of its private parts.

`tests/support/test_brian.py` tries each of those, so a release of Brian2 that changes one fails there.
"""

import inspect
import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any
from unittest.mock import patch

import numpy as np

PRE, POST = "_presynaptic_idx", "_postsynaptic_idx"  # the indices of a synapse's neurons' variables
OWN_INDICES = ("_idx", "0")  # and those of its own, for each or shared


def brian2() -> Any:
    """The `brian2` module.

    Its import takes over Ctrl-C (which also fails off the main thread), the exception hook and the
    display of warnings. A caller who imports Brian2 has asked for that; ours has not.
    """
    if "brian2" not in sys.modules:
        hook = sys.excepthook
        with patch("signal.signal"), patch.object(logging, "captureWarnings"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            import_module("brian2")
        sys.excepthook = hook
    return import_module("brian2")


@contextmanager
def runtime() -> Iterator[Any]:
    """Brian2's NumPy runtime, which needs no compiler, whatever device the caller has chosen."""
    b2 = brian2()
    b2.set_device("runtime")
    try:
        yield b2.NumpyCodeObject
    finally:
        import_module("brian2.devices.device").reset_device()


def cause(error: BaseException) -> str:
    """Brian2 wraps the fault in a page of context; the fault itself fits on a line."""
    while error.__cause__ is not None and type(error).__name__ == "BrianObjectException":
        error = error.__cause__
    return " ".join(str(error).split())[:400]


@cache
def named_values() -> dict[str, float]:
    """Brian2's units and constants, in SI units."""
    b2 = brian2()
    units = {name: float(unit) for name, unit in b2.core.namespace.DEFAULT_UNITS.items()}
    return units | {name: float(constant.value) for name, constant in b2.DEFAULT_CONSTANTS.items()}


def never_run(kind: Any, *arguments: Any, **options: Any) -> Any:
    """A new object that is marked as used, even if its making fails. Brian2 would warn that it never ran."""
    item = kind.__new__(kind)
    try:
        item.__init__(*arguments, **options)
    finally:
        item._network = "checked"
    return item


def check_without_running(group: Any) -> None:
    """What `Network.run` does first for a group, short of generating any code."""
    b2 = brian2()
    group.before_run({})
    built_in = {*b2.DEFAULT_FUNCTIONS, *named_values(), *group.namespace}
    for part in group.contained_objects:
        if isinstance(part, b2.CodeRunner):
            part.update_abstract_code(run_namespace={})
            if part.check_units:
                text = f"{part.abstract_code} {group.equations}"  # its subexpressions may call functions
                names = {*group.variables, *built_in.intersection(re.findall(r"\w+", text))}
                variables = {
                    **group.resolve_all(names, {}, user_identifiers=set()),
                    **getattr(part, "variables", {}),
                }
                b2.equations.unitcheck.check_units_statements(part.abstract_code, variables)


def code_of(group: Any, runner: str) -> str:
    """The abstract code of a checked group's "state_updater" or "subexpression_updater", if it has one."""
    found = getattr(group, runner)
    return "" if found is None else found.abstract_code


def snapshot(network: Any) -> list[tuple[Any, Any]]:
    """The state of a network's objects, as `Network.store` keeps it, but without the clock."""
    return [(part, part._full_state()) for part in network.sorted_objects if hasattr(part, "_full_state")]


def restore(states: list[tuple[Any, Any]]) -> None:
    for part, state in states:
        part._restore_from_full_state(state)


class Stored:
    """A base for objects whose `variables` Brian2's `store` and `restore` are to cover."""

    variables: Any

    def _full_state(self) -> dict[str, np.ndarray]:
        return {name: variable.get_value().copy() for name, variable in self.variables.items()}

    def _restore_from_full_state(self, state: dict[str, np.ndarray]) -> None:
        for name, variable in self.variables.items():
            variable.set_value(state.get(name, 0))


def fellow_objects(item: Any) -> list[Any]:
    """The objects of the network that runs this one, in order. Brian2 does not tell an object its network."""
    networks = [reference() for reference in list(brian2().Network.__instances__())]
    return max((each.sorted_objects for each in networks if each and item in each.sorted_objects), key=len)


def whole_group(group: Any) -> Any:
    """The group that a subgroup is part of, and not a weak proxy of it."""
    return (group.source if isinstance(group, brian2().Subgroup) else group).__repr__.__self__


def subgroup_names(start: int, stop: int) -> dict[str, str]:
    """What the indices in a subgroup's code are, in the whole group's terms."""
    return {"i": f"i - {start}", "_source_i": "i", "_offset": str(start), "N": str(stop - start)}


def positions(owner: Any, name: str) -> Any:
    """The index that spreads the values of a variable over the neurons or synapses of `owner`."""
    index = owner.variables.indices[name]
    if index in OWN_INDICES:
        return slice(None) if index == "_idx" else 0
    return owner.variables[index].get_value()[positions(owner, index)]


def synapse_ends(synapses: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each synapse's source and target, counted in their whole groups."""
    return synapses.variables["_synaptic_pre"].get_value(), synapses.variables["_synaptic_post"].get_value()


def linked_names(item: Any) -> list[str]:
    """The variables of a group that are linked to another's."""
    return sorted(getattr(item, "_linked_variables", ()))


def refractoriness(group: Any) -> Any:
    """What a NeuronGroup was given as `refractory`: False, a time or an expression."""
    return group._refractory


def pathways_of(synapses: Any) -> list[Any]:
    return list(synapses._pathways)


def queued(pathway: Any) -> np.ndarray:
    """Rows of (steps until it arrives, synapse) for the spikes on their way along a pathway."""
    offset, slots = (0, []) if pathway.queue is None else pathway.queue._full_state()
    rows = [((place - offset) % len(slots), synapse) for place, slot in enumerate(slots) for synapse in slot]
    return np.array(rows, int).reshape(-1, 2)


def binomial_law(function: Any) -> tuple[int, float, bool]:
    """A BinomialFunction's trials and chance, and whether it draws a normal. Only its sampler has them."""
    sampler = inspect.getclosurevars(function.pyfunc).nonlocals["sample_function"]
    kept = inspect.getclosurevars(sampler).nonlocals
    if "n" in kept:
        return int(kept["n"]), float(kept["p"]), False
    chance = float(1 - kept["scale"] ** 2 / kept["loc"])
    return round(kept["loc"] / chance), chance, True


def event_list(group: Any, event: str) -> Any:
    """The variable that lists the neurons with this event, and ends with their count."""
    return group.variables[f"_{event}space"]


def is_regular(clock: Any) -> bool:
    """Whether a clock has a dt. That of `run_at` has a list of times."""
    return isinstance(clock, brian2().Clock)


def ticks(clock: Any) -> np.ndarray:
    """A clock's dt, of which all its times are multiples, or else those times, in seconds."""
    times = np.atleast_1d(clock.dt_ if is_regular(clock) else clock.variables["times"].get_value())
    return times[np.isfinite(times)]
