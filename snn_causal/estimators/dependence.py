"""Standard errors where windows are not independent.

An estimate's error is a sum of scores, one for each window. If windows are independent, its variance is
the sum of their squares. If they are alike within blocks, it is the sum of the squares of the blocks' sums.

Where the user names clusters, those are the blocks. Otherwise blocks of 8, 32, 128, ... consecutive windows
are tried in turn, and then whole replicates. A size is adopted only if its parts are alike beyond chance, so
independent windows keep their plain errors. Sums over a horizon overlap, so they start from blocks that are
longer than it.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..support.memory import aligned
from . import blocks
from .local import Sides
from .loops import loop
from .runs import Runs
from .tiles import POWERS, OutcomeTile, tile_loop

NOTABLE_Z = 2.0
HORIZONS_A_BLOCK = 2  # at least


class Errors(NamedTuple):
    """For each unit and outcome."""

    robust_se: np.ndarray  # of the interval's centre
    se: np.ndarray  # of the estimate
    blocks: np.ndarray  # the effective number of independent blocks; infinite if every window is its own
    design_effect: np.ndarray  # the first variance, over what it would be with independent windows
    freedom: np.ndarray  # Satterthwaite's degrees of freedom: few, where few windows dominate the error
    witness_se: np.ndarray  # of the witness in `Residuals`, as if it had the centre's design effect

    @classmethod
    def of(cls, variances: np.ndarray) -> Errors:
        """From the results of `Blocking.variances`, which may have more axes after the second."""
        robust, plain, count, independent, fourths, witness = variances.swapaxes(0, 1)
        ratio = np.where(independent > 0, robust / independent, 1.0)
        freedom = np.fmax(2 * independent**2 / fourths, 2)
        return cls(np.sqrt(robust), np.sqrt(plain), count, ratio, freedom, np.sqrt(ratio * witness))


class Residuals(NamedTuple):
    """Three scores for each window and outcome, each a weight times the residual from a polynomial.

    They are those of the interval's centre, of the estimate, and of a witness. The witness's weights have
    one sign on each side, so dependence shows sooner in it. The estimate takes the main fit's residuals,
    and the other two the pilot's.
    """

    tile: OutcomeTile
    weights: np.ndarray  # (score, window), negated below the threshold
    main: np.ndarray  # coefficients over (stretch, power, outcome)
    pilot: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray) -> Residuals:
        """From ready scores over windows, or (window, outcome), which then serve as all three."""
        tile = OutcomeTile.of(scores)
        no_curve = np.empty((1, 0, tile.width))
        return cls(tile, np.ones((3, len(scores))), no_curve, no_curve)


class Blocking:
    """Each unit's windows in the order of their blocks, which serves every outcome."""

    def __init__(self, runs: Runs, sides: Sides, by_name: bool = True) -> None:
        self.runs, self.sides, self.length = runs, sides, runs.replicate_length
        self.named = by_name and "cluster" in runs.arrays
        self.most_blocks = np.diff(sides.bounds[::2]).max()
        if self.named:
            labels = runs.arrays["cluster"].ravel()[sides.row].astype(np.int64)
            units = sides.spread(np.arange(len(sides.bounds) // 2))
            self.order = np.argsort(units << 32 | labels, kind="stable").astype(np.int32)
            self.keys, self.largest = labels[self.order].astype(np.int32), blocks.SMALLEST
            return
        self.largest = max((self.length - 1).bit_length(), blocks.SMALLEST)
        in_a_run = (runs.shape[1] >> blocks.SMALLEST) + runs.shape[1] // self.length
        self.most_blocks = min(self.most_blocks, in_a_run)
        self.order, self.keys = np.empty((2, len(sides.row)), np.int32)
        merge = loop(blocks.in_time_order, blocks.ORDER)
        merge(sides.row, sides.bounds, self.length, self.largest, self.order, self.keys)

    def variances(self, residuals: Residuals, expected: bool = False, overlap: int = 1) -> np.ndarray:
        """What `Errors.of` needs, over (unit, kind, outcome), for each unit's sum of scores.

        Where dependence is `expected`, less evidence of it will do. `overlap` is the horizon in windows.
        """
        tile, weights, main, pilot = residuals
        least = int(HORIZONS_A_BLOCK * overlap - 1).bit_length() if overlap > 1 or self.named else 0
        rule = self.length, self.largest, least, blocks.LIKELY_Z if expected else blocks.SURE_Z
        stretches = len(self.sides.bounds) - 1
        curves = aligned((stretches, blocks.CURVES, tile.width), float)
        curves[:, : main.shape[1]] = main
        curves[:, POWERS - 1 :][:, : pilot.shape[1]] = pilot
        scores = (*tile, self.sides.distance, weights, curves.reshape(-1, tile.width))
        scratch = (
            aligned((self.most_blocks * blocks.RECORD, tile.width), float),
            np.empty((self.most_blocks, 2), np.int32),  # each block's number, and its count of windows
            np.empty((blocks.TOTALS, tile.width)),
        )
        found = np.empty((len(self.sides.bounds) // 2, blocks.FOUND, tile.width))
        climb = tile_loop(blocks.climb, blocks.CLIMB, tile.width)
        climb(scores, self.sides.bounds, self.order, self.keys, rule, scratch, found)
        if self.named and overlap > 1:  # the sums overlap whether or not the clusters are consecutive
            in_time = self._in_time.variances(residuals, expected, overlap)
            larger = in_time[:, blocks.ROBUST, None] > found[:, blocks.ROBUST, None]
            return np.where(larger & (in_time[:, blocks.BLOCKS, None] >= blocks.MANY_BLOCKS), in_time, found)
        return found

    @cached_property
    def _in_time(self) -> Blocking:
        return Blocking(self.runs, self.sides, by_name=False)


def z_scores(runs: Runs, sides: Sides, value: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """A diagnostic in standard errors, given its scores. Dependence is sought only in a notable one."""
    se = np.sqrt(sides.sums(scores**2).sum(axis=1))
    notable = abs(value) > NOTABLE_Z * se
    if notable.any():
        theirs, kept = sides.of_units(notable)
        residuals = Residuals.of(scores[kept] * theirs.signs())
        se[notable] = np.fmax(se[notable], Errors.of(Blocking(runs, theirs).variances(residuals)).se[:, 0])
    return value / se
