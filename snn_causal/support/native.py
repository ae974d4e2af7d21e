"""Compiled loops over arrays, as C functions whose arguments are checked before they run.

A `Native` is a Python function whose first parameter is a range of items: lanes, runs or tiles. Numba
compiles it once for each set of dtypes. `bind` gives it arguments, and the `Call` that results can run any
number of times, from Python or from other compiled code, since all such functions have one C signature.
"""

import ctypes
import inspect
import struct
import threading
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from itertools import count
from operator import attrgetter
from typing import Annotated, Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from .cache import machine_code
from .numba_internals import array_from_parts, tuple_from_parts

# How a loop takes an array: its layout in Numba's terms, and whether it is read only.
Dense = Annotated[np.ndarray, "C", False]  # contiguous and writable
Strided = Annotated[np.ndarray, "A", False]  # writable
Read = Annotated[np.ndarray, "A", True]  # an axis of length 1 is broadcast

REALS = (np.float32, np.float64)
_WORD = ir.IntType(64)
_CONTIGUOUS, _ALIGNED, _WRITABLE = 0x1, 0x100, 0x400  # NumPy's NPY_ARRAY_* flags
_DENSE = _CONTIGUOUS | _WRITABLE
_FORM = attrgetter("dtype", "shape", "strides", "flags.num")
_buffer = ctypes.c_char.from_buffer
_compiling = threading.Lock()
_ENTRY = """
def entry(words, first, end):
    given = unpack(words)
    body(range(first, end), {arguments})
"""


class Call(NamedTuple):
    """A compiled loop with its arguments. `function(words, first, end)` runs it on some of its items."""

    function: Any
    words: bytes  # the numbers, then the arrays' addresses, then their shapes and strides
    items: int
    arrays: list[np.ndarray]  # held, so that the addresses stay valid

    def run(self) -> None:
        self.function(self.words, 0, self.items)

    def starting_at(self, first: int) -> Call:
        """The same call with another value of its first number, which must be an `int`. It saves a `bind`."""
        return Call(self.function, struct.pack("q", first) + self.words[8:], self.items, self.arrays)

    @property
    def addresses(self) -> tuple[Any, Any]:
        """Where compiled code finds the function and its words."""
        function = ctypes.cast(self.function, ctypes.c_void_p)
        return function.value, np.frombuffer(self.words, np.uint8).ctypes.data


class _Checked(NamedTuple):
    """What all calls share whose arrays have the same dtypes, shapes, strides and flags."""

    function: Any
    items: int
    geometry: bytes  # the shapes and strides
    dense: list[bool]


class Native:
    """A loop that allocates nothing, raises nothing, and touches only its items' share of the arrays.

    Its parameters are annotated as `int`, `float`, one of the kinds of array above, or a `NamedTuple` of
    those. There are as many items as the first array has rows. Compiled code checks no bounds, so `axes`
    names each array's axes, as in `margin="run batch neuron"`, and `bind` refuses lengths that disagree.
    `names` replace globals of the function, and `key` must identify what they do.
    """

    def __init__(self, function: Any, axes: dict[str, str], key: str = "", **names: Any) -> None:
        self._function, self._axes, self._key, self._names = function, axes, key, names
        self._parameters = list(inspect.get_annotations(function).items())[1:-1]
        fields = [field for name, kind in self._parameters for field in _fields(name, kind)]
        records = [place for place, (_, kind) in enumerate(self._parameters) if hasattr(kind, "_fields")]
        self._record_places = records[::-1]  # so that opening one does not move the next
        self._number_places = [place for place, (_, kind) in enumerate(fields) if kind in (int, float)]
        self._array_places = [place for place in range(len(fields)) if place not in self._number_places]
        self._array_fields = [fields[place] for place in self._array_places]
        formats = ["d" if fields[place][1] is float else "q" for place in self._number_places]
        self._pack = struct.Struct("".join(formats) + "P" * len(self._array_places)).pack
        self._checked = lru_cache(maxsize=256)(self._check)
        self._compiled = cache(self._compile)

    def bind(self, *arguments: Any) -> Call:
        flat = list(arguments)
        for place in self._record_places:
            flat[place : place + 1] = flat[place]
        arrays = list(map(flat.__getitem__, self._array_places))
        checked = self._checked(*map(_FORM, arrays))
        # The buffer of a dense array gives its address in a quarter of the time, and loops are often short.
        addresses = [
            ctypes.addressof(_buffer(array)) if dense else array.ctypes.data
            for array, dense in zip(arrays, checked.dense, strict=False)
        ]
        words = self._pack(*map(flat.__getitem__, self._number_places), *addresses)
        return Call(checked.function, words + checked.geometry, checked.items, arrays)

    def _check(self, *forms: Any) -> _Checked:
        lengths: dict[str, int] = {}
        geometry: list[int] = []
        for (name, kind), (_, shape, _, _) in zip(self._array_fields, forms, strict=True):
            for axis, length in zip(self._axes.get(name, "").split(), shape, strict=False):
                if axis.isdigit() or length != 1 or kind != Read:
                    lengths.setdefault(axis, int(axis) if axis.isdigit() else length)
        for (name, kind), (dtype, shape, strides, flags) in zip(self._array_fields, forms, strict=True):
            axes = self._axes.get(name, "").split()
            needed = tuple(lengths.get(axis, 1) for axis in axes) or shape
            fitting = [have == need or (have == 1 and kind == Read) for have, need in zip(shape, needed)]  # noqa: B905
            if len(shape) != len(needed) or not all(fitting):
                raise ValueError(f"{name} has shape {shape}; it must be ({', '.join(axes)}) = {needed}")
            _require_usable(name, kind, dtype, flags)
            geometry += [*needed, *(0 if n == 1 and kind == Read else s for n, s in zip(shape, strides))]  # noqa: B905
        with _compiling:
            function = self._compiled(*[(dtype, len(shape)) for dtype, shape, _, _ in forms])
        dense = [0 not in shape and flags & _DENSE == _DENSE for _, shape, _, flags in forms]
        return _Checked(function.ctypes, geometry[0], np.array(geometry, np.int64).tobytes(), dense)

    def _compile(self, *arrays: tuple[np.dtype, int]) -> Any:
        remaining = iter(arrays)
        types = numba.types.Tuple([_numba_type(kind, remaining) for _, kind in self._parameters])
        arguments = ", ".join(f"given[{place}]" for place in range(len(types)))
        body = type(self._function)(self._function.__code__, self._function.__globals__ | self._names)
        scope = {
            "__name__": __name__,
            "body": numba.njit(inline="always")(body),
            "unpack": _unpacker(types, len(self._number_places), len(arrays)),
        }
        exec(_ENTRY.format(arguments=arguments), scope)
        compiler = partial(numba.cfunc, "void(voidptr, int64, int64)", error_model="numpy")
        return machine_code(scope["entry"], compiler, repr([self._key, str(types)]), self._function)


def _fields(name: str, kind: Any) -> list[tuple[str, Any]]:
    """A record's fields, or else the parameter itself."""
    return list(inspect.get_annotations(kind).items()) if hasattr(kind, "_fields") else [(name, kind)]


def _require_usable(name: str, kind: Any, dtype: np.dtype, flags: int) -> None:
    if not (dtype in REALS or (dtype.kind in "iu" and dtype.isnative)):
        raise TypeError(f"{name} holds {dtype}; it must hold float32, float64 or whole numbers")
    needed = _ALIGNED | {Dense: _DENSE, Strided: _WRITABLE, Read: 0}[kind]
    for flag, quality in ((_ALIGNED, "aligned"), (_WRITABLE, "writable"), (_CONTIGUOUS, "contiguous")):
        if flag & needed & ~flags:
            raise ValueError(f"{name} is not {quality}; give a copy of the array")


def _numba_type(kind: Any, arrays: Iterator[tuple[np.dtype, int]]) -> Any:
    """The type of a parameter. `arrays` yields the dtype and the count of axes of each array in turn."""
    if kind in (int, float):
        return numba.int64 if kind is int else numba.float64
    if hasattr(kind, "_fields"):
        return numba.types.NamedTuple([_numba_type(field, arrays) for _, field in _fields("", kind)], kind)
    (dtype, axes), (layout, read_only) = next(arrays), kind.__metadata__
    return numba.types.Array(numba.from_dtype(dtype), axes, layout, read_only)


def _unpacker(types: Any, numbers: int, arrays: int) -> Callable[..., Any]:
    """The compiled function that turns a call's words into a tuple of these types."""

    def emit(context: Any, builder: ir.IRBuilder, _: Any, given: Any) -> Any:
        words = builder.bitcast(given[0], _WORD.as_pointer())
        number_places, address_places, geometry_places = count(), count(numbers), count(numbers + arrays)

        def word(places: Iterator[int]) -> Any:
            return builder.load(builder.gep(words, [_WORD(next(places))]))

        def value(kind: Any) -> Any:
            if isinstance(kind, numba.types.Array):
                shape, strides = ([word(geometry_places) for _ in range(kind.ndim)] for _ in range(2))
                return array_from_parts(context, builder, kind, word(address_places), shape, strides)
            if hasattr(kind, "types"):  # a tuple
                return tuple_from_parts(context, builder, kind, [value(field) for field in kind.types])
            return builder.bitcast(word(number_places), ir.DoubleType() if kind == numba.float64 else _WORD)

        return value(types)

    return intrinsic(lambda typing, words: (types(words), emit))
