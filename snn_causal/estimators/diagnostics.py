"""What is measured of a design for its checks. Each is worked out once, when it is first read."""

from functools import cached_property

import numpy as np

from .adjustment import Adjustment
from .covariates import Covariates
from .density import Density, density_jump
from .dependence import NOTABLE_Z, z_scores
from .design import Design
from .effects import Effects
from .inference import Jump, jump
from .local import Sides, both, weighted_residuals
from .neighbours import Closest, Neighbours
from .sharpness import Sharpness, sharpness


class Diagnostics:
    """Each property has a value for each unit of the design's batch, unless it says otherwise."""

    def __init__(
        self, design: Design, effects: Effects, covariates: Covariates | None, neighbours: Neighbours | None
    ) -> None:
        self.design, self.effects = design, effects
        self.batch, self.source = design.batch, design.batch.source
        self.covariates, self._neighbours = covariates, neighbours

    def _jump(self, outcome: np.ndarray) -> Jump:
        design = self.design
        return jump(design.sides, outcome, design.widths, design.options.order, design.options.kernel)

    def _jump_z(self, outcome: np.ndarray) -> np.ndarray:
        """The bias-corrected jump of another outcome, in standard errors. 0 where it does not vary."""
        sides, found = self.design.sides, self._jump(outcome)
        rounding = 1e-9 * both(sides.sums(abs(outcome))) / both(found.pilot.counts)
        z = z_scores(self.source, sides, found.corrected, found.robust.each)
        return np.where(abs(found.corrected) <= rounding, 0.0, z)

    @cached_property
    def density(self) -> Density:
        return density_jump(self.design.whole_drive)

    @cached_property
    def first_stage_z(self) -> np.ndarray:
        """The bias-corrected jump in the chance of a spike, which is small where that only rises steeply."""
        if self.design.spiked is None:
            return np.full(self.batch.size, np.inf)
        return np.where(self.design.fuzzy, self._jump_z(self.design.spiked), np.inf)

    @cached_property
    def is_the_spike(self) -> np.ndarray:
        """Over (unit, horizon, target): where the outcome is the spike itself, and so needs no noise."""
        design, effects, outcomes = self.design, self.effects, self.source.outcomes
        found = np.zeros(effects.effect.shape, bool)
        if design.options.outcome == "spikes":
            own_window = outcomes.spans == 1
            if outcomes.episodes:  # or an episode's last
                later = outcomes.episodes.stop.ravel()[design.sides.row] > design.sides.row + 1
                own_window = own_window | (both(design.sides.sums(later)) == 0)[:, None]
            found[np.arange(self.batch.size), :, self.batch.units[1]] = own_window | design.options.per_spike
        for unit, horizon, target in np.argwhere((effects.events == 0) & (effects.usual_step != 0) & ~found):
            sums = outcomes.sums.at(self.batch.rows[unit], outcomes.spans[horizon], target)
            below, above = sums[design.margin[unit] <= 0], sums[design.margin[unit] > 0]
            found[unit, horizon, target] = below.size and above.size and np.ptp(below) == np.ptp(above) == 0
        return found

    @cached_property
    def sharpness(self) -> Sharpness | None:
        """Over (unit, horizon, target). None where the spikes themselves show how sharp the threshold is."""
        if "spikes" in self.source.arrays:
            return None
        design, outcomes, effects = self.design, self.source.outcomes, self.effects
        spread = design.drive.spread
        reach = np.column_stack([spread, spread])
        sides, adjustment = self.batch.sides(design.margin, reach), None
        if self.covariates:
            adjustment = Adjustment.of(self.batch, sides, self.covariates, design.options, spread)
            adjustment = adjustment.fitted(sides, slice(None), np.minimum(design.width, reach))
        dependence = np.maximum(effects.errors.design_effect, 1)
        cells = np.empty((len(Sharpness._fields), *effects.effect.shape))
        for horizon, target in np.ndindex(cells.shape[2:]):
            sums = outcomes.sums.at(sides.row, outcomes.spans[horizon], target)
            if adjustment:
                sums = adjustment.apply(sums[:, None]).values[:, 0]
            cells[..., horizon, target] = sharpness(sides, sums, spread, dependence[:, horizon, target])
        found = Sharpness(*cells)
        divisor = effects.net_spikes if design.options.per_spike else 1.0
        return found._replace(
            shift=found.shift / divisor, least=found.least / divisor, greatest=found.greatest / divisor
        )

    @cached_property
    def closest(self) -> Closest | None:
        if not self._neighbours:
            return None
        width = self.design.width / max(self.design.options.order, 1)  # a parabola sees twice as finely
        return self._neighbours.closest(self.batch, self.design.sides, width)

    def _crossed_before(self, sides: Sides) -> np.ndarray:
        """In each window, whether the neuron crossed in the one whose reward is `previous_reward`."""
        run, neuron = self.batch.units
        back = sides.spread(self.source.look_back[run])
        recorded = sides.row % self.source.replicate_length >= back
        threshold = sides.spread(self.source.threshold[run, neuron])
        return 1.0 * (recorded & (self.batch.at("drive", sides, back * recorded) > threshold))

    @cached_property
    def _sticky_z(self) -> np.ndarray:
        """The jump in the previous window's crossing: a slow drive tends to stay on its side.

        It is measured in the pilot's band, since the bandwidth would shrink until the jump only just hid.
        """
        drive = self.design.drive
        width = drive.bounded(drive.pilot())
        sides = self.batch.sides(self.design.margin, width)
        found = jump(sides, self._crossed_before(sides), (width, width), 1, "triangular")
        return found.corrected / np.sqrt(both(found.robust.variance))

    @cached_property
    def placebo_z(self) -> np.ndarray:
        """The jump in the previous reward, which no spike can cause.

        Where the previous crossing jumps too, that spike's own effect is taken out.
        """
        sides = self.design.sides
        previous = self.source.previous_reward.ravel()[sides.row]
        z = self._jump_z(previous)
        if self.source.outcomes.episodes:
            return z
        if (notable := abs(z) > NOTABLE_Z).any() and (sticky := notable & (self._sticky_z > NOTABLE_Z)).any():
            own_effect = sides.spread(self._own_window_jump()) * self._crossed_before(sides)
            z = np.where(sticky, self._jump_z(previous - own_effect), z)
        return z

    def _own_window_jump(self) -> np.ndarray:
        """The jump in the overall outcome of the crossing's own window."""
        design, outcomes = self.design, self.source.outcomes
        if outcomes.targets == 1 and outcomes.spans.min() == 1:  # then the first guide is that, less noise
            return (design.ratios[0] + design.jumps[0].size) * design.spiking_jump[0]
        return self._jump(outcomes.overall.ravel()[design.sides.row]).size

    @cached_property
    def carry_over_z(self) -> np.ndarray:
        """The lesser of two findings: that the previous crossing jumps too, and that it moves a guide."""
        design, sides, kernel = self.design, self.design.sides, self.design.options.kernel
        if not (self._sticky_z > NOTABLE_Z).any():
            return self._sticky_z
        crossed = self._crossed_before(sides)
        of_crossing = weighted_residuals(sides, crossed, kernel, self._jump(crossed).pilot)
        moves = np.full(self.batch.size, np.nan)
        for guide, found in zip(design.guides, design.jumps, strict=True):
            products = of_crossing.each * weighted_residuals(sides, guide, kernel, found.pilot).each
            moves = np.fmax(moves, abs(both(sides.sums(products))) / np.sqrt(both(sides.sums(products**2))))
        return np.minimum(self._sticky_z, moves)

    @cached_property
    def covariate_z(self) -> np.ndarray:
        """Over (unit, column): the jump in each of the user's covariates."""
        if not self.covariates or not self.covariates.named.size:
            return np.zeros((self.batch.size, 1))
        columns = self.covariates.named.reshape(-1, self.covariates.named.shape[2])[self.design.sides.row]
        return np.column_stack([self._jump_z(np.ascontiguousarray(column)) for column in columns.T])
