"""What is measured of a design for its checks. Each is worked out once, when it is first read."""

from functools import cached_property

import numpy as np

from .covariates import Covariates
from .density import Density, density_jump
from .dependence import NOTABLE_Z, z_scores
from .design import Design
from .inference import Jump, jump
from .local import Sides, both, weighted_residuals
from .neighbours import Closest, Neighbours
from .sharpness import Sharpness, sharpness


class Diagnostics:
    """Each property has a value for each unit of the design's batch."""

    def __init__(self, design: Design, covariates: Covariates | None, neighbours: Neighbours | None) -> None:
        self.design, self.batch, self.source = design, design.batch, design.batch.source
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
    def events(self) -> np.ndarray:
        """How many windows within the bandwidth have another reward than their side's commonest.

        It is exact where one value fills most of a side, which is where it matters.
        """
        sides, reward = self.design.sides, np.append(self.design.reward, np.nan)
        inside = sides.distance < sides.spread(self.design.width)
        starts, lengths = sides.bounds[:-1], np.diff(sides.bounds)
        samples = reward[starts[:, None] + (lengths[:, None] * np.arange(15)) // 15]
        commonest = np.median(samples, axis=1).reshape(-1, 2)
        return both(sides.sums(inside & (reward[:-1] != sides.spread(commonest))))

    def reward_is_spiking(self, unit: int) -> bool:
        """Whether the reward has one value in all windows below the threshold, and another in all above."""
        reward = self.batch.by_unit(self.source.reward)[unit]
        below, above = reward[self.design.margin[unit] <= 0], reward[self.design.margin[unit] > 0]
        return bool(
            below.size and above.size and np.ptp(below) == np.ptp(above) == 0 and below[0] != above[0]
        )

    @cached_property
    def sharpness(self) -> Sharpness:
        spread = self.design.drive.spread
        if "spikes" in self.source.arrays:
            return Sharpness(*np.zeros((len(Sharpness._fields), self.batch.size)))
        sides = self.batch.sides(self.design.margin, np.column_stack([spread, spread]))
        found = sharpness(sides, self.source.reward.ravel()[sides.row], spread)
        return found._replace(evidence=found.evidence / np.maximum(self.design.errors.design_effect, 1))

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
        design, sides = self.design, self.design.sides
        previous = self.source.previous_reward.ravel()[sides.row]
        z = self._jump_z(previous)
        if (notable := abs(z) > NOTABLE_Z).any():
            own_effect = sides.spread(design.effect * design.sharp.first_stage) * self._crossed_before(sides)
            z = np.where(notable & (self._sticky_z > NOTABLE_Z), self._jump_z(previous - own_effect), z)
        return z

    @cached_property
    def carry_over_z(self) -> np.ndarray:
        """The lesser of two findings: that the previous crossing jumps too, and that it moves this reward."""
        design, sides, kernel = self.design, self.design.sides, self.design.options.kernel
        if not (self._sticky_z > NOTABLE_Z).any():
            return self._sticky_z
        crossed = self._crossed_before(sides)
        of_crossing = weighted_residuals(sides, crossed, kernel, self._jump(crossed).pilot)
        of_reward = weighted_residuals(sides, design.sharp.outcome, kernel, design.jump.pilot)
        products = of_crossing.each * of_reward.each
        moves = abs(both(sides.sums(products))) / np.sqrt(both(sides.sums(products**2)))
        return np.minimum(self._sticky_z, moves)

    @cached_property
    def covariate_z(self) -> np.ndarray:
        """Over (unit, column): the jump in each of the user's covariates."""
        if not self.covariates or not self.covariates.named.size:
            return np.zeros((self.batch.size, 1))
        columns = self.covariates.named.reshape(-1, self.covariates.named.shape[2])[self.design.sides.row]
        return np.column_stack([self._jump_z(np.ascontiguousarray(column)) for column in columns.T])
