"""Removing what covariates explain near the threshold (Calonico, Cattaneo, Farrell and Titiunik 2019)."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .covariates import Covariates
from .inference import jump
from .local import Sides, both
from .options import KERNELS, FitOptions
from .peaks import peak_columns
from .runs import UnitBatch

COLLINEAR = 1e-10  # the share of a covariate's variance that must be its own
SUSPECT_Z = 2.5  # the previous reward is no covariate where it differs this surely across the threshold


class Adjusted(NamedTuple):
    """Outcomes less what covariates explain.

    Covariates that were centred on an estimate of their mean add that estimate's error to an outcome's jump.
    It is the sum of independent parts, whose sizes are `centring`.
    """

    values: np.ndarray  # (window, outcome)
    centring: np.ndarray  # (unit, part, outcome)


@dataclass(frozen=True)
class Adjustment:
    """One slope for each covariate and outcome, fitted with the polynomials.

    The slopes are linear in the outcome, so what finds them is worked out once for all outcomes.
    """

    sides: Sides
    options: FitOptions
    columns: list[np.ndarray]  # each unit's covariates, over (covariate, window)
    derived: np.ndarray  # how many of them cost a degree of freedom
    centrings: list[np.ndarray]  # of each unit's last covariates, as in `PeakColumns`
    influences: list[np.ndarray]  # once fitted: each window's weight in each slope

    @classmethod
    def of(
        cls,
        batch: UnitBatch,
        sides: Sides,
        covariates: Covariates,
        options: FitOptions,
        centring_width: np.ndarray,
    ) -> Adjustment:
        """With each unit's covariates in the windows of `sides`, not yet fitted."""
        columns, derived, centrings = [], [], []
        suspect = np.zeros(batch.size, bool)
        if "trace" not in batch.source.arrays:
            suspect = _touches_previous_reward(batch, sides)
        for unit, (run, neuron) in enumerate(zip(*batch.units, strict=True)):
            windows = sides.row[sides.of_unit(unit)] - run * batch.source.shape[1]
            own, count = covariates.of(int(run), int(neuron), windows, not suspect[unit])
            centring = np.empty((0, 0))
            if "peak_step" in batch.source.arrays:
                more, centring = peak_columns(batch.source, run, neuron, windows, centring_width[unit])
                own, count = np.vstack([own, more]), count + len(more)
            centrings.append(centring)
            columns.append(own)
            derived.append(count)
        return cls(sides, options, columns, np.array(derived), centrings, [])

    def fitted(self, sides: Sides, kept: np.ndarray | slice, width: np.ndarray) -> Adjustment:
        """For the `kept` windows, which make up `sides`, with slopes from those within `width`."""
        columns, influences = [], []
        for unit, whole in enumerate(self.columns):
            own = sides.of_unit(unit)
            columns.append(
                whole if isinstance(kept, slice) else whole[:, kept[own] - self.sides.bounds[2 * unit]]
            )
            above = np.arange(own.start, own.stop) >= sides.bounds[2 * unit + 1]
            influences.append(_influences(sides.distance[own], above, width[unit], columns[-1], self.options))
        return replace(self, sides=sides, columns=columns, influences=influences)

    def apply(self, outcomes: np.ndarray) -> Adjusted:
        """Outcomes over (window, outcome), each less its covariates' part."""
        adjusted = outcomes.T.copy()
        errors = np.zeros((len(self.columns), max(map(len, self.centrings)), len(adjusted)))
        for unit, (columns, influence) in enumerate(zip(self.columns, self.influences, strict=True)):
            stretch = adjusted[:, self.sides.of_unit(unit)]
            # einsum, not BLAS, whose rounding depends on the number of threads
            slopes = np.einsum("kt,ot->ko", influence, stretch - stretch[:, :1])
            stretch -= np.einsum("ko,kt->ot", slopes, columns)
            if centred := len(self.centrings[unit]):
                errors[unit, :centred] = np.einsum("pk,ko->po", self.centrings[unit], slopes[-centred:])
        return Adjusted(np.ascontiguousarray(adjusted.T), errors)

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


def _influences(
    distance: np.ndarray, above: np.ndarray, width: np.ndarray, columns: np.ndarray, options: FitOptions
) -> np.ndarray:
    """Over (covariate, window). A covariate that the others explain within `width` gets no slope."""
    scaled = distance / np.where(above, width[1], width[0])
    near = np.flatnonzero(scaled < 1)
    influences = np.zeros(columns.shape)
    if not near.size:
        return influences
    linear, square = KERNELS[options.kernel]
    scaled, distance, above = scaled[near], distance[near], above[near]
    powers = [side * distance**power for power in range(options.order + 1) for side in (~above, above)]
    spans = np.where(np.isinf(width), distance.max(), width)  # each side's kernel integrates to the same
    weights = (1 - scaled * (linear + square * scaled)) / np.where(above, spans[1], spans[0])
    values = columns.take(near, axis=1)
    table = np.concatenate([powers, values - values[:, :1]])
    weighted = table * weights
    inverse = _inverse(np.einsum("it,jt->ij", weighted, table))
    influences[:, near] = np.einsum("kj,jt->kt", inverse[len(powers) :], weighted)
    return influences


def _inverse(gram: np.ndarray) -> np.ndarray:
    """By Gauss-Jordan elimination, with zeros for each column that the earlier ones explain."""
    size = len(gram)
    table, kept = np.hstack([gram, np.eye(size)]), np.zeros(size, bool)
    for pivot in range(size):
        if table[pivot, pivot] > COLLINEAR * gram[pivot, pivot]:
            line = table[pivot] / table[pivot, pivot]
            table -= table[:, pivot, None] * line
            table[pivot], kept[pivot] = line, True
    return table[:, size:] * kept[:, None]
