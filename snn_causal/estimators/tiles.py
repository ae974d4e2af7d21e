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
POWERS = 4  # that a fit may have: the pilot's, for order 2
SAMPLES = 15  # windows of a side, whose median is taken for its usual value
ROUNDING = 1e-9  # of the usual value: sums of the same numbers may differ by this

_MOMENTS = "void(f8[:, ::1], i8[::1], f8[::1], f8[::1], i8[::1], f8[:, ::1])"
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


def moments(tile: OutcomeTile, weights: np.ndarray, distance: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Over (stretch, k, outcome): Σ weight × distanceᵏ × outcome, for k below `POWERS`."""
    sums = np.empty((len(bounds) - 1, POWERS, tile.width))
    tile_loop(_moments, _MOMENTS, tile.width)(*tile, weights, distance, bounds, sums.reshape(-1, tile.width))
    return sums


def weighted_sums(tile: OutcomeTile, weights: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Over (stretch, outcome): Σ weight × outcome."""
    return moments(tile, weights, weights, bounds)[:, 0]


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


def _moments(values: Any, place: Any, weights: Any, distance: Any, bounds: Any, sums: Any) -> None:
    """Four sums take hardly longer than one, since each addition must wait for the last to the same sum."""
    zero = zeros(WIDTH)
    for stretch in range(bounds.size - 1):
        constant = linear = square = cube = zero
        for at in range(np.uint64(bounds[stretch]), np.uint64(bounds[stretch + 1])):
            outcome, weight, x = load(values, place[at], zero), weights[at], distance[at]
            constant += outcome * weight
            linear += outcome * (weight * x)
            square += outcome * (weight * x * x)
            cube += outcome * (weight * x * x * x)
        for power, total in enumerate((constant, linear, square, cube)):
            store(sums, stretch * POWERS + power, total)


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
