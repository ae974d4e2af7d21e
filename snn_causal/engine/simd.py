"""Arithmetic that emits vector instructions, for use inside a Numba intrinsic.

LLVM's own vectoriser gives up on loops over many rows, so the kernel states its vectors itself. There is
no fast-math: a lane's result does not depend on its place in a vector, a tile or a thread.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

from llvmlite import binding, ir

WIDTH = 16  # LLVM splits a vector into as many registers as the processor needs
I1, I8, I16, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))
F32, F64 = ir.FloatType(), ir.DoubleType()


@cache
def register_bits() -> int:
    """The size of this processor's vector registers. It chooses between ways to the same numbers."""
    try:
        features = binding.get_host_cpu_features()
    except RuntimeError:  # on some systems LLVM can't tell
        features = {}
    return 512 if features.get("avx512f") else 256 if features.get("avx2") else 128


def shaped(element: ir.Type, width: int) -> ir.Type:
    """The type of so many numbers together."""
    return element if width == 1 else ir.VectorType(element, width)


def bits_of(element: ir.Type) -> int:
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
        return self.wrap(getattr(self.builder, how)(self.raw, shaped(element, self.width)))

    def bits(self, element: ir.Type) -> Value:
        """The same bits, read as another type."""
        width = self.width * bits_of(self.element) // bits_of(element)
        return self.wrap(self.builder.bitcast(self.raw, shaped(element, width)))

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
        order = ir.Constant(shaped(I32, len(picks)), picks)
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

    def at_least(self, other: Any) -> Value:
        return (self > other).choose(self, other)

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
    return Value(builder, scalar if width == 1 else ir.Constant(shaped(element, width), [scalar] * width))


def vector(items: list[Value]) -> Value:
    if len(items) == 1:
        return items[0]
    raw = ir.Constant(shaped(items[0].element, len(items)), ir.Undefined)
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
    return register_bits() // bits_of(element)
