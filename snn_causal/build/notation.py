"""Our statements in the form that Brian2 takes."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from ..model.equations import Statement, increment
from ..support.brian import brian2


def statement_text(statements: Iterable[Statement]) -> str:
    """Sums go back to `+=`, which Brian2 can vectorise over synapses that share a target."""
    lines = []
    for name, value in statements:
        added = increment((name, value))
        lines.append(f"{name} = {value}" if added is None else f"{name} += {added}")
    return "\n".join(lines)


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
    return {"choose": choose, "plain": plain, "root": root, "no_drive": float("nan")}
