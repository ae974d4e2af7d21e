"""The discontinuity fit of one batch: sharp or fuzzy, plain or adjusted, with its interval."""

from typing import NamedTuple

import numpy as np

from .adjustment import Adjustment
from .bandwidth import CLOSER, bend_z, optimal_widths
from .covariates import Covariates
from .dependence import errors_of_sums
from .inference import jump, score_series, student_95
from .local import Sides, both, fit, scores, step
from .options import FitOptions
from .runs import UnitBatch
from .survey import in_order, survey, undecided_values

NO_FIRST_STAGE = 1e-9
BEND_Z, STILL_BENT_Z, MOST_NARROWINGS = 3.0, 2.0, 3
ROUNDING = 1e-12  # of an estimate, so that an interval with no noise still holds its truth


class Sharpened(NamedTuple):
    """A sharp problem: the effect is `ratio` plus the jump in `outcome`."""

    outcome: np.ndarray
    ratio: np.ndarray
    first_stage: np.ndarray
    first_stage_se: np.ndarray


class Design:
    """Fits each unit of a batch, and keeps what the checks need.

    `sides` holds the windows that the final fits read, and `reward` and `sharp.outcome` follow it.
    """

    def __init__(self, batch: UnitBatch, options: FitOptions, covariates: Covariates | None) -> None:
        self.batch, self.options = batch, options
        self.margin, self.fuzzy = batch.margins()
        self._survey_drive()
        if options.bandwidth:
            reach = np.tile(options.bandwidth, (batch.size, 1))
        else:
            reach = self.drive.bounded(self.drive.widest)
        self._all = batch.sides(self.margin, reach)
        self._outcomes = [batch.source.reward.ravel()[self._all.row]]
        if self.fuzzy.any():
            self._outcomes.append((batch.at("spikes", self._all) > 0).astype(np.float64))
        self._adjustment = Adjustment(batch, self._all, covariates, options) if covariates else None
        self.bent = np.zeros(batch.size, bool)
        if options.bandwidth:
            self._fit(reach, reach)
        else:
            self._fit_automatically()
        del self._all, self._outcomes
        self._find_interval()

    def _survey_drive(self) -> None:
        """With no spikes to say on which side they lie, leave out windows rounded to near the threshold."""
        recorded = "spikes" in self.batch.source.arrays
        if recorded and self.options.bandwidth and not self.options.check:
            return  # nothing reads the survey
        self.whole_drive = self.drive = survey(in_order(self.margin))
        undecided = np.nan if recorded else undecided_values(self.drive.ordered)
        if not np.isnan(undecided).all():
            self.margin[(self.margin[..., None] == np.expand_dims(undecided, 1)).any(axis=2)] = np.nan
            self.drive = survey(in_order(self.margin))

    def _fit_automatically(self) -> None:
        """At the optimal bandwidth, narrowed for as long as a closer look contradicts it."""
        order, kernel = self.options.order, self.options.kernel
        start = self.drive.bounded(self.drive.pilot(kernel))
        rough = self._sharpened(self._all, self._adjusted(start), start)
        width, bias_width = optimal_widths(self._all, rough.outcome, self.drive, order, kernel)
        for narrowings in range(MOST_NARROWINGS + 1):
            self._fit(width, bias_width)
            bend = bend_z(self.batch.source, self.sides, self.sharp.outcome, self.jump, self.drive, kernel)
            self.bent = bend > np.where(self.bent, STILL_BENT_Z, BEND_Z)
            if not self.bent.any() or narrowings == MOST_NARROWINGS:
                break
            factor = np.where(self.bent, CLOSER, 1.0)
            width, bias_width = (self.drive.bounded(factor * each[:, 0]) for each in (width, bias_width))

    def _fit(self, width: np.ndarray, bias_width: np.ndarray) -> None:
        self.width, self.widths = width, (width, bias_width)
        self.sides, kept = self._all.within(bias_width)
        outcomes = [each[kept] for each in self._outcomes]
        self.reward, self.spiked = outcomes[0], outcomes[1] if self.fuzzy.any() else None
        if self._adjustment:
            outcomes = [each[kept] for each in self._adjusted(width)]
        self.sharp = self._sharpened(self.sides, outcomes, width)
        self.jump = jump(self.sides, self.sharp.outcome, self.widths, self.options.order, self.options.kernel)
        self.counts = self.jump.main.counts

    def _adjusted(self, width: np.ndarray) -> list[np.ndarray]:
        return self._adjustment.apply(self._outcomes, width) if self._adjustment else self._outcomes

    def _sharpened(self, sides: Sides, outcomes: list[np.ndarray], width: np.ndarray) -> Sharpened:
        """Linearise the fuzzy estimate, reward's jump over spiking's, about its value."""
        if len(outcomes) == 1:
            return Sharpened(outcomes[0], np.zeros(len(width)), np.ones(len(width)), np.zeros(len(width)))
        reward, spiked = outcomes
        order, kernel = self.options.order, self.options.kernel
        of_reward, of_spiking = (fit(sides, each, width, order, kernel) for each in outcomes)
        first_stage = np.where(self.fuzzy, step(of_spiking.coefficients[..., 0]), 1.0)
        variance = np.where(self.fuzzy, both(scores(sides, spiked, kernel, of_spiking, 0).variance), 0.0)
        divisor = np.where(abs(first_stage) > NO_FIRST_STAGE, first_stage, np.nan)
        ratio = np.where(self.fuzzy, step(of_reward.coefficients[..., 0]) / divisor, 0.0)
        outcome = (reward - sides.spread(ratio) * spiked) / sides.spread(divisor)
        return Sharpened(outcome, ratio, first_stage, np.sqrt(variance))

    def _find_interval(self) -> None:
        options = self.options
        source = self.batch.source
        # Traces carry over from window to window. A plain fit at a given bandwidth stays the textbook's.
        expected = "trace" in source.arrays and (options.adjust or not options.bandwidth)
        series = score_series(self.jump, self.sides, self.sharp.outcome, options.kernel)
        self.errors = errors_of_sums(source, self.sides, series, expected)
        inflation = self._adjustment.inflation(self.counts) if self._adjustment else 1.0
        freedom = np.maximum(self.errors.blocks - 1, 1)
        if not options.bandwidth:
            freedom = np.minimum(freedom, self.jump.freedom)
        self.effect = self.sharp.ratio + self.jump.size
        self.se = inflation * self.errors.se
        self.centre = self.sharp.ratio + self.jump.corrected
        self.reach = student_95(freedom) * inflation * self.errors.robust_se + ROUNDING * abs(self.effect)
