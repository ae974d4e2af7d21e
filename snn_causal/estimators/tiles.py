"""Tiles: a few outcomes side by side, so that one pass over a unit's windows serves them all.

A tile is one outcome wide, or `WIDE`. Each outcome's arithmetic is the same at either width.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..support.cache import compiled
from .local import Sides
from .vectors import exceeds, load, store, zeros

WIDE = 16
FEW = 4  # outcomes, which are quicker one at a time
WIDTH = 1  # in a compiled loop, that of the tiles which it was compiled for
SAMPLES = 15  # windows of a side, whose median is taken for its usual value
ROUNDING = 1e-9  # of the usual value: sums of the same numbers may differ by this

_SUMS = "void(f8[:, ::1], i8[::1], f8[:, ::1], i8[::1], f8[:, ::1])"
_UNUSUAL = "void(f8[:, ::1], i8[::1], f8[::1], i8[::1], f8[::1], f8[:, ::1], f8[:, ::1])"


class OutcomeTile(NamedTuple):
    """Outcomes in some windows. Units that have a window in common may share its row."""

    values: np.ndarray  # (row, outcome)
    place: np.ndarray  # each window's row

    @classmethod
    def of(cls, values: np.ndarray) -> "OutcomeTile":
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
    """Values over (row, outcome), with columns of zeros up to a tile's width."""
    if values.shape[1] in (1, WIDE):
        return values
    return np.pad(values, [(0, 0), (0, WIDE - values.shape[1])])


@cache
def tile_loop(function: Any, signature: str, width: int) -> Any:
    """`function` compiled for tiles of this width, which it reads as `WIDTH`."""
    return compiled(function, signature, f"width {width}", WIDTH=width)


def weighted_sums(tile: OutcomeTile, weights: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Over (stretch, series, outcome): Σ weight × outcome, for `weights` over (series, window)."""
    sums = np.empty((len(bounds) - 1, len(weights), tile.width))
    tile_loop(_weighted_sums, _SUMS, tile.width)(*tile, weights, bounds, sums.reshape(-1, tile.width))
    return sums


def unusual(tile: OutcomeTile, sides: Sides, width: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over (unit, side, outcome): the commonest value, and how many windows within `width` have another.

    It is exact where one value fills most of a side, which is where it matters.
    """
    usual, counts = np.zeros((2, width.size, tile.width))
    if len(tile.place):
        lengths = np.diff(sides.bounds)[:, None]
        sampled = sides.bounds[:-1, None] + lengths * np.arange(SAMPLES) // SAMPLES
        samples = tile.values[tile.place.take(sampled, mode="clip")].transpose(0, 2, 1)
        usual[:] = np.sort(samples.copy(), axis=2)[..., SAMPLES // 2]
    count = tile_loop(_count_unusual, _UNUSUAL, tile.width)
    count(*tile, sides.distance, sides.bounds, width.ravel(), usual, counts)
    return usual.reshape(-1, 2, tile.width), counts.reshape(-1, 2, tile.width)


def _weighted_sums(values: Any, place: Any, weights: Any, bounds: Any, sums: Any) -> None:
    """Three series at a time, since each addition must wait for the last one to the same sum."""
    zero, series = zeros(WIDTH), weights.shape[0]
    for stretch in range(bounds.size - 1):
        for first in range(0, series, 3):
            second, third = min(first + 1, series - 1), min(first + 2, series - 1)
            of_first = of_second = of_third = zero
            for at in range(np.uint64(bounds[stretch]), np.uint64(bounds[stretch + 1])):
                outcome = load(values, place[at], zero)
                of_first += outcome * weights[first, at]
                of_second += outcome * weights[second, at]
                of_third += outcome * weights[third, at]
            store(sums, stretch * series + first, of_first)
            store(sums, stretch * series + second, of_second)
            store(sums, stretch * series + third, of_third)


def _count_unusual(
    values: Any, place: Any, distance: Any, bounds: Any, widths: Any, usual: Any, counts: Any
) -> None:
    zero = zeros(WIDTH)
    for side in range(widths.size):
        commonest, count = load(usual, side, zero), zero
        tolerance = commonest * commonest * ROUNDING**2
        for at in range(np.uint64(bounds[side]), np.uint64(bounds[side + 1])):
            difference = load(values, place[at], zero) - commonest
            count += exceeds(difference * difference, tolerance) * (distance[at] < widths[side])
        store(counts, side, count)
