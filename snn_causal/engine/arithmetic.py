"""Turning NumPy code on arrays over (lane, window, element) into compiled calls.

The code runs once on `Traced` stand-ins, which note each step. The steps up to a fold or a subscript become
one loop, in which Numba supplies NumPy's functions. Numbers are arguments, so only a new form compiles.
"""

from collections.abc import Callable, Hashable, Mapping
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..model.reward import FOLDS
from ..support.native import Call, Dense, Native, Read, Strided

Submit = Callable[[Call], None]  # runs a call, now or later
Source = Callable[[Mapping[Any, np.ndarray], int, Submit], np.ndarray]  # as `Traced.array`
_SPELLINGS = {  # operators compile sooner than the functions do
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "floor_divide": "{0} // {1} if {1} else {0} / {1}",  # from the exact remainder, so that 1 // 0.1 is 9
    "power": "{0} * {0} if {1} == 2 else {0} ** {1}",
    "where": "{1} if {0} else {2}",
    "clip": "np.minimum(np.maximum({}, {}), {})",
}
_STARTS = {"sum": "0.0", "mean": "0.0", "min": "np.inf", "max": "-np.inf"}
_LOOP = """
def loop(lanes: range, out: Strided, numbers: Dense, {arrays}) -> None:
    for lane in lanes:
        for window in range(out.shape[1]):
            total = {start}
            for element in range(array_0.shape[2]):
                {steps}
            {finish}
"""


class Traced(NDArrayOperatorsMixin):
    """A stand-in for an array with `width` elements: one from a `source`, or a `function` of `operands`."""

    def __init__(
        self, width: int, source: Source | None = None, function: str = "", operands: Any = ()
    ) -> None:
        self.shape, self.source, self.function, self.operands = (width,), source, function, operands
        self.terms: int = 1 + sum(getattr(operand, "terms", 1) for operand in operands)
        self._parts: dict[str, Traced] = {}

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return _applied(ufunc.__name__, *inputs)

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        return _applied(function.__name__, *operands) if function.__name__ in _SPELLINGS else NotImplemented

    def __getitem__(self, index: Any) -> Traced:
        if not (width := len(np.empty(self.shape)[index])):
            raise IndexError("the slice is empty")
        part = Traced(width, lambda *context: self.array(*context)[index], operands=[self])
        return self._parts.setdefault(repr(index), part)

    def array(
        self, arrays: Mapping[Any, np.ndarray], lanes: int, submit: Submit, out: Any = None
    ) -> np.ndarray:
        """The values, from the `given` arrays. They are there once the calls that `submit` gets have run."""
        if self.source and out is None:
            return self.source(arrays, lanes, submit)
        native, numbers, inputs = self._loop
        values = [one.array(arrays, lanes, submit) for one in inputs]
        if out is None:
            out = np.empty((lanes, max([one.shape[1] for one in values]), *self.shape))
        submit(native.bind(out, numbers, *values))
        return out

    @cached_property
    def _loop(self) -> tuple[Native, np.ndarray, list[Traced]]:
        """The loop that works this out in float64, the numbers that it reads, and its arrays."""
        numbers: list[float] = []
        inputs: list[Traced] = []
        steps: dict[int, tuple[str, str]] = {}  # by a term's identity, its variable and what that is set to

        def variable(term: Traced | float) -> str:
            if isinstance(term, float):
                numbers.append(term)
                return f"numbers[{len(numbers) - 1}]"
            if id(term) not in steps:
                if term.source or term.function in FOLDS:
                    text = f"array_{len(inputs)}[lane, window, element]"
                    inputs.append(term)
                else:
                    text = _spelled(term.function, *map(variable, term.operands))
                steps[id(term)] = f"term_{len(steps)}", text
            return steps[id(term)][0]

        fold = self.function if self.function in FOLDS else ""
        result = variable(self.operands[0] if fold else self)
        lines = tuple(f"{name} = np.float64({text})" for name, text in steps.values())
        return _native(lines, result, fold, len(inputs)), np.array(numbers, float), inputs


def _spelled(function: str, *operands: str) -> str:
    return _SPELLINGS.get(function, f"np.{function}({', '.join(operands)})").format(*operands)


@cache
def _native(lines: tuple[str, ...], result: str, fold: str, inputs: int) -> Native:
    """Its source holds nothing of a user's text: only the names above, and those of NumPy's functions."""
    axes = {f"array_{place}": "lane window element" for place in range(inputs)}
    last, finish = f"out[lane, window, element] = {result}", ""
    if fold:
        last = "total = " + _spelled(FOLDS[fold].__name__, "total", result)
        finish = "out[lane, window, 0] = total" + " / array_0.shape[2]" * (fold == "mean")
    source = _LOOP.format(
        arrays=", ".join(f"{name}: Read" for name in axes),
        start=_STARTS.get(fold, "0.0"),
        steps="; ".join([*lines, last]),
        finish=finish,
    )
    scope: dict[str, Any] = {"__name__": __name__, "np": np, "Dense": Dense, "Read": Read, "Strided": Strided}
    exec(source, scope)
    return Native(scope["loop"], axes | {"out": "lane window " + ("1" if fold else "element")}, source)


def given(name: Hashable, width: int) -> Traced:
    """The stand-in for the array of this name."""
    return Traced(width, lambda arrays, lanes, submit: arrays[name])


def traced(value: Any) -> Traced:
    """A stand-in as it is, or one for fixed values over elements or over (lane, window, element)."""
    if isinstance(value, Traced):
        return value
    if np.ndim(value) == 2:
        raise TypeError("a table has no axis for lanes")
    fixed = np.array(value, float, ndmin=3)
    return Traced(fixed.shape[2], lambda arrays, lanes, submit: fixed)


def _applied(function: str, *operands: Any) -> Traced:
    terms = [
        traced(one) if isinstance(one, Traced) or np.size(one) != 1 else float(np.asarray(one).item())
        for one in operands
    ]
    (width,) = np.broadcast_shapes(*(np.shape(one) if isinstance(one, float) else one.shape for one in terms))
    return Traced(width, function=function, operands=terms)


def fold(name: str, values: Any) -> Traced:
    """The sum, mean, min or max over the elements."""
    return Traced(1, function=name, operands=[traced(values)])
