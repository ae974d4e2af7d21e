"""Brian2 without its side effects on the caller, and every use that we make of its private parts.

`tests/support/test_brian.py` tries each of those, so a release of Brian2 that changes one fails there.
"""

import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from unittest.mock import patch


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


def named_values() -> dict[str, float]:
    """Brian2's units and constants, in SI units."""
    b2 = brian2()
    units = {name: float(unit) for name, unit in b2.core.namespace.DEFAULT_UNITS.items()}
    return units | {name: float(constant.value) for name, constant in b2.DEFAULT_CONSTANTS.items()}


def never_run(item: Any) -> Any:
    """Mark an object as used, or Brian2 warns on its deletion that no network ran it."""
    _ = item._network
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
                names = {*group.variables, *built_in.intersection(re.findall(r"\w+", part.abstract_code))}
                variables = {**group.resolve_all(names, {}, user_identifiers=set()), **getattr(part, "variables", {})}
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
