"""Tiles: a few outcomes side by side, so that one pass over a unit's windows serves them all.

A tile is one outcome wide, or `WIDE`. Each outcome's arithmetic is the same at either width.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from ..support.cache import compiled
from ..support.memory import aligned
from .local import Sides
from .survey import FEWEST_EVENTS
from .vectors import exceeds, load, store, zeros

WIDE = 16
FEW = 4  # outcomes, which are quicker one at a time
WIDTH = 1  # in a compiled loop, that of the tiles which it was compiled for
POWERS = 4  # that a fit may have: the pilot's, for order 2
SAMPLES = 15  # windows of a side, whose median is taken for its usual value
STRIDE = 64  # windows that are counted before asking whether there are enough
ROUNDING = 1e-9  # of the usual value: sums of the same numbers may differ by this

_MOMENTS = "void(f8[:, ::1], i8[::1], f8[::1], f8[::1], i8[::1], f8[:, :, ::1])"
_UNUSUAL = "void(f8[:, ::1], i8[::1], f8[::1], i8[::1], f8[::1], f8[:, ::1], f8[:, ::1])"


class OutcomeTile(NamedTuple):
    """Outcomes in some windows. Units that have a window in common may share its row."""

    values: np.ndarray  # (row, outcome)
    place: np.ndarray  # each window's row

    @classmethod
    def of(cls, values: np.ndarray) -> OutcomeTile:
        """From values with a row for each window."""
        table = values[:, None] if values.ndim == 1 else values
        return cls(np.ascontiguousarray(table, np.float64), np.arange(len(values)))

    @property
    def width(self) -> int:
        return self.values.shape[1]


def column_slices(count: int) -> Iterator[slice]:
    """The columns of each tile. The last may fall short of `WIDE`."""
    width = 1 if count <= FEW else WIDE
    for start in range(0, count, width):
        yield slice(start, min(start + width, count))


def padded(values: np.ndarray) -> np.ndarray:
    """Values over (row, outcome) as those of a tile, with columns of zeros up to its width."""
    if values.shape[1] == 1:
        return np.ascontiguousarray(values)
    table = aligned((len(values), WIDE), float)  # so that no vector lies across two cache lines
    table[:, : values.shape[1]] = values
    return table


@cache
def tile_loop(function: Any, signature: str, width: int) -> Any:
    """`function` compiled for tiles of this width, which it reads as `WIDTH`."""
    return compiled(function, signature, f"width {width}", WIDTH=width)


def moments(
    tile: OutcomeTile, weights: np.ndarray, distance: np.ndarray, bounds: np.ndarray, powers: int
) -> np.ndarray:
    """Over (stretch, k, outcome): Σ weight × distanceᵏ × outcome, for k below `powers` ≤ `POWERS`."""
    sums = np.empty((len(bounds) - 1, powers + powers % 2, tile.width))
    tile_loop(_moments, _MOMENTS, tile.width)(*tile, weights, distance, bounds, sums)
    return sums[:, :powers]


def weighted_sums(tile: OutcomeTile, weights: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Over (stretch, outcome): Σ weight × outcome."""
    return moments(tile, weights, weights, bounds, 1)[:, 0]


def unusual(tile: OutcomeTile, sides: Sides, width: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each side's commonest value, and how many of a unit's windows within `width` differ from their side's.

    The first lies over (unit, side, outcome). It is exact where one value fills most of a side, which is
    where it matters. The count lies over (unit, outcome), and stops at `FEWEST_EVENTS`.
    """
    usual, counts = np.zeros((width.size, tile.width)), np.zeros((len(width), tile.width))
    count = tile_loop(_count_unusual, _UNUSUAL, tile.width)
    count(*tile, sides.distance, sides.bounds, width.ravel(), usual, counts)
    return usual.reshape(-1, 2, tile.width), np.minimum(counts, FEWEST_EVENTS)


def _moments(values: Any, place: Any, weights: Any, distance: Any, bounds: Any, sums: Any) -> None:
    """Two sums take no longer than one, since each addition must wait for the last to the same sum."""
    zero, powers = zeros(WIDTH), sums.shape[1]
    for stretch in range(bounds.size - 1):
        for power in range(0, powers, 2):
            lower = higher = zero
            for at in range(np.uint64(bounds[stretch]), np.uint64(bounds[stretch + 1])):
                outcome, x = load(values, place[at], zero), distance[at]
                weight = weights[at] * x * x if power else weights[at]
                lower += outcome * weight
                higher += outcome * (weight * x)
            store(sums, stretch * powers + power, lower)
            store(sums, stretch * powers + power + 1, higher)


@register_jitable
def _sampled_median(values: Any, places: Any, zero: Any) -> Any:
    """Of `SAMPLES` evenly spaced rows: the one that has at most half of them above it, and half below."""
    median, half = zero, zero + SAMPLES / 2
    for candidate in range(SAMPLES):
        value = load(values, places[places.size * candidate // SAMPLES], zero)
        below = above = zero
        for sample in range(SAMPLES):
            other = load(values, places[places.size * sample // SAMPLES], zero)
            below, above = below + exceeds(value, other), above + exceeds(other, value)
        is_median = exceeds(half, below) * exceeds(half, above)
        median = median * (zero + 1.0 - is_median) + value * is_median
    return median


@register_jitable
def _are_enough(counts: Any) -> bool:
    """Whether every target has `FEWEST_EVENTS`. For an array's `min`, Numba would load SciPy in every run."""
    fewest = counts[0]
    for count in counts:
        fewest = min(fewest, count)
    return fewest >= FEWEST_EVENTS


def _count_unusual(
    values: Any, place: Any, distance: Any, bounds: Any, widths: Any, usual: Any, counts: Any
) -> None:
    zero = zeros(WIDTH)
    for side in range(widths.size):
        if bounds[side] == bounds[side + 1]:
            continue
        commonest = _sampled_median(values, place[bounds[side] : bounds[side + 1]], zero)
        store(usual, side, commonest)
        tolerance, unit = commonest * commonest * ROUNDING**2, side // 2
        for start in range(bounds[side], bounds[side + 1], STRIDE):
            if _are_enough(counts[unit]):
                break
            count = load(counts, unit, zero)
            for at in range(np.uint64(start), np.uint64(min(start + STRIDE, bounds[side + 1]))):
                difference = load(values, place[at], zero) - commonest
                count += exceeds(difference * difference, tolerance) * (distance[at] < widths[side])
            store(counts, unit, count)
