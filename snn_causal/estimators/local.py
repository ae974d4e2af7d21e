"""Local polynomial fits on both sides of many thresholds at once.

A unit is one neuron in one run. Results lie over (unit, side), with side 0 below the threshold.
Polynomials are in the distance from the threshold, so both sides are treated alike.
"""

from typing import Any, NamedTuple

import numpy as np

from . import loops
from .options import KERNELS


class Sides(NamedTuple):
    """The windows near each unit's threshold, in one stretch for each (unit, side)."""

    distance: np.ndarray
    row: np.ndarray  # in the flattened (run, window) table; it rises within a stretch
    bounds: np.ndarray  # where the stretches start and end

    def spread(self, values: np.ndarray) -> np.ndarray:
        """At each window, the value of its unit, or of its (unit, side)."""
        return np.repeat(values.ravel(), np.diff(self.bounds if values.ndim == 2 else self.bounds[::2]))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """The sum of a value for each window, over (unit, side)."""
        totals = np.add.reduceat(np.append(values, 0.0), self.bounds)[:-1]
        return np.where(np.diff(self.bounds) > 0, totals, 0.0).reshape(-1, 2)

    def signs(self) -> np.ndarray:
        """At each window, -1 below the threshold and 1 above."""
        return np.repeat(np.resize([-1.0, 1.0], len(self.bounds) - 1), np.diff(self.bounds))

    def of_unit(self, unit: int) -> slice:
        """Where one unit's windows lie."""
        return slice(self.bounds[2 * unit], self.bounds[2 * unit + 2])

    def of_units(self, chosen: np.ndarray) -> tuple[Sides, np.ndarray]:
        """The sides of the units that a mask has `chosen`, and where their windows lie among these."""
        kept, lengths = np.flatnonzero(self.spread(chosen)), np.diff(self.bounds).reshape(-1, 2)[chosen]
        return Sides(self.distance[kept], self.row[kept], np.append(0, lengths.cumsum())), kept

    def within(self, width: np.ndarray) -> tuple[Sides, np.ndarray]:
        """The windows within `width` of the threshold, and where they lie among these."""
        kept = np.flatnonzero(self.distance < self.spread(width))
        return Sides(self.distance[kept], self.row[kept], np.searchsorted(kept, self.bounds)), kept


class Fit(NamedTuple):
    """One weighted polynomial for each (unit, side)."""

    width: np.ndarray
    counts: np.ndarray
    inverse: np.ndarray  # of the Gram matrix: row k, times the kernel, is coefficient k's influence
    coefficients: np.ndarray
    leakage: np.ndarray  # each coefficient's bias for a unit coefficient of the next power


class Scores(NamedTuple):
    """The windows' shares in an estimate's error."""

    each: np.ndarray
    variance: np.ndarray  # the sum of their squares, over (unit, side)


def split(margin: np.ndarray, reach: np.ndarray, first_row: np.ndarray) -> Sides:
    """Sort the windows of `margin`, over (unit, window), into sides. Those beyond `reach` are left out."""
    units = len(margin)
    distance, row = np.empty(margin.size + 1), np.empty(margin.size + 1, np.int64)
    bounds = np.zeros(2 * units + 1, np.int64)
    loops.loop(loops.split, loops.SPLIT)(margin, reach, first_row, distance, row, bounds)
    return Sides(distance[: bounds[-1]], row[: bounds[-1]], bounds)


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


def kernel_curve(
    sides: Sides, kernel: str, width: np.ndarray, curves: np.ndarray, out: Any = None
) -> np.ndarray:
    """At each window, the kernel times a polynomial with coefficients over (unit, side, power).

    With a row of a fit's `inverse`, these are the weights that give one coefficient for any outcome.
    """
    padded, found = np.zeros((width.size, loops.TERMS)), np.empty(len(sides.row)) if out is None else out
    padded[:, : curves.shape[-1]] = curves.reshape(width.size, -1)
    loops.loop(loops.kernel_curve, loops.KERNEL_CURVE)(
        sides.distance, sides.bounds, width.ravel(), *KERNELS[kernel], padded, found
    )
    return found


def hc1(counts: np.ndarray, terms: int) -> np.ndarray:
    """The factor on scores that makes up for the residuals' share in a fit of `terms` coefficients."""
    return np.sqrt(counts / np.where(counts > terms, counts - terms, np.nan))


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
    curves[..., :2, :] *= hc1(counts, terms)[..., None, None]
    each, sums, flat = np.empty(len(outcome)), np.empty(counts.size), curves.reshape(-1, 3, loops.TERMS)
    loops.loop(loops.sandwich, loops.SANDWICH)(
        sides.distance, outcome, sides.bounds, widths.reshape(-1, 2), *KERNELS[kernel], flat, each, sums
    )
    return Scores(each, sums.reshape(-1, 2))


def weighted_residuals(sides: Sides, outcome: np.ndarray, kernel: str, fitted: Fit) -> Scores:
    """Each window's residual times its share of its side's kernel weight: the scores of a local mean."""
    level = fit(sides, outcome, fitted.width, 0, kernel)
    inverse = np.zeros_like(fitted.inverse)
    inverse[..., 0, 0] = level.inverse[..., 0, 0]
    return scores(sides, outcome, kernel, fitted._replace(inverse=inverse), 0)


def step(values: np.ndarray) -> np.ndarray:
    """Above minus below."""
    return values[:, 1] - values[:, 0]


def both(values: np.ndarray) -> np.ndarray:
    """Above plus below."""
    return values[:, 1] + values[:, 0]
