"""Arithmetic that emits vector instructions, for use inside a Numba intrinsic.

LLVM's own vectoriser gives up on loops over many rows, so the kernel states its vectors itself. There is
no fast-math: a lane's result does not depend on its place in a vector, a tile or a thread.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic

from ..support.llvmlite_internals import loop_metadata
from ..support.numba_internals import array_parts

WIDTH = 16  # LLVM splits a vector into as many registers as the processor needs
I1, I8, I16, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))
F32, F64 = ir.FloatType(), ir.DoubleType()
_AS_WRITTEN = (["llvm.loop.isvectorized", I32(1)], ["llvm.loop.unroll.disable"])


@cache
def register_bits() -> int:
    """The size of this processor's vector registers. It chooses between ways to the same numbers."""
    try:
        features = binding.get_host_cpu_features()
    except RuntimeError:  # on some systems LLVM can't tell
        features = {}
    return 512 if features.get("avx512f") else 256 if features.get("avx2") else 128


def _shaped(element: ir.Type, width: int) -> ir.Type:
    return element if width == 1 else ir.VectorType(element, width)


def _size(element: ir.Type) -> int:
    return {F32: 32, F64: 64}.get(element) or element.width


def call_named(builder: ir.IRBuilder, name: str, result: ir.Type, arguments: Sequence[Any]) -> Any:
    """Emit a call to a function of LLVM or of the C library."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(
        builder.module.globals.get(name) or ir.Function(builder.module, kind, name), arguments
    )


def _operator(whole: str, real: str = "", swap: bool = False) -> Callable[[Value, Any], Value]:
    def emit(self: Value, other: Any) -> Value:
        operands = (self.raw, self.like(other).raw)
        return self.wrap(
            getattr(self.builder, real if self.is_real else whole)(*operands[:: -1 if swap else 1])
        )

    return emit


def _comparison(symbol: str) -> Any:
    def emit(self: Value, other: Any) -> Value:
        real = self.builder.fcmp_unordered if symbol == "!=" else self.builder.fcmp_ordered
        return self.wrap(
            (real if self.is_real else self.builder.icmp_signed)(symbol, self.raw, self.like(other).raw)
        )

    return emit


class Value:
    """A scalar or a vector of numbers or flags. Whole numbers divide and shift as unsigned."""

    def __init__(self, builder: ir.IRBuilder, raw: Any) -> None:
        self.builder, self.raw = builder, raw
        self.element = getattr(raw.type, "element", raw.type)
        self.width = getattr(raw.type, "count", 1)
        self.is_real = self.element in (F32, F64)

    def wrap(self, raw: Any) -> Value:
        return Value(self.builder, raw)

    def like(self, other: Any) -> Value:
        """A Python number as a constant of this type."""
        return other if isinstance(other, Value) else constant(self.builder, other, self.element, self.width)

    __add__, __radd__ = _operator("add", "fadd"), _operator("add", "fadd", swap=True)
    __sub__, __rsub__ = _operator("sub", "fsub"), _operator("sub", "fsub", swap=True)
    __mul__, __rmul__ = _operator("mul", "fmul"), _operator("mul", "fmul", swap=True)
    __truediv__, __floordiv__, __mod__ = _operator("", "fdiv"), _operator("udiv"), _operator("urem")
    __and__, __or__, __xor__ = _operator("and_"), _operator("or_"), _operator("xor")
    __lshift__, __rshift__, signed_shift = _operator("shl"), _operator("lshr"), _operator("ashr")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    equals, differs = _comparison("=="), _comparison("!=")

    def __neg__(self) -> Value:
        return self.wrap(self.builder.fneg(self.raw)) if self.is_real else 0 - self

    def to(self, element: ir.Type, signed: bool = False) -> Value:
        """Converted by value."""
        if element == self.element:
            return self
        if self.element == I1:  # one instruction, where a conversion takes three
            return self.choose(constant(self.builder, 1, element, self.width), 0)
        if element in (F32, F64):
            how = (
                ("fpext" if element == F64 else "fptrunc")
                if self.is_real
                else "sitofp"
                if signed
                else "uitofp"
            )
        else:
            how = "fptosi" if self.is_real else "zext" if element.width > self.element.width else "trunc"
        return self.wrap(getattr(self.builder, how)(self.raw, _shaped(element, self.width)))

    def bits(self, element: ir.Type) -> Value:
        """The same bits, read as another type."""
        width = self.width * _size(self.element) // _size(element)
        return self.wrap(self.builder.bitcast(self.raw, _shaped(element, width)))

    def as_word(self) -> Value:
        """Flags as the bits of a whole number, the first one lowest."""
        return self.bits(ir.IntType(self.width)).to(I64)

    def any(self) -> Value:
        """Whether one of the flags is set."""
        return self if self.width == 1 else self.as_word().differs(0)

    def as_flags(self, width: int) -> Value:
        """So many of a whole number's lowest bits."""
        return self.to(ir.IntType(width)).bits(I1)

    def count_bits(self) -> Value:
        return self.wrap(self.builder.ctpop(self.raw))

    def shuffled(self, places: Iterable[int], other: Value | None = None) -> Value:
        """The items at these places, counting on into `other`."""
        picks = [I32(place) for place in places]
        order = ir.Constant(_shaped(I32, len(picks)), picks)
        return self.wrap(self.builder.shuffle_vector(self.raw, (other or self).raw, order))

    def choose(self, yes: Value, no: Any) -> Value:
        return self.wrap(self.builder.select(self.raw, yes.raw, yes.like(no).raw))

    def item(self, index: Any) -> Value:
        place = index.raw if isinstance(index, Value) else I32(index)
        return self if self.width == 1 else self.wrap(self.builder.extract_element(self.raw, place))

    def spread(self, width: int = WIDTH) -> Value:
        return self if width == 1 else vector([self] * 2).shuffled([0] * width)

    def at_most(self, other: Any) -> Value:
        return (self < other).choose(self, other)

    def call(self, function: str, *others: Any) -> Value:
        """One of LLVM's element-wise functions."""
        shape = f"v{self.width}" * (self.width > 1) + ("f32" if self.element == F32 else "f64")
        arguments = [self.raw, *(self.like(other).raw for other in others)]
        return self.wrap(call_named(self.builder, f"llvm.{function}.{shape}", self.raw.type, arguments))

    def polynomial(self, coefficients: tuple[float, ...]) -> Value:
        """Coefficients run from the constant term up."""
        result = self.like(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            result = result.call("fmuladd", self, coefficient)
        return result


def constant(builder: ir.IRBuilder, number: Any, element: ir.Type = I64, width: int = 1) -> Value:
    scalar = element(float(number) if element in (F32, F64) else int(number))
    return Value(builder, scalar if width == 1 else ir.Constant(_shaped(element, width), [scalar] * width))


def vector(items: list[Value]) -> Value:
    if len(items) == 1:
        return items[0]
    raw = ir.Constant(_shaped(items[0].element, len(items)), ir.Undefined)
    for place, item in enumerate(items):
        raw = item.builder.insert_element(raw, item.raw, I32(place))
    return items[0].wrap(raw)


def end_to_end(pieces: list[Value]) -> Value:
    """Vectors of one width, end to end. Their count must be a power of 2."""
    while len(pieces) > 1:
        pairs = zip(pieces[::2], pieces[1::2], strict=True)
        pieces = [first.shuffled(range(2 * first.width), second) for first, second in pairs]
    return pieces[0]


def in_a_register(element: ir.Type) -> int:
    """How many numbers of this type one register holds."""
    return register_bits() // _size(element)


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
        return self.builder.bitcast(self.pointer, _shaped(self.element, width).as_pointer())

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
        element = f"{'f' if self.element in (F32, F64) else 'i'}{_size(self.element)}"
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


@contextmanager
def when(condition: Value, seldom: bool = False) -> Iterator[None]:
    """Emit the body under a condition. One that `seldom` holds has its code laid out of the way."""
    with condition.builder.if_then(condition.raw, likely=False if seldom else None):
        yield


class Register:
    """A value that a loop changes."""

    def __init__(self, start: Value) -> None:
        with start.builder.goto_entry_block():  # only there does LLVM turn a cell into a register
            self._start, self._cell = start, start.builder.alloca(start.raw.type)
        self.set(start)

    @property
    def address(self) -> Any:
        """For a C function that gives its result there."""
        return self._cell

    def get(self) -> Value:
        return self._start.wrap(self._start.builder.load(self._cell))

    def set(self, value: Value) -> None:
        self._start.builder.store(value.raw, self._cell)


@contextmanager
def as_long_as(variable: Register, holds: Callable[[Value], Value]) -> Iterator[Value]:
    """Emit a loop whose body gets the variable's value, and must change it."""
    builder = variable.get().builder
    test, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    value = variable.get()
    builder.cbranch(holds(value).raw, body, end)
    builder.position_at_end(body)
    yield value
    # LLVM would turn strided loops into gathers, which are slower, and take longer to compile.
    builder.branch(test).set_metadata("llvm.loop", loop_metadata(builder.module, _AS_WRITTEN))
    builder.position_at_end(end)


@contextmanager
def loop(stop: Value, start: Value | None = None, step: int = 1) -> Iterator[Value]:
    """Emit a counted loop around the body."""
    count = Register(start or stop.like(0))
    with as_long_as(count, lambda index: index < stop) as index:
        count.set(index + step)
        yield index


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
