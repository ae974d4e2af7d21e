"""The design of one batch: each unit's bandwidth and windows, sharp or fuzzy, plain or adjusted."""

import numpy as np

from .adjustment import Adjusted, Adjustment
from .bandwidth import CLOSER, bend_z, narrowest_optimum
from .covariates import Covariates
from .first_stage import FirstStage
from .guides import guides_of, heeded
from .inference import jump
from .local import Sides
from .options import FitOptions
from .runs import UnitBatch
from .survey import Survey, in_order, survey, undecided_values

BEND_Z, STILL_BENT_Z, MOST_NARROWINGS = 3.0, 2.0, 3
CENTRING = 1.0  # pilot bandwidths, within which a covariate's mean at the threshold is found


class Design:
    """Chooses how each unit of a batch is fitted, and keeps what the checks need.

    Attributes
    ----------
    sides : Sides
        The windows that the final fits read.
    width, widths
        The bandwidth over (unit, side); and that together with the bias correction's.
    first_stage : FirstStage or None
        Of spiking, if that ever disagrees with crossing.
    guides, ratios, jumps : lists
        For each guide: its values in `sides`, adjusted and as a sharp problem; the ratio that the first
        stage took out of them; and their jump.
    bent : bool array over (unit, target)
        Where a closer look contradicts even the narrowest bandwidth.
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
        self._guides = guides_of(batch, self._all)[: 1 if options.bandwidth else None]
        self._spiked = (batch.at("spikes", self._all) > 0).astype(np.float64) if self.fuzzy.any() else None
        self._whole_adjustment = None
        if covariates:
            centring_width = reach.min(axis=1) if options.bandwidth else CENTRING * self.drive.pilot()
            self._whole_adjustment = Adjustment.of(batch, self._all, covariates, options, centring_width)
        self.bent = np.zeros((batch.size, batch.source.outcomes.targets), bool)
        if options.bandwidth:
            self._fit(reach, reach)
        else:
            self._fit_automatically()
        del self._all, self._guides, self._spiked, self._whole_adjustment

    def _survey_drive(self) -> None:
        """With no spikes to say on which side they lie, leave out windows rounded to near the threshold."""
        recorded = "spikes" in self.batch.source.arrays
        if recorded and self.options.bandwidth and not self.options.check:
            return  # nothing reads the survey
        self.whole_drive = self.drive = self._survey()
        undecided = np.nan if recorded else undecided_values(self.drive.ordered)
        if not np.isnan(undecided).all():
            self.margin[(self.margin[..., None] == np.expand_dims(undecided, 1)).any(axis=2)] = np.nan
            self.drive = self._survey()

    def _survey(self) -> Survey:
        source = self.batch.source
        return survey(in_order(self.margin, source.threshold[self.batch.units], source.arrays["drive"].dtype))

    def _fit_automatically(self) -> None:
        """At the optimal bandwidth, narrowed for as long as a closer look contradicts it."""
        order, kernel = self.options.order, self.options.kernel
        start = self.drive.bounded(self.drive.pilot(kernel))
        have_a_say = heeded(self._guides, self._all, start)
        self._sharpen(self._all, slice(None), start)
        width, bias_width = narrowest_optimum(self._all, self.guides, have_a_say, self.drive, order, kernel)
        bent = np.zeros((len(self.guides), self.batch.size), bool)
        for narrowings in range(MOST_NARROWINGS + 1):
            self._fit(width, bias_width)
            bends = [
                bend_z(self.batch.source, self.sides, guide, found, self.drive, kernel)
                for guide, found in zip(self.guides, self.jumps, strict=True)
            ]
            bent = have_a_say & (np.array(bends) > np.where(bent, STILL_BENT_Z, BEND_Z))
            if not bent.any() or narrowings == MOST_NARROWINGS:
                break
            factor = np.where(bent.any(axis=0), CLOSER, 1.0)
            width, bias_width = (self.drive.bounded(factor * each[:, 0]) for each in (width, bias_width))
        for guide, units in zip(self._guides, bent, strict=True):
            self.bent[units, guide.targets] = True

    def _fit(self, width: np.ndarray, bias_width: np.ndarray) -> None:
        order, kernel = self.options.order, self.options.kernel
        self.widths = width, bias_width
        sides, kept = self._all.within(bias_width)
        self._sharpen(sides, kept, width)
        self.jumps = [jump(self.sides, guide, self.widths, order, kernel) for guide in self.guides]
        self.counts = self.jumps[0].main.counts

    def _sharpen(self, sides: Sides, kept: np.ndarray | slice, width: np.ndarray) -> None:
        """Adjust the guides within `width`, and make a sharp problem of each, in the `kept` windows."""
        self.sides, self.width = sides, width
        self._adjustment = self._whole_adjustment and self._whole_adjustment.fitted(sides, kept, width)
        self.spiked = None if self._spiked is None else self._spiked[kept]
        self.first_stage = None
        if self.spiked is not None:
            treatment = self.adjusted(self.spiked[:, None])
            self.first_stage = FirstStage(sides, treatment, self.fuzzy, width, self.options)
        self.guides, self.ratios = [], []
        for guide in self._guides:
            sharp, ratio = self.adjusted(guide.values[kept, None]), np.zeros((self.batch.size, 1))
            if self.first_stage:
                sharp, ratio = self.first_stage.linearised(sharp)
            self.guides.append(sharp.values[:, 0])
            self.ratios.append(ratio[:, 0])

    def adjusted(self, outcomes: np.ndarray) -> Adjusted:
        """Outcomes over (window of `sides`, outcome), less what the covariates explain."""
        if self._adjustment:
            return self._adjustment.apply(outcomes)
        return Adjusted(outcomes, np.empty((self.batch.size, 0, outcomes.shape[1])))

    @property
    def inflation(self) -> np.ndarray:
        """The factor by which fitting the covariates' slopes widens each unit's errors."""
        adjustment = self._adjustment
        return adjustment.inflation(self.counts) if adjustment else np.ones(self.batch.size)

    @property
    def spiking_jump(self) -> tuple[np.ndarray, np.ndarray]:
        """The jump in the chance of a spike, and its error."""
        if self.first_stage:
            return self.first_stage.size, self.first_stage.se
        return np.ones(self.batch.size), np.zeros(self.batch.size)
