"""Brian2's operators and functions on `simd.Value`s, so that its abstract code can emit a kernel."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

from llvmlite import ir

from ..model.expressions import LEAST_CHANCE, OPERATORS
from .simd import F32, F64, I1, I32, I64, Value, call_named, constant, vector
from .simd_control import Register, as_long_as, when
from .simd_memory import Memory

_LIBM = {name: name for name in ("log", "log10", "log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh")}
_LIBM |= {"arcsin": "asin", "arccos": "acos", "arctan": "atan"}


def truth(value: Value) -> Value:
    return value if value.element == I1 else value.differs(0)


def _clip(value: Value, low: Any, high: Any) -> Value:
    value = (value < low).choose(value.like(low), value)
    return (value > high).choose(value.like(high), value)


def _exp_parts(x: Value) -> tuple[Value, Value, Value]:
    """2^k, r and (e^r − 1)/r from its series, where e^x = 2^k e^r and |r| ≤ ln(2)/2."""
    whole, digits, bias, terms = (I32, 23, 127, 8) if x.element == F32 else (I64, 52, 1023, 14)
    limit, rounder = (bias - 2) * math.log(2), 1.5 * 2.0**digits
    bounded = _clip(x, -limit, limit)
    shifted = bounded * (1 / math.log(2)) + rounder  # its low bits are k
    k = shifted - rounder
    ln2_high, ln2_low = (0.693359375, -2.1219444005469057e-4)  # the first times k is exact
    rest = bounded - k * ln2_high - k * ln2_low
    power = ((shifted.bits(whole) + bias) << digits).bits(x.element)
    series = rest.polynomial(tuple(1 / math.factorial(n) for n in range(1, terms)))
    return (x > limit).choose(x.like(math.inf), power), rest, series


def _exp(x: Value) -> Value:
    power, rest, series = _exp_parts(x)
    return series.call("fmuladd", rest, 1) * power


def _expm1(x: Value) -> Value:
    power, rest, series = _exp_parts(x)
    return power.equals(math.inf).choose(power, (series * rest).call("fmuladd", power, power - 1))


def _lookup(table: Memory, place: Value) -> Value:
    index = (place >= 0).choose(place, 0).to(I64)  # also where it is NaN
    return vector([(table + index.item(item)).load() for item in range(place.width)])


def _count_up(uniform: Value, first: Value, trials: Value, odds: Value) -> Value:
    """As `expressions.NUMPY` has it: all items count on until the last has stopped."""
    left, chance, reached = Register(uniform - first), Register(first), Register(first.like(0))
    count, going_on = Register(left.get() * 0), Register(constant(first.builder, 1, I1))
    with as_long_as(going_on, lambda flag: flag):
        ratio = odds * (trials - reached.get()) / (reached.get() + 1)
        going = (left.get() > 0) & (ratio > 0) & ((chance.get() > LEAST_CHANCE) | (ratio > 1))
        chance.set(chance.get() * ratio)
        count.set(count.get() + going.to(first.element))
        left.set(left.get() - chance.get())
        reached.set(reached.get() + 1)
        going_on.set((going & (left.get() > 0)).any())
    return count.get()


def libm(name: str) -> Callable[..., Value]:
    """A function of the C library. One call does where all items are alike, as in a function of time."""

    def at(values: tuple[Value, ...], item: int) -> Value:
        first, arguments = values[0], [value.item(item).to(F64).raw for value in values]
        return first.wrap(call_named(first.builder, name, F64, arguments)).to(first.element)

    def emit(*values: Value) -> Value:
        width, first = values[0].width, at(values, 0)
        if width == 1:
            return first
        result = Register(first.spread(width))
        unlike = [value.differs(value.item(0).spread(width)).any() for value in values]
        with when(reduce(operator.or_, unlike)):
            result.set(vector([first, *(at(values, item) for item in range(1, width))]))
        return result.get()

    return emit


def _power(base: Value, exponent: Value) -> Value:
    """A square is one product, also where the exponent is known only at run time."""
    result = Register(base * base)
    with when(exponent.differs(2).any()):
        result.set(exponent.equals(2).choose(result.get(), libm("pow")(base, exponent)))
    return result.get()


def functions(
    builder: ir.IRBuilder, real: ir.Type, width: int, more: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The table that `expressions.evaluate` needs, with `more` numeric functions.

    Flags count as 0 and 1 in arithmetic.
    """
    numeric: dict[str, Callable[..., Value]] = {
        **{kind.__name__: function for kind, function in OPERATORS.items()},
        **{name: libm(symbol) for name, symbol in _LIBM.items()},
        **{name: operator.methodcaller("call", name) for name in ("sqrt", "floor", "ceil")},
        ast.Eq.__name__: Value.equals,
        ast.NotEq.__name__: Value.differs,
        ast.FloorDiv.__name__: lambda a, b: (a / b).call("floor"),
        ast.Mod.__name__: lambda a, b: a - b * (a / b).call("floor"),
        "abs": lambda x: x.call("fabs"),
        ast.Pow.__name__: _power,
        "sign": lambda x: x.differs(x).choose(x, (x > 0).to(real) - (x < 0).to(real)),
        "exp": _exp,
        "expm1": _expm1,
        "exprel": lambda x: x.equals(0).choose(x.like(1), _expm1(x) / x),
        "clip": _clip,
        "fma": lambda a, b, c: a.call("fmuladd", b, c),
        "plain": lambda x: x,
        "count_up": _count_up,
        "root": lambda x: x.call("sqrt"),
        "timestep": lambda time, dt: (time / dt + 1e-3).call("floor"),
        **(more or {}),
    }
    return {
        **{name: lambda *args, f=f: f(*(a.to(real) for a in args)) for name, f in numeric.items()},
        "Constant": lambda number: constant(builder, number, real, width),
        "int": lambda x: x.call("trunc") if x.is_real else x.to(real),
        "choose": lambda test, yes, no: truth(test).choose(yes.to(real), no.to(real)),
        "lookup": _lookup,
        "And": lambda a, b: truth(a) & truth(b),
        "Or": lambda a, b: truth(a) | truth(b),
        "Not": lambda a: truth(a) ^ 1,
    }
