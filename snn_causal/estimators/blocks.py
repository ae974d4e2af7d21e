"""The compiled loops that sum scores within ever larger blocks of windows, for `dependence.py`.

A block's record holds the sum of each kind of score. For the two kinds that are tested, it also holds the
summed squares of its parts, which are the blocks of the last size adopted, or at first the windows.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from .tiles import POWERS
from .vectors import load, store, zeros

SURE_Z = 3.3  # to adopt a first size of block
LIKELY_Z = 1.0  # and a larger one, once dependence is known to be there
MANY_BLOCKS = 16  # fewer say so little that they are adopted first only when sure
FEWEST_BLOCKS = 5  # in a replicate
SMALLEST = 3  # the first blocks have 2**SMALLEST windows, and each size is four times the last
WIDTH = 1  # in a compiled loop, that of the tiles which it was compiled for

CURVES = 2 * POWERS - 1  # rows a stretch: the main fit's coefficients, and then the pilot's
RECORD = 5  # rows a block: three sums, and two summed squares
# The rows of `totals`. For a tested kind, they are these sums over blocks:
VARIANCE, FOURTHS, SQUARED_PARTS = range(3)  # of the sum squared, of its fourth power, of (Σ part²)²
PARTS, PART_FOURTHS = 3, 4  # and the first two for the parts
INTERVAL, WITNESS = 0, 5  # where each tested kind's rows start
ESTIMATE, ESTIMATE_ALONE = 10, 11  # the estimate's variance with these blocks, and with independent windows
ADOPTED, TOTALS = 12, 13  # 1 for the outcomes that adopted the last size; and the number of rows
# The rows of `found`, for each unit:
ROBUST, PLAIN, BLOCKS, INDEPENDENT, INDEPENDENT_FOURTHS, INDEPENDENT_WITNESS, FOUND = range(7)

ORDER = "void(i8[::1], i8[::1], i8, i8, i4[::1], i4[::1])"
CLIMB = (
    "void(Tuple((f8[:, ::1], i8[::1], f8[::1], f8[:, ::1], f8[:, ::1])), i8[::1], i4[::1], i4[::1], "
    "Tuple((i8, i8, i8, f8)), Tuple((f8[:, ::1], i4[:, ::1], f8[:, ::1])), f8[:, :, ::1])"
)


def in_time_order(row: Any, bounds: Any, length: int, bits: int, order: Any, keys: Any) -> None:
    """Merge each unit's windows below the threshold with those above, and number their smallest blocks.

    Each replicate of `length` windows gets 2**bits numbers for its windows, so that no block spans two.
    """
    for unit in range(bounds.size // 2):
        start, middle, stop = bounds[2 * unit], bounds[2 * unit + 1], bounds[2 * unit + 2]
        below, above, replicate = start, middle, 0
        for place in range(start, stop):
            take_below = above == stop or (below < middle and row[below] < row[above])
            at = below if take_below else above
            below, above = below + take_below, above + (not take_below)
            if row[at] >= (replicate + 1) * length:
                replicate = row[at] // length
            order[place] = at
            keys[place] = ((replicate << bits) + row[at] - replicate * length) >> SMALLEST


def climb(scores: Any, bounds: Any, order: Any, keys: Any, rule: Any, scratch: Any, found: Any) -> None:
    """For each unit, try ever larger blocks, and keep the variances at the last size that is adopted.

    Sizes are powers of two. `rule` holds the replicates' length, the size of a whole one, the size that
    must be reached whatever the tests say, and the z that adopts a first size.
    """
    zero = zeros(WIDTH)
    length, largest, least, first_z = rule
    _, blocks, totals = scratch
    for unit in range(found.shape[0]):
        count = _first_blocks(scores, bounds, unit, order, keys, scratch, zero)
        result = found[unit]
        for column in range(WIDTH):
            result[ROBUST, column] = result[INDEPENDENT, column] = totals[INTERVAL + PARTS, column]
            result[PLAIN, column], result[BLOCKS, column] = totals[ESTIMATE_ALONE, column], np.inf
            result[INDEPENDENT_FOURTHS, column] = totals[INTERVAL + PART_FOURTHS, column]
            result[INDEPENDENT_WITNESS, column] = totals[WITNESS + PARTS, column]
        size, owed = SMALLEST, least > 0
        while count > 1 or owed:
            forced = owed and (size >= least or size == largest)
            store(totals, ADOPTED, zero)
            if forced or (not owed and (size == largest or FEWEST_BLOCKS << size <= length)):
                _adopt_if_alike(totals, _effective(blocks, count), first_z, forced, result)
            if size == largest:
                break
            owed, shift = owed and not forced, min(2, largest - size)
            count, size = _merge(scratch, count, shift, zero), size + shift


@register_jitable(forceinline=True)
def _curve(curves: Any, first: int, terms: int, distance: float, zero: Any) -> Any:
    """The polynomial whose coefficients are `terms` rows of `curves`, from the `first` on."""
    value = load(curves, first + terms - 1, zero)
    for power in range(terms - 2, -1, -1):
        value = value * distance + load(curves, first + power, zero)
    return value


@register_jitable(forceinline=True)
def _tallied(tally: Any, total: Any, parts: Any) -> Any:
    """A kind's VARIANCE, FOURTHS and SQUARED_PARTS, with one block more."""
    square = total * total
    return tally[0] + square, tally[1] + square * square, tally[2] + parts * parts


@register_jitable(forceinline=True)
def _store_all(table: Any, first: int, vectors: Any) -> None:
    for offset in range(len(vectors)):
        store(table, first + offset, vectors[offset])


@register_jitable
def _first_blocks(scores: Any, bounds: Any, unit: int, order: Any, keys: Any, scratch: Any, zero: Any) -> int:
    """Work out each window's scores, and sum them in the smallest blocks. Returns how many those are."""
    values, place, distance, weights, curves = scores
    records, blocks, totals = scratch
    position, middle, stop = bounds[2 * unit], bounds[2 * unit + 1], bounds[2 * unit + 2]
    of_interval = of_witness = zero, zero, zero
    interval_squares = interval_fourths = witness_squares = witness_fourths = plain = of_estimate = zero
    count = 0
    while position < stop:
        key, first = keys[position], position
        interval = estimate = witness = interval_parts = witness_parts = zero
        while position < stop and keys[position] == key:
            at = np.uint64(order[position])
            curve = (2 * unit + (order[position] >= middle)) * CURVES
            outcome = load(values, place[at], zero)
            score = (outcome - _curve(curves, curve, POWERS - 1, distance[at], zero)) * weights[1, at]
            estimate += score
            plain += score * score
            residual = outcome - _curve(curves, curve + POWERS - 1, POWERS, distance[at], zero)
            score = residual * weights[0, at]
            square = score * score
            interval, interval_parts = interval + score, interval_parts + square
            interval_fourths += square * square
            score = residual * weights[2, at]
            square = score * score
            witness, witness_parts = witness + score, witness_parts + square
            witness_fourths += square * square
            position += 1
        _store_all(records, count * RECORD, (interval, estimate, witness, interval_parts, witness_parts))
        blocks[count, 0], blocks[count, 1] = key, position - first
        count += 1
        interval_squares, witness_squares = interval_squares + interval_parts, witness_squares + witness_parts
        of_interval = _tallied(of_interval, interval, interval_parts)
        of_witness = _tallied(of_witness, witness, witness_parts)
        of_estimate += estimate * estimate
    _store_all(totals, INTERVAL, of_interval + (interval_squares, interval_fourths))  # noqa: RUF005
    _store_all(totals, WITNESS, of_witness + (witness_squares, witness_fourths))  # noqa: RUF005
    _store_all(totals, ESTIMATE, (of_estimate, plain))
    return count


@register_jitable
def _merge(scratch: Any, count: int, shift: int, zero: Any) -> int:
    """Join each 2**shift neighbouring blocks, in place. Returns how many there then are."""
    records, blocks, totals = scratch
    adopted = load(totals, ADOPTED, zero)  # there, the old blocks are the new ones' parts
    passed_over = zero + 1.0 - adopted
    of_interval = of_witness = zero, zero, zero
    of_estimate, old, merged = zero, 0, 0
    while old < count:
        key, windows = blocks[old, 0] >> shift, 0
        interval = estimate = witness = interval_parts = witness_parts = zero
        while old < count and blocks[old, 0] >> shift == key:
            row = old * RECORD
            part = load(records, row, zero)
            interval += part
            interval_parts += part * part * adopted + load(records, row + 3, zero) * passed_over
            estimate += load(records, row + 1, zero)
            part = load(records, row + 2, zero)
            witness += part
            witness_parts += part * part * adopted + load(records, row + 4, zero) * passed_over
            windows, old = windows + blocks[old, 1], old + 1
        _store_all(records, merged * RECORD, (interval, estimate, witness, interval_parts, witness_parts))
        blocks[merged, 0], blocks[merged, 1] = key, windows
        merged += 1
        of_interval = _tallied(of_interval, interval, interval_parts)
        of_witness = _tallied(of_witness, witness, witness_parts)
        of_estimate += estimate * estimate
    _store_all(totals, INTERVAL, of_interval)
    _store_all(totals, WITNESS, of_witness)
    store(totals, ESTIMATE, of_estimate)
    return merged


@register_jitable(error_model="numpy")
def _effective(blocks: Any, count: int) -> float:
    """How many blocks of equal size would be worth as much as these."""
    windows = squares = 0.0
    for block in range(count):
        windows += blocks[block, 1]
        squares += float(blocks[block, 1]) ** 2
    return windows**2 / squares


@register_jitable(error_model="numpy")
def _alike(totals: Any, kind: int, column: int, effective: float, z: float) -> bool:
    """Whether the variance with these blocks exceeds that with their parts by `z` standard errors.

    The excess is a sum of products of parts, whose variance is known if their signs are random. It is
    skewed as a χ² is, which Wilson and Hilferty's cube root undoes.
    """
    excess = totals[kind + VARIANCE, column] * effective / (effective - 1) - totals[kind + PARTS, column]
    doubt = 2 * max(totals[kind + SQUARED_PARTS, column] - totals[kind + PART_FOURTHS, column], 0.0)
    scale = np.sqrt(2 / (9 * (effective - 1)))
    return 1 + 3 * scale * excess / np.sqrt(doubt) > (1 + scale * (z - scale)) ** 3


@register_jitable(error_model="numpy")
def _adopt_if_alike(totals: Any, effective: float, first_z: float, forced: bool, result: Any) -> None:
    correction = effective / (effective - 1)  # residuals sum to zero, which hides one block's worth
    for column in range(totals.shape[1]):
        robust, plain = (
            correction * totals[INTERVAL + VARIANCE, column],
            correction * totals[ESTIMATE, column],
        )
        if not forced:
            dependent = result[BLOCKS, column] < np.inf
            needed = LIKELY_Z if dependent else first_z if effective >= MANY_BLOCKS else SURE_Z
            if not (effective > 1.5 and robust > result[ROBUST, column]):
                continue
            alike = _alike(totals, INTERVAL, column, effective, needed)
            if not (alike or _alike(totals, WITNESS, column, effective, SURE_Z)):
                continue
            plain = max(plain, result[PLAIN, column])
        result[ROBUST, column], result[PLAIN, column], result[BLOCKS, column] = robust, plain, effective
        totals[ADOPTED, column] = 1.0
        for kind in (INTERVAL, WITNESS):  # these blocks are the parts of the next test
            totals[kind + PARTS, column] = totals[kind + VARIANCE, column]
            totals[kind + PART_FOURTHS, column] = totals[kind + FOURTHS, column]
