"""The compiled passes over windows that every local fit is made of.

Windows lie in flat arrays, one stretch for each side of each neuron's threshold, cut at `bounds`.
A stretch's sums depend on that stretch alone, so batches and threads change no bit.
"""

from functools import cache
from typing import Any

import numpy as np
from numba.extending import register_jitable

from ..support.cache import compiled

TERMS = 6  # coefficients of the highest polynomial: the bandwidth's pilot for order 2
BLOCK = 512  # windows whose weights stay in the first-level cache
SINGULAR = 1e-11  # a pivot that has lost this much of its size is rounding error
VECTORISED = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}

loop: Any = cache(compiled)

SPLIT = "void(f8[:, ::1], f8[:, ::1], i8[::1], f8[::1], i8[::1], i8[::1])"
FIT = "void(f8[::1], f8[::1], i8[::1], f8[::1], f8, f8, f8[:, :, ::1], f8[:, ::1], i8[::1], f8[:, ::1])"
KERNEL_CURVE = "void(f8[::1], i8[::1], f8[::1], f8, f8, f8[:, ::1], f8[::1])"
SANDWICH = "void(f8[::1], f8[::1], i8[::1], f8[:, ::1], f8, f8, f8[:, :, ::1], f8[::1], f8[::1])"


def split(margin: Any, reach: Any, first_row: Any, distance: Any, row: Any, bounds: Any) -> None:
    """Collect the windows within `reach` on each side."""
    filled = 0
    for unit in range(margin.shape[0]):
        values, start = margin[unit], first_row[unit]
        for side in range(2):
            sign, least, most = 2.0 * side - 1.0, side * 5e-324, reach[unit, side]  # a tie is below
            for window in range(values.size):
                value = sign * values[window]
                distance[np.uint64(filled)], row[np.uint64(filled)] = value, start + window
                filled += (value >= least) & (value < most)
            bounds[2 * unit + side + 1] = filled


@register_jitable(**VECTORISED)
def _weight(distance: float, width: float, linear: float, square: float) -> float:
    scaled = distance * (1.0 / width)
    weight = 1.0 - scaled * (linear + square * scaled)
    return weight if distance < width else 0.0


@register_jitable(**VECTORISED)
def _add_powers(x: Any, y: Any, width: float, linear: float, square: float, sums: Any, weights: Any) -> int:
    """Add Σ w xᵏ to sums[0, k] and Σ w xᵏ y to sums[1, k]. Returns the count within `width`."""
    count = 0
    for at in range(x.size):
        weights[at] = _weight(x[at], width, linear, square)
        count += x[at] < width
    for power in range(sums.shape[1]):
        plain = crossed = 0.0
        for at in range(x.size):
            plain += weights[at]
            crossed += weights[at] * y[at]
            weights[at] *= x[at]
        sums[0, power] += plain
        sums[1, power] += crossed
    return count


def fit(
    x: Any, y: Any, bounds: Any, widths: Any, linear: float, square: float,
    solved: Any, sums: Any, counts: Any, scratch: Any,
) -> None:  # fmt: skip
    """Weighted least squares on each stretch, by Gauss-Jordan elimination.

    `solved` gets the inverse Gram matrix, then a column of coefficients, then a column that says how
    much of the next power each coefficient picks up. It is NaN where the fit is not determined.
    """
    terms = solved.shape[1]
    for side in range(widths.size):
        for power in range(2 * terms):
            sums[0, power] = sums[1, power] = 0.0
        for start in range(bounds[side], bounds[side + 1], BLOCK):
            stop = min(start + BLOCK, bounds[side + 1])
            counts[side] += _add_powers(
                x[start:stop], y[start:stop], widths[side], linear, square, sums, scratch[0]
            )
        table = solved[side]
        for line in range(terms):
            for column in range(terms):
                table[line, column] = sums[0, line + column]
            table[line, terms], table[line, terms + 1] = sums[1, line], sums[0, line + terms]
        for step in range(terms):
            pivot = table[step, step] if table[step, step] > SINGULAR * sums[0, 2 * step] else np.nan
            table[step, step] = 1.0
            for column in range(terms + 2):
                table[step, column] /= pivot
            for line in range(terms):
                if line != step:
                    factor, table[line, step] = table[line, step], 0.0
                    for column in range(terms + 2):
                        table[line, column] -= factor * table[step, column]


@register_jitable(**VECTORISED)
def _curve(c: Any) -> Any:
    """The TERMS coefficients as a tuple, which a loop keeps in registers."""
    return c[0], c[1], c[2], c[3], c[4], c[5]


@register_jitable(**VECTORISED)
def _value(c: Any, x: float) -> float:
    return c[0] + x * (c[1] + x * (c[2] + x * (c[3] + x * (c[4] + x * c[5]))))


@register_jitable(**VECTORISED)
def _weighted_curve(x: Any, width: float, linear: float, square: float, curve: Any, values: Any) -> None:
    coefficients = _curve(curve)
    for at in range(x.size):
        distance = x[at] if x[at] < width else width  # far out, a polynomial could overflow
        values[at] = _value(coefficients, distance) * _weight(distance, width, linear, square)


def kernel_curve(
    x: Any, bounds: Any, widths: Any, linear: float, square: float, curves: Any, values: Any
) -> None:
    """At each window, its stretch's polynomial times the kernel."""
    for side in range(widths.size):
        start, stop = bounds[side], bounds[side + 1]
        _weighted_curve(x[start:stop], widths[side], linear, square, curves[side], values[start:stop])


@register_jitable(**VECTORISED)
def _scores(x: Any, y: Any, widths: Any, linear: float, square: float, curves: Any, scores: Any) -> Any:
    first, second, fitted = _curve(curves[0]), _curve(curves[1]), _curve(curves[2])
    narrow, wide = widths[0], widths[1]
    squares, reach = 0.0, max(narrow, wide)
    for at in range(x.size):
        distance = x[at] if x[at] < reach else reach  # far out, a polynomial could overflow
        influence = _value(first, distance) * _weight(distance, narrow, linear, square)
        influence += _value(second, distance) * _weight(distance, wide, linear, square)
        score = influence * (y[at] - _value(fitted, distance))
        scores[at] = score
        squares += score * score
    return squares


def sandwich(
    x: Any, y: Any, bounds: Any, widths: Any, linear: float, square: float,
    curves: Any, scores: Any, sums: Any,
) -> None:  # fmt: skip
    """Each window's score, influence × residual, and each stretch's sum of their squares.

    The influence is the sum of two kernel-weighted polynomials; the third of `curves` is the fit.
    """
    for side in range(widths.shape[0]):
        start, stop = bounds[side], bounds[side + 1]
        sums[side] = _scores(
            x[start:stop], y[start:stop], widths[side], linear, square, curves[side], scores[start:stop]
        )
