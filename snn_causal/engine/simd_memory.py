"""Arrays in emitted code: their cells, and the way from Numba's arguments to them."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..support.numba_internals import array_parts
from .simd import F32, F64, I8, I32, I64, Value, bits_of, call_named, shaped


class Memory:
    """An array's cells, read and written one or a vector at a time."""

    def __init__(self, builder: ir.IRBuilder, pointer: Any, element: ir.Type) -> None:
        self.builder, self.pointer, self.element = builder, pointer, element

    def __add__(self, offset: Any) -> Memory:
        index = offset.raw if isinstance(offset, Value) else I64(offset)
        return Memory(self.builder, self.builder.gep(self.pointer, [index]), self.element)

    def of(self, element: ir.Type) -> Memory:
        """The same place, as cells of another type."""
        return Memory(self.builder, self.builder.bitcast(self.pointer, element.as_pointer()), element)

    def _as(self, width: int) -> Any:
        return self.builder.bitcast(self.pointer, shaped(self.element, width).as_pointer())

    def load(self, width: int = 1) -> Value:
        return Value(self.builder, self.builder.load(self._as(width), align=2))

    def store(self, value: Value) -> None:
        self.builder.store(value.to(self.element).raw, self._as(value.width), align=2)

    def look(self) -> Value:
        """A word that other threads set. What its setter wrote before is visible from here on."""
        return Value(self.builder, self.builder.load_atomic(self.pointer, "acquire", 8))

    def publish(self, value: Value) -> None:
        """Set a word for other threads to `look` at."""
        self.builder.store_atomic(value.raw, self.pointer, "release", 8)

    def swap(self, old: Value, new: Value) -> Value:
        """Set a word if it is still `old`, and say whether it was. Only one thread can succeed."""
        outcome = self.builder.cmpxchg(self.pointer, old.raw, new.raw, "acq_rel", "acquire")
        return old.wrap(self.builder.extract_value(outcome, 1))

    def count_up(self) -> Value:
        """Add 1 to a word, and give what it was. No two threads get the same number."""
        return Value(self.builder, self.builder.atomic_rmw("add", self.pointer, I64(1), "monotonic"))

    def prefetch(self, writing: bool = True, far: bool = False) -> None:
        """Start fetching the cell. It need not exist.

        One that is `far` comes only to the second cache, which can wait for many more at once than the first.
        """
        arguments = [self.of(I8).pointer, I32(int(writing)), I32(2 if far else 3), I32(1)]
        call_named(self.builder, "llvm.prefetch.p0", ir.VoidType(), arguments)

    def _masked(self, verb: str, width: int, result: ir.Type, *arguments: Any) -> Any:
        element = f"{'f' if self.element in (F32, F64) else 'i'}{bits_of(self.element)}"
        return call_named(self.builder, f"llvm.masked.{verb}.v{width}{element}.p0", result, arguments)

    def load_some(self, flags: Value, others: Value) -> Value:
        """A vector from the cells whose flags are set, and from `others` elsewhere."""
        arguments = self._as(flags.width), I32(2), flags.raw, others.raw
        return flags.wrap(self._masked("load", flags.width, others.raw.type, *arguments))

    def store_some(self, flags: Value, values: Value) -> None:
        arguments = values.to(self.element).raw, self._as(flags.width), I32(2), flags.raw
        self._masked("store", flags.width, ir.VoidType(), *arguments)

    def index(self, offset: Any = 0) -> Value:
        """The whole number in one cell."""
        return (self + offset).load().to(I64)


class Array(Memory):
    """A NumPy array's cells, with its `shape`, and its `strides` in cells."""

    def __init__(self, builder: ir.IRBuilder, kind: Any, pointer: Any, shape: Any, strides: Any) -> None:
        bits = kind.dtype.bitwidth
        element = {32: F32, 64: F64}[bits] if kind.dtype in types.real_domain else ir.IntType(bits)
        super().__init__(builder, pointer, element)
        self.shape = [Value(builder, length) for length in shape]
        self.strides = [Value(builder, step).signed_shift((bits // 8).bit_length() - 1) for step in strides]

    def at(self, *indices: Value) -> Memory:
        """The cells from these indices of the first axes on."""
        return self + sum(index * step for index, step in zip(indices, self.strides, strict=False))


def emitted(emit: Callable[..., None]) -> Any:
    """A function of one tuple for Numba's code to call. `emit` writes its instructions.

    `emit` gets the tuple's items: numbers as `Value`s, arrays as `Array`s, and tuples as tuples of those.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, given: Any) -> None:
        def opened(kind: Any, raw: Any) -> Any:
            if isinstance(kind, types.Array):
                return Array(builder, kind, *array_parts(context, builder, kind, raw))
            if not hasattr(kind, "types"):  # a tuple has them
                return Value(builder, raw)
            fields = [
                opened(field, builder.extract_value(raw, place)) for place, field in enumerate(kind.types)
            ]
            return kind.instance_class(*fields) if hasattr(kind, "instance_class") else fields

        emit(*opened(signature.args[0], given[0]))

    return intrinsic(lambda typing, arguments: (types.none(arguments), generate))


def places_of_bits(byte: Value) -> Value:
    """Eight bytes, which begin with the places at which a number below 256 has a bit set."""
    module, name = byte.builder.module, "places_of_bits"
    if name not in module.globals:
        rows = [sorted(range(8), key=lambda place: not number >> place & 1) for number in range(256)]
        cells = bytearray(place for row in rows for place in row)
        table = ir.GlobalVariable(module, ir.ArrayType(I8, len(cells)), name)
        table.initializer, table.global_constant = ir.Constant(table.value_type, cells), True
        table.linkage, table.align = "internal", 8
    return (Memory(byte.builder, module.globals[name], I8).of(I8) + byte * 8).load(8)
