"""Fuzzy designs: an outcome's jump over the jump in a treatment, such as spiking or net spikes."""

import numpy as np

from .adjustment import Adjusted
from .local import Sides, both, fit, kernel_curve, scores, step
from .options import FitOptions
from .tiles import OutcomeTile, weighted_sums

NO_FIRST_STAGE = 1e-9


class FirstStage:
    """The jump in a `treatment`, as `size` and `se`. It is 1 for the units to which it does not apply."""

    def __init__(
        self, sides: Sides, treatment: Adjusted, applies: np.ndarray, width: np.ndarray, options: FitOptions
    ) -> None:
        self.sides, self.treatment, self.applies = sides, treatment, applies
        values = treatment.values[:, 0]
        fitted = fit(sides, values, width, options.order, options.kernel)
        variance = both(scores(sides, values, options.kernel, fitted, 0).variance)
        self.size = np.where(applies, step(fitted.coefficients[..., 0]), 1.0)
        variance += (treatment.centring**2).sum(axis=(1, 2))
        self.se = np.sqrt(np.where(applies, variance, 0.0))
        self._level = kernel_curve(sides, options.kernel, width, fitted.inverse[..., 0, :])

    def linearised(self, outcomes: Adjusted) -> tuple[Adjusted, np.ndarray]:
        """Make a sharp problem: new outcomes, and a ratio over (unit, outcome).

        The effect is that ratio plus the new outcome's jump, and has that jump's error.
        """
        levels = weighted_sums(OutcomeTile.of(outcomes.values), self._level, self.sides.bounds)
        jumps = step(levels.reshape(-1, 2, levels.shape[1]))
        divisor = np.where(abs(self.size) > NO_FIRST_STAGE, self.size, np.nan)
        ratio = np.where(self.applies[:, None], jumps / divisor[:, None], 0.0)
        explained = np.repeat(ratio, np.diff(self.sides.bounds[::2]), axis=0)
        explained *= self.treatment.values
        sharp = np.subtract(outcomes.values, explained, out=explained)
        sharp /= self.sides.spread(divisor)[:, None]
        centring = (outcomes.centring - ratio[:, None] * self.treatment.centring) / divisor[:, None, None]
        return Adjusted(sharp, centring), ratio
