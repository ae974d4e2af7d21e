"""One stage of `arithmetic`: an expression on each element, and at most one fold over the elements."""

import math
import operator
from collections.abc import Callable
from functools import cache, partial, reduce
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..model.expressions import evaluate, tree
from ..support.native import Dense, Native, Read, Strided, Turn, share
from .functions import functions, libm
from .simd import F64, Memory, Value, Variable, array_memory, loop

_lane: Any = None  # each compiled copy of `_lanes` has its own


def _least(a: Value, b: Value) -> Value:
    return ((a < b) | a.differs(a)).choose(a, b)


def _most(a: Value, b: Value) -> Value:
    return ((a > b) | a.differs(a)).choose(a, b)


def _divmod(a: Value, b: Value) -> tuple[Value, Value]:
    """From the exact remainder, so that 1 // 0.1 is 9."""
    left = libm("fmod")(a, b)
    wraps = left.differs(0) & ((left < 0) ^ (b < 0))
    times = ((a - left) / b - wraps.to(F64)).call("round")
    return b.equals(0).choose(a / b, times), wraps.choose(left + b, left)


def _across(name: str, *values: Value) -> Value:
    total = reduce(FOLDS[name][1], values)
    return total / len(values) if name == "mean" else total


FOLDS: dict[str, tuple[float, Callable[[Value, Value], Value]]] = {  # each passes NaN on
    "sum": (0.0, operator.add),
    "mean": (0.0, operator.add),
    "min": (math.inf, _least),
    "max": (-math.inf, _most),
}
# The kernel's own forms of these are faster, but differ from NumPy's at the edges.
_AS_IN_NUMPY: dict[str, Callable[..., Value]] = {
    "exp": libm("exp"),
    "clip": lambda value, low, high: _least(_most(value, low), high),
    "FloorDiv": lambda a, b: _divmod(a, b)[0],
    "Mod": lambda a, b: _divmod(a, b)[1],
    **{name: partial(_across, name) for name in FOLDS},
}


def _lanes(turn: Turn, out: Strided, width: int, numbers: Dense, arrays: tuple[Read, ...]) -> None:
    for lane in share(turn):
        _lane(out, width, numbers, arrays, lane)


def _cell(context: Any, builder: Any, kind: Any, array: Any, *indices: Value) -> Memory:
    """An axis of length 1 is broadcast."""
    view, memory = (
        context.make_array(kind)(context, builder, array),
        array_memory(context, builder, kind, array),
    )
    axes = (cgutils.unpack_tuple(builder, part) for part in (view.shape, view.strides))
    for index, length, step in zip(indices, *axes, strict=True):
        cells = Value(builder, step) // (kind.dtype.bitwidth // 8)
        memory += index * (Value(builder, length) > 1).choose(cells, 0)
    return memory


@cache
def stage(text: str, fold: str, count: int) -> Native:
    """`text` reads `count` numbers as number_0, number_1, ..., and its arrays as array_0, array_1, ..."""

    def lane(typing: Any, out: Any, width: Any, numbers: Any, arrays: Any, lane: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
            table, cell = functions(builder, F64, 1, _AS_IN_NUMPY), partial(_cell, context, builder)
            elements, here = Value(builder, given[1]), Value(builder, given[4])
            values = array_memory(context, builder, numbers, given[2])
            names = {f"number_{place}": (values + place).load() for place in range(count)}

            def value(*indices: Value) -> Value:
                for place, kind in enumerate(arrays):
                    held = cell(kind, builder.extract_value(given[3], place), here, *indices).load()
                    names[f"array_{place}"] = held.to(F64, signed=True)
                return evaluate(tree(text), names, table).to(F64)

            windows = builder.extract_value(context.make_array(out)(context, builder, given[0]).shape, 1)
            with loop(Value(builder, windows)) as window:
                result = partial(cell, out, given[0], here, window)
                if not fold:
                    with loop(elements) as element:
                        result(element).store(value(window, element))
                    return
                start, combine = FOLDS[fold]
                total = Variable(elements.to(F64).like(start))
                with loop(elements) as element:
                    total.set(combine(total.get(), value(window, element)))
                result(here.like(0)).store(total.get() / elements.to(F64) if fold == "mean" else total.get())

        return types.none(out, width, numbers, arrays, lane), emit

    return Native(_lanes, repr((text, fold, count)), _lane=intrinsic(lane))
