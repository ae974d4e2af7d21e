"""Compiled functions over lanes, which a tape can hold.

Such a function loops over `share(turn)`, and touches only those lanes of its arrays. Called as usual, it
runs at once. Called while a tape records, it only notes its arguments there. `share` does the noting,
so the function must not return before it.
"""

import inspect
import threading
from collections.abc import Callable
from typing import Annotated, Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .cache import compiled
from .tape import AGAIN, WORD, Items, recording

Turn = tuple[int, int, int, int]  # where to note the call, the first lane, the end, and `LATER`
LATER = 3  # `turn[LATER]` counts the windows since the call was noted
# How a native function takes an array. Its type of number and its dimensions come from the call.
Dense = Annotated[np.ndarray, "C", False]
Strided = Annotated[np.ndarray, "A", False]
Read = Annotated[np.ndarray, "A", True]

REALS = (np.float32, np.float64)
_compiling = threading.Lock()


def _share(typing: Any, turn: Any) -> Any:
    """The range of items for this turn. If asked, it first notes the running function and its arguments."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        address, first, end, _ = cgutils.unpack_tuple(builder, given[0])
        caller = builder.function
        note = ir.LiteralStructType([AGAIN.as_pointer(), *caller.function_type.args])
        again = ir.Function(builder.module, AGAIN, builder.module.get_unique_name("again"))
        again.linkage = "internal"
        inner = ir.IRBuilder(again.append_basic_block())
        noted = inner.inttoptr(again.args[0], note.as_pointer())
        hidden = len(caller.args) - len(context.call_conv.get_arguments(caller))  # places for its outcome
        arguments = [inner.alloca(WORD) for _ in range(hidden)] + [WORD(0), *again.args[1:]]
        arguments = [inner.bitcast(one, own.type) for one, own in zip(arguments, caller.args, strict=False)]
        for place in range(len(arguments), len(caller.args)):
            arguments.append(inner.load(cgutils.gep_inbounds(inner, noted, 0, place + 1)))
        inner.call(caller, arguments, attrs=("noinline",))
        inner.ret_void()
        with builder.if_then(cgutils.is_not_null(builder, address), likely=False):
            noted = builder.inttoptr(address, note.as_pointer())
            for place, value in enumerate([again, *caller.args]):
                builder.store(value, cgutils.gep_inbounds(builder, noted, 0, place))
        items = context.make_helper(builder, types.range_state64_type)
        items.start, items.stop, items.step = first, end, WORD(1)
        return items._getvalue()

    return types.range_state64_type(turn), emit


share = cast(Callable[[Turn], range], intrinsic(_share))


class Native:
    """A function of a `Turn`, arrays and numbers. It allocates nothing and raises nothing.

    `names` replace its globals, and `key` must identify what they do.
    """

    def __init__(self, function: Callable[..., None], key: str = "", **names: Any) -> None:
        self._function, self._key, self._names = function, key, names
        self._kinds = [p.annotation for p in inspect.signature(function).parameters.values()][1:]
        self._signatures: set[str] = set()
        self._dispatcher: Any = _nothing_compiled

    def __call__(self, items: int | Items, *arguments: Any) -> None:
        if tape := recording():
            turn = (tape.note(items, arguments), 0, 0, 0)
        else:
            turn = (0, 0, items.count if isinstance(items, Items) else items, 0)
        try:
            self._dispatcher(turn, *arguments)
        except TypeError:
            self._compile(arguments)
            self._dispatcher(turn, *arguments)

    def _compile(self, arguments: tuple[Any, ...]) -> None:
        kinds = ", ".join(_type(*pair) for pair in zip(self._kinds, arguments, strict=True))
        with _compiling:
            if kinds not in self._signatures:
                made = compiled(
                    self._function, f"void(UniTuple(int64, 4), {kinds})", self._key, **self._names
                )
                if self._signatures:
                    self._dispatcher.add_overload(*made.overloads.values())
                else:
                    self._dispatcher = made
                self._signatures.add(kinds)


def _nothing_compiled(*arguments: Any) -> None:
    raise TypeError


def _type(kind: Any, argument: Any) -> str:
    if isinstance(argument, tuple):
        return f"Tuple([{', '.join(_type(Read, one) for one in argument)}])"
    if kind in (int, float):
        return f"{kind.__name__}64"
    layout, readonly = kind.__metadata__
    return f"Array({argument.dtype.name.replace('bool', 'boolean')}, {argument.ndim}, {layout!r}, {readonly})"


def fitted(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Native functions check no bounds, so arrays from users' code go through this."""
    return array if array.shape == shape else np.broadcast_to(array, shape)


def as_real(array: Any) -> np.ndarray:
    """In float32 or float64, for which native functions are compiled."""
    array = np.asarray(array)
    return array if array.dtype in REALS else array.astype(float)


def as_places(labels: np.ndarray, count: int) -> np.ndarray:
    """Labels that are sure to index `count` rows. Those on a tape are not there yet, and are our own."""
    if not recording() and (labels.dtype.kind not in "iu" or not 0 <= labels.min() <= labels.max() < count):
        raise ValueError(f"the stimulus must be a whole number from 0 to {count - 1}")
    return labels.astype(np.intp, copy=False)
