"""Random numbers as a pure function of a counter and a key, as vector instructions.

The generator is Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011). Its counter is (step // 4, source,
replicate, stream), its key is the seed, and its four words serve four steps in a row.
"""

import math
from collections.abc import Callable

from llvmlite import ir

from .simd import F32, I32, I64, WIDTH, Value, in_a_register
from .simd_control import loop
from .simd_memory import Memory

SPAN = 2 * WIDTH  # counters that lie together, which is the most that are worked on at once
_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_LOW = 0xFFFFFFFF
# Chebyshev interpolants, good to about 1e-7: -2 ln(1 + f)/f for 1 + f within √2 of 1, and
# sin(πx/2)/x and cos(πx/2) in powers of x² for |x| ≤ 1.
_LOG = (
    -2.0,
    0.99999994,
    -0.66668385,
    0.50002706,
    -0.39911866,
    0.33155987,
    -0.29954803,
    0.28538516,
    -0.17066626,
)
_SINE = (1.57079637, -0.64596379, 0.07968992, -0.0046741436, 0.0001516717)
_COSINE = (0.99999994, -1.23369825, 0.25365067, -0.020810515, 0.00085813447)
_ROOT_HALF = 0x3F3504F3  # the bits of √½


def philox(counter: list[Value], seed: Value) -> list[Value]:
    """Four 32-bit words.

    Each round makes `a` and `c` from upper halves of products, and `b` and `d` from lower ones. Only the
    upper ones come out `_swapped`. So (a, c) and (b, d) are held in opposite orders, and trade those in each
    round. An even number of rounds brings back the first orders.
    """
    a, b, c, d = counter
    b, d = _swapped(b), _swapped(d)
    for round_number in range(10):
        key_a, key_c = (
            (half + step * round_number).to(I32).spread(a.width)
            for half, step in zip((seed, seed >> 32), _KEY_STEPS, strict=True)
        )
        upper_a, upper_c = map(_upper_halves, (a, c), _MULTIPLIERS, strict=True)
        a, b, c, d = upper_c ^ (b ^ key_a), c * _MULTIPLIERS[1], upper_a ^ (d ^ key_c), a * _MULTIPLIERS[0]
    return [a, _swapped(b), c, _swapped(d)]


def _swapped(words: Value) -> Value:
    """With the middle two of each four exchanged."""
    return words.shuffled(first + place for first in range(0, words.width, 4) for place in (0, 2, 1, 3))


def _upper_halves(words: Value, multiplier: int) -> Value:
    """Of the 64-bit products, `_swapped`, since one instruction gathers them in that order."""
    pairs, width = words.bits(I64), words.width
    of_even, of_odd = ((half * multiplier).bits(I32) for half in (pairs & _LOW, pairs >> 32))
    places = (first + place for first in range(0, width, 4) for place in (1, 3, width + 1, width + 3))
    return of_even.shuffled(places, of_odd)


def _unit(word: Value) -> Value:
    """Uniform on (0, 1], as fine near 0 as the 32 bits allow."""
    return word.to(F32).call("fmuladd", 2.0**-32, 2.0**-33)


def _uniforms(words: list[Value]) -> list[Value]:
    return [(u < 1).choose(u, 1 - 2.0**-24) for u in map(_unit, words)]


def _normals(words: list[Value]) -> list[Value]:
    """Box and Muller's transform. The angle covers half the circle, and its lowest bit picks the half."""
    size, angle = words
    bits = _unit(size).bits(I32)
    exponent = (bits - _ROOT_HALF).signed_shift(23)
    f = (bits - (exponent << 23)).bits(F32) - 1
    squared_radius = exponent.to(F32, signed=True).call("fmuladd", -2 * math.log(2), f * f.polynomial(_LOG))
    radius = squared_radius.call("sqrt")
    x = angle.to(F32, signed=True) * 2.0**-31
    cosine = ((x * x).polynomial(_COSINE).bits(I32) ^ (angle << 31)).bits(F32)
    return [radius * cosine, radius * x * (x * x).polynomial(_SINE)]


# Each turns two words into two numbers.
KINDS: dict[str, Callable[[list[Value]], list[Value]]] = {
    "normal": _normals,
    "uniform": _uniforms,
    "word": list,
}


def fill(kind: str, counters: Memory, out: Memory, *numbers: Value) -> None:
    """Emit a call that fills four planes of `out`, one for each step of a block.

    `numbers` are the count of spans, the cells from plane to plane, the first block, the stream and
    the seed. `counters` holds three rows for each span: block (from the first), source, replicate.
    """
    builder, name = counters.builder, f"fill_{kind}_{out.element}"
    arguments = [counters.pointer, out.pointer, *(number.raw for number in numbers)]
    if name not in builder.module.globals:
        function = ir.Function(
            builder.module, ir.FunctionType(ir.VoidType(), [a.type for a in arguments]), name
        )
        function.linkage = "internal"
        function.attributes.add("noinline")
        _define(kind, function, out.element)
    builder.call(builder.module.globals[name], arguments)


def _define(kind: str, function: ir.Function, element: ir.Type) -> None:
    builder = ir.IRBuilder(function.append_basic_block())
    counters, out = Memory(builder, function.args[0], I32), Memory(builder, function.args[1], element)
    spans, plane, first_block, stream, seed = (Value(builder, argument) for argument in function.args[2:])
    width = 2 * in_a_register(I32)  # one register alone leaves the processor waiting for its results
    # The words wait in the cells that their numbers will fill. One loop for both would run out of registers.
    with loop(spans) as span, loop(spans.like(SPAN), step=width) as offset:
        rows = (counters + ((span * 3 + row) * SPAN + offset) for row in range(3))
        block, source, replicate = (row.load(width) for row in rows)
        block += first_block.to(I32).spread(width)
        words = philox([block, source, replicate, stream.to(I32).spread(width)], seed)
        for step, word in enumerate(words):
            ((out + (plane * step + span * SPAN)).of(I32) + offset).store(word)
    with loop(spans.like(4), step=2) as earlier, loop(spans) as span:
        cells = [out + (plane * step + span * SPAN) for step in (earlier, earlier + 1)]
        words = [each.of(I32).load(SPAN) for each in cells]
        for each, numbers in zip(cells, KINDS[kind](words), strict=True):
            each.store(numbers)
    builder.ret_void()
