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


def variance(
    sides: Sides, outcome: np.ndarray, kernel: str, main: Fit, power: int, pilot: Fit | None = None
) -> np.ndarray:
    """The HC1 variance of `main`'s coefficient of `power`.

    With a `pilot`, it is the variance after the bias that the pilot implies has been subtracted.
    """
    judge, terms = pilot or main, main.coefficients.shape[-1]
    curves, widths = np.zeros((*main.width.shape, 3, loops.TERMS)), np.empty((*main.width.shape, 2))
    widths[..., 0], widths[..., 1] = main.width, judge.width
    curves[..., 0, :terms] = main.inverse[..., power, :]
    if pilot:
        curves[..., 1, : terms + 1] = -main.leakage[..., power, None] * pilot.inverse[..., terms, :]
        terms += 1
    curves[..., 2, :terms] = judge.coefficients
    total = np.empty(main.width.size)
    loops.loop(loops.sandwich, loops.SANDWICH)(
        sides.distance,
        outcome,
        sides.bounds,
        widths.reshape(-1, 2),
        *KERNELS[kernel],
        curves.reshape(-1, 3, loops.TERMS),
        total,
    )
    count = np.maximum(main.counts, judge.counts)
    return total.reshape(-1, 2) * count / np.where(count > terms, count - terms, np.nan)


def step(values: np.ndarray) -> np.ndarray:
    """Above minus below."""
    return values[:, 1] - values[:, 0]


def both(values: np.ndarray) -> np.ndarray:
    """Above plus below."""
    return values[:, 1] + values[:, 0]


class Jump(NamedTuple):
    """The step at the threshold: conventional, and robust bias-corrected."""

    size: np.ndarray
    se: np.ndarray
    corrected: np.ndarray
    robust_se: np.ndarray
    counts: np.ndarray


def jump(
    sides: Sides, outcome: np.ndarray, width: np.ndarray, bias_width: np.ndarray, order: int, kernel: str
) -> Jump:
    """Calonico, Cattaneo and Titiunik's (2014) estimates: a fit of one order more measures the bias."""
    main = fit(sides, outcome, width, order, kernel)
    pilot = fit(sides, outcome, bias_width, order + 1, kernel)
    size = step(main.coefficients[..., 0])
    return Jump(
        size,
        np.sqrt(both(variance(sides, outcome, kernel, main, 0))),
        size - step(main.leakage[..., 0] * pilot.coefficients[..., -1]),
        np.sqrt(both(variance(sides, outcome, kernel, main, 0, pilot))),
        main.counts,
    )
