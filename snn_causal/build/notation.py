"""Our statements in the form that Brian2 takes."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from ..model.equations import Statement, increment
from ..model.expressions import NUMPY
from ..support.brian import brian2
from .schedule import SIGNALS, Pathway


def statement_text(statements: Iterable[Statement]) -> str:
    """Sums go back to `+=`, which Brian2 can vectorise over synapses that share a target."""
    lines = []
    for name, value in statements:
        added = increment((name, value))
        lines.append(f"{name} = {value}" if added is None else f"{name} += {added}")
    return "\n".join(lines)


def pathway_texts(pathways: Iterable[Pathway], side: str) -> dict[str, str] | None:
    """What `brian2.Synapses` takes as `on_pre` or `on_post`."""
    return {
        f"{each.name}_pathway": statement_text(each.statements) for each in pathways if each.event == side
    } or None


@cache
def namespace() -> dict[str, Any]:
    """The functions and constants that the package adds to Brian2's, for each of its targets."""
    b2 = brian2()
    choose = b2.Function(
        np.where, arg_units=[None] * 3, return_unit=lambda _, a, b: a, arg_types=["boolean", "any", "any"]
    )
    plain = b2.Function(np.real, arg_units=[None], return_unit=1)
    root = b2.Function(np.emath.sqrt, arg_units=[None], return_unit=lambda unit: unit**0.5)
    for function, name, signature, cpp, cython in (
        (choose, "choose", "int c, double a, double b", "c ? a : b", "a if c else b"),
        (plain, "plain", "double x", "x", "x"),
        (root, "root", "double x", "sqrt(x)", "x**0.5"),
    ):
        add = function.implementations.add_implementation
        add("numpy", function.pyfunc)
        add("cpp", f"static inline double {name}({signature}) {{ return {cpp}; }}")
        add("cython", f"cdef double {name}({signature}):\n    return {cython}")

    class Sample(b2.Function):  # type: ignore[name-defined]
        def is_locally_constant(self, dt: float) -> bool:
            return True

    # These two are only checked: lowering writes them out.
    sample = Sample(np.real, arg_units=[None, b2.second, 1], return_unit=lambda unit, time, column: unit)
    binomial = b2.Function(np.real, arg_units=[1, 1], return_unit=1, stateless=False)
    count_up = b2.Function(NUMPY["count_up"], arg_units=[1] * 4, return_unit=1)
    count_up.implementations.add_implementation("numpy", NUMPY["count_up"])
    functions = {"choose": choose, "plain": plain, "root": root, "sample": sample, "binomial": binomial}
    return functions | {"count_up": count_up, "no_drive": float("nan"), SIGNALS: 0.0}


def lookup_in(table: np.ndarray) -> Any:
    """The function `lookup` of one model, for Brian2's NumPy target."""

    def lookup(_: float, place: np.ndarray) -> np.ndarray:
        return NUMPY["lookup"](table, np.nan_to_num(place))

    function = brian2().Function(lookup, arg_units=[1, 1], return_unit=1)
    function.implementations.add_implementation("numpy", lookup)
    return function
