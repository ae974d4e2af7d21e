"""Standard errors where windows are not independent.

An estimate's error is a sum of scores, one for each window. If windows are independent, its variance is
the sum of their squares. If they are alike within blocks, it is the sum of the squares of the blocks' sums.

Where the user names clusters, those are the blocks. Otherwise blocks of 8, 32, 128, ... consecutive windows
are tried in turn, and then whole replicates. A size is adopted only if its parts are alike beyond chance, so
independent windows keep their plain errors.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from .local import Sides
from .loops import loop
from .runs import Runs

SURE_Z = 3.3  # to adopt a first size of block
LIKELY_Z = 1.0  # and a larger one, once dependence is known to be there
NOTABLE_Z = 2.0
MANY_BLOCKS = 16  # fewer say so little that they are adopted first only when sure
FEWEST_BLOCKS = 5  # in a replicate
INTERVAL, ESTIMATE, WITNESS = range(3)  # the three kinds of score, as in `Series`

_CLIMB = "void(i8[::1], i8[::1], i8, f8, f8[::1], f8[::1], f8[::1], i8[::1], i8[::1], f8[:, ::1], f8[:, ::1])"
# A block's record: the sum of each kind of score, then what is kept of its parts for the next test.
_SQUARES, _FOURTHS, _WINDOWS, _RECORD = 3, 6, 9, 10


class Errors(NamedTuple):
    """For each unit."""

    robust_se: np.ndarray  # of the interval's centre
    se: np.ndarray  # of the estimate
    blocks: np.ndarray  # the effective number of independent blocks; infinite if every window is its own
    design_effect: np.ndarray  # the first variance, over what it would be with independent windows


class Series(NamedTuple):
    """Three scores for each window."""

    interval: np.ndarray  # of the interval's centre
    estimate: np.ndarray
    witness: np.ndarray  # with weights of one sign, in which dependence shows sooner than in a polynomial's


def errors_of_sums(runs: Runs, sides: Sides, series: Series, expected: bool = False) -> Errors:
    """The errors of the scores' sums above the threshold less those below.

    Where dependence is `expected`, less evidence of it will do.
    """
    found = np.empty((4, len(sides.bounds) // 2))
    if "cluster" in runs.arrays:
        _by_cluster(runs.arrays["cluster"].ravel()[sides.row], sides, series, found)
    else:
        longest = np.diff(sides.bounds[::2]).max()
        most = min(longest, runs.shape[1] // 8 + runs.shape[1] // runs.replicate_length) + 1
        scratch = np.empty(most, np.int64), np.empty(longest, np.int64), np.empty((most, _RECORD))
        first_z = LIKELY_Z if expected else SURE_Z
        loop(_climb, _CLIMB)(
            sides.row, sides.bounds, runs.replicate_length, first_z, *series, *scratch, found
        )
    robust_variance, variance, blocks, independent = found
    ratio = np.where(independent > 0, robust_variance / independent, 1.0)
    return Errors(np.sqrt(robust_variance), np.sqrt(variance), blocks, ratio)


def z_scores(runs: Runs, sides: Sides, value: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """A diagnostic in standard errors, given its scores. Dependence is sought only in a notable one."""
    se = np.sqrt(sides.sums(scores**2).sum(axis=1))
    notable = abs(value) > NOTABLE_Z * se
    if notable.any():
        se = np.where(
            notable, np.fmax(se, errors_of_sums(runs, sides, Series(scores, scores, scores)).se), se
        )
    return value / se


def _by_cluster(labels: np.ndarray, sides: Sides, series: Series, found: np.ndarray) -> None:
    units = found.shape[1]
    labels = labels.astype(np.int64)
    pairs, cluster = np.unique(labels * units + sides.spread(np.arange(units)), return_inverse=True)
    sign = sides.spread(np.tile([-1.0, 1.0], (units, 1)))

    def summed_squares(values: np.ndarray) -> np.ndarray:
        return np.bincount(pairs % units, np.bincount(cluster, values) ** 2, units)

    independent = sides.sums(series.interval**2).sum(axis=1)
    blocks = np.diff(sides.bounds[::2]) ** 2.0 / summed_squares(np.ones(len(labels)))
    correction = 1 / (1 - 1 / blocks)  # residuals sum to zero, which hides one block's worth
    found[:2] = [correction * summed_squares(sign * each) for each in (series.interval, series.estimate)]
    found[2:] = blocks, independent


def _climb(
    row: Any, bounds: Any, length: int, first_z: float, interval: Any, estimate: Any, witness: Any,
    keys: Any, order: Any, blocks: Any, found: Any,
) -> None:  # fmt: skip
    """For each unit, try ever larger blocks, and keep the variances at the last size that is adopted."""
    bits = 3
    while (1 << bits) < length:
        bits += 1
    for unit in range(found.shape[1]):
        start, middle, stop = bounds[2 * unit], bounds[2 * unit + 1], bounds[2 * unit + 2]
        _in_time_order(row, start, middle, stop, order)
        count, replicate, plain, robust = 0, 0, 0.0, 0.0
        for place in range(stop - start):
            at = order[place]
            if row[at] >= (replicate + 1) * length:
                replicate = row[at] // length
            key = ((replicate << bits) + row[at] - replicate * length) >> 3
            if count == 0 or keys[count - 1] != key:
                keys[count] = key
                for field in range(_RECORD):
                    blocks[count, field] = 0.0
                count += 1
            sign, block = 1.0 if at >= middle else -1.0, blocks[count - 1]
            _add_part(block, INTERVAL, sign * interval[at])
            _add_part(block, ESTIMATE, sign * estimate[at])
            _add_part(block, WITNESS, sign * witness[at])
            block[_WINDOWS] += 1
            plain += estimate[at] ** 2
            robust += interval[at] ** 2
        found[0, unit], found[1, unit], found[2, unit], found[3, unit] = robust, plain, np.inf, robust
        size = 3  # a block has 2**size windows
        while count > 1:
            if size == bits or FEWEST_BLOCKS << size <= length:
                _adopt_if_alike(blocks, count, first_z, found[:, unit])
            if size == bits:
                break
            shift = min(2, bits - size)
            count, size = _merge(keys, blocks, count, shift), size + shift


@register_jitable
def _in_time_order(row: Any, start: int, middle: int, stop: int, order: Any) -> None:
    """Merge the windows below the threshold with those above."""
    below, above = start, middle
    for place in range(stop - start):
        take_below = above == stop or (below < middle and row[below] < row[above])
        order[place] = below if take_below else above
        below, above = below + take_below, above + (not take_below)


@register_jitable
def _add_part(block: Any, kind: int, score: float) -> None:
    block[kind] += score
    block[_SQUARES + kind] += score * score
    block[_FOURTHS + kind] += (score * score) * (score * score)


@register_jitable
def _merge(keys: Any, blocks: Any, count: int, shift: int) -> int:
    """Join each 2**shift neighbouring blocks, in place. Returns how many there then are."""
    merged = 0
    for old in range(count):
        key = keys[old] >> shift
        fresh = merged == 0 or keys[merged - 1] != key
        merged += fresh
        keys[merged - 1] = key
        for field in range(_RECORD):
            blocks[merged - 1, field] = blocks[old, field] + (0.0 if fresh else blocks[merged - 1, field])
    return merged


@register_jitable(error_model="numpy")
def _alike(blocks: Any, count: int, kind: int, effective: float) -> tuple[float, float]:
    """The variance with these blocks, and by how many standard errors it exceeds that with their parts.

    The excess is a sum of products of parts, whose variance is known if their signs are random. It is
    skewed as a χ² is, which Wilson and Hilferty's cube root undoes.
    """
    variance = parts = doubt = 0.0
    for block in range(count):
        squares = blocks[block, _SQUARES + kind]
        variance += blocks[block, kind] ** 2
        parts += squares
        doubt += 2 * (squares * squares - blocks[block, _FOURTHS + kind])
    variance *= effective / (effective - 1)
    scale = np.sqrt(2 / (9 * (effective - 1)))
    ratio = 1 + 3 * scale * (variance - parts) / np.sqrt(doubt)
    return variance, (np.cbrt(ratio) - 1) / scale + scale


@register_jitable(error_model="numpy")
def _adopt_if_alike(blocks: Any, count: int, first_z: float, found: Any) -> None:
    windows = squares = 0.0
    for block in range(count):
        windows += blocks[block, _WINDOWS]
        squares += blocks[block, _WINDOWS] ** 2
    effective = windows**2 / squares
    robust, robust_z = _alike(blocks, count, INTERVAL, effective)
    witness_z = _alike(blocks, count, WITNESS, effective)[1]
    needed = LIKELY_Z if found[2] < np.inf else first_z if effective >= MANY_BLOCKS else SURE_Z
    if not (effective > 1.5 and robust > found[0] and (robust_z > needed or witness_z > SURE_Z)):
        return
    found[0], found[2] = robust, effective
    found[1] = max(found[1], _alike(blocks, count, ESTIMATE, effective)[0])
    for block in range(count):  # these blocks are the parts of the next test
        for kind in range(3):
            blocks[block, _SQUARES + kind] = blocks[block, kind] ** 2
            blocks[block, _FOURTHS + kind] = blocks[block, kind] ** 4
