"""Local polynomial fits on both sides of many thresholds at once.

A unit is one neuron in one run. Results lie over (unit, side), with side 0 below the threshold.
Polynomials are in the distance from the threshold, so both sides are treated alike.
"""

from typing import NamedTuple

import numpy as np

from . import loops
from .options import KERNELS


class Sides(NamedTuple):
    """The windows near each unit's threshold, in one stretch for each (unit, side)."""

    distance: np.ndarray
    row: np.ndarray  # in the flattened (run, window) table
    bounds: np.ndarray
    missing: np.ndarray
    infinite: np.ndarray

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Each unit's value at each of its windows."""
        return np.repeat(values, np.diff(self.bounds[::2]))


class Fit(NamedTuple):
    """One weighted polynomial for each (unit, side)."""

    width: np.ndarray
    counts: np.ndarray
    inverse: np.ndarray  # of the Gram matrix: row k, times the kernel, is coefficient k's influence
    coefficients: np.ndarray
    leakage: np.ndarray  # each coefficient's bias for a unit coefficient of the next power


class Scores(NamedTuple):
    """Sums over windows of their shares in an estimate's error."""

    totals: np.ndarray  # (unit, side, piece of the side's stretch)
    variance: np.ndarray  # the sum of squares
    fourths: np.ndarray


def split(margin: np.ndarray, reach: np.ndarray, first_row: np.ndarray) -> Sides:
    """Sort the windows of `margin`, over (unit, window), into sides. Those beyond `reach` are left out."""
    units = len(margin)
    distance, row = np.empty(margin.size + 1), np.empty(margin.size + 1, np.int64)
    bounds, odd = np.zeros(2 * units + 1, np.int64), np.empty((units, 2), np.int64)
    loops.loop(loops.split, loops.SPLIT)(margin, reach, first_row, distance, row, bounds, odd)
    return Sides(distance[: bounds[-1]], row[: bounds[-1]], bounds, odd[:, 0], odd[:, 1])


def fit(sides: Sides, outcome: np.ndarray, width: np.ndarray, order: int, kernel: str) -> Fit:
    """Fit `outcome` within `width`. An infinite width weighs all windows of its side alike."""
    terms = order + 1
    solved, count = np.empty((width.size, terms, terms + 2)), np.zeros(width.size, np.int64)
    sums, scratch = np.empty((2, 2 * terms)), np.empty((1, loops.BLOCK))
    loops.loop(loops.fit, loops.FIT)(
        sides.distance, outcome, sides.bounds, width.ravel(), *KERNELS[kernel], solved, sums, count, scratch
    )
    table = solved.reshape(-1, 2, terms, terms + 2)
    return Fit(width, count.reshape(-1, 2), table[..., :terms], table[..., terms], table[..., terms + 1])


def scores(
    sides: Sides, outcome: np.ndarray, kernel: str, main: Fit, power: int, pilot: Fit | None = None
) -> Scores:
    """Each window's share in the error of `main`'s coefficient of `power`, with HC1's correction.

    With a `pilot`, it is the error that is left after the bias that the pilot implies is subtracted.
    """
    judge, terms = pilot or main, main.coefficients.shape[-1]
    curves, widths = np.zeros((*main.width.shape, 3, loops.TERMS)), np.empty((*main.width.shape, 2))
    widths[..., 0], widths[..., 1] = main.width, judge.width
    curves[..., 0, :terms] = main.inverse[..., power, :]
    if pilot:
        curves[..., 1, : terms + 1] = -main.leakage[..., power, None] * pilot.inverse[..., terms, :]
        terms += 1
    curves[..., 2, :terms] = judge.coefficients
    counts = np.maximum(main.counts, judge.counts)
    curves[..., :2, :] *= np.sqrt(counts / np.where(counts > terms, counts - terms, np.nan))[..., None, None]
    sums, flat = np.empty((3, len(sides.bounds) - 1)), curves.reshape(-1, 3, loops.TERMS)
    loops.loop(loops.sandwich, loops.SANDWICH)(
        sides.distance, outcome, sides.bounds, widths.reshape(-1, 2), *KERNELS[kernel], flat, sums
    )
    totals, squares, fourths = sums.reshape(3, len(counts), 2, -1)
    return Scores(totals, squares.sum(axis=2), fourths.sum(axis=2))


def step(values: np.ndarray) -> np.ndarray:
    """Above minus below."""
    return values[:, 1] - values[:, 0]


def both(values: np.ndarray) -> np.ndarray:
    """Above plus below."""
    return values[:, 1] + values[:, 0]
