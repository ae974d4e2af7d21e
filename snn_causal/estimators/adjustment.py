"""Removing what covariates explain near the threshold (Calonico, Cattaneo, Farrell and Titiunik 2019)."""

import numpy as np

from .covariates import Covariates
from .inference import jump
from .local import Sides, both
from .options import KERNELS, FitOptions
from .runs import UnitBatch

COLLINEAR = 1e-10  # the share of a covariate's variance that must be its own
SUSPECT_Z = 2.5  # the previous reward is no covariate where it differs this surely across the threshold


class Adjustment:
    """One slope for each covariate, shared by both sides and fitted with the polynomials."""

    def __init__(self, batch: UnitBatch, sides: Sides, covariates: Covariates, options: FitOptions) -> None:
        self.sides, self.options = sides, options
        self.columns, derived = [], []
        suspect = np.zeros(batch.size, bool)
        if "trace" not in batch.source.arrays:
            suspect = _touches_previous_reward(batch, sides)
        for unit, (run, neuron) in enumerate(zip(*batch.units, strict=True)):
            rows = sides.row[sides.bounds[2 * unit] : sides.bounds[2 * unit + 2]]
            windows = rows - run * batch.source.shape[1]
            columns, count = covariates.of(int(run), int(neuron), windows, not suspect[unit])
            self.columns.append(columns)
            derived.append(count)
        self.derived = np.array(derived)

    def apply(self, outcomes: list[np.ndarray], width: np.ndarray) -> list[np.ndarray]:
        """Each outcome less its covariates' part, as fitted within `width`."""
        adjusted = np.array(outcomes)
        for unit, columns in enumerate(self.columns):
            start, middle, stop = self.sides.bounds[2 * unit : 2 * unit + 3]
            stretch = adjusted[:, start:stop]
            above = np.arange(start, stop) >= middle
            slopes = _slopes(
                self.sides.distance[start:stop], above, width[unit], columns, stretch, self.options
            )
            stretch -= np.einsum("ko,kt->ot", slopes, columns)
        return list(adjusted)

    def inflation(self, count: np.ndarray) -> np.ndarray:
        """What each derived covariate's slope adds to the error, and hides from the residuals."""
        windows = both(count) * (1.0 if self.options.kernel == "uniform" else 0.75)  # their effective number
        return np.sqrt((windows + self.derived) / np.maximum(windows - self.derived, 1))


def _touches_previous_reward(batch: UnitBatch, sides: Sides) -> np.ndarray:
    """Whether the spike may have acted on the row before, as where one reward serves a whole trial.

    To leave out a covariate costs only precision, so this test is eager, and uses every window.
    """
    everything = np.full((batch.size, 2), np.inf)
    previous = batch.source.previous_reward.ravel()[sides.row]
    found = jump(sides, previous, (everything, everything), 0, "uniform")
    return abs(found.corrected) > SUSPECT_Z * np.sqrt(both(found.robust.variance))


def _slopes(
    distance: np.ndarray,
    above: np.ndarray,
    width: np.ndarray,
    columns: np.ndarray,
    outcomes: np.ndarray,
    options: FitOptions,
) -> np.ndarray:
    """Over (covariate, outcome). A covariate that the others explain within `width` gets no slope."""
    scaled = distance / np.where(above, width[1], width[0])
    near = np.flatnonzero(scaled < 1)
    slopes = np.zeros((len(columns), len(outcomes)))
    if not near.size:
        return slopes
    linear, square = KERNELS[options.kernel]
    scaled, distance, above = scaled[near], distance[near], above[near]
    powers = [side * distance**power for power in range(options.order + 1) for side in (~above, above)]
    values = np.concatenate([columns[:, near], outcomes[:, near]])
    spans = np.where(np.isinf(width), distance.max(), width)  # each side's kernel integrates to the same
    weights = (1 - scaled * (linear + square * scaled)) / np.where(above, spans[1], spans[0])
    table = np.concatenate([powers, values - values[:, :1]]) * np.sqrt(weights)
    # einsum, not BLAS, whose rounding depends on the number of threads
    gram = np.einsum("it,jt->ij", table, table)
    sizes, kept = gram.diagonal().copy(), []
    for pivot in range(len(gram) - len(outcomes)):
        if gram[pivot, pivot] > COLLINEAR * sizes[pivot]:
            line = gram[pivot] / gram[pivot, pivot]
            gram -= gram[:, pivot, None] * line
            gram[pivot] = line
            kept.append(pivot)
    covariates = np.array([pivot for pivot in kept if pivot >= len(powers)], int)
    slopes[covariates - len(powers)] = gram[covariates, -len(outcomes) :]
    return slopes
