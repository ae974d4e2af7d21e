"""The step at the threshold, and how uncertain it is."""

from typing import NamedTuple

import numpy as np

from .dependence import Residuals
from .local import Fit, Scores, Sides, both, fit, hc1, influences, scores, step
from .tiles import OutcomeTile, weighted_sums

Z_95 = 1.959963984540054  # the normal quantile of a 95% interval
STUDENT_SERIES = (0.6, 0.83, 1.58953, 2.55585, 2.82250, 2.37227, Z_95)  # the first two are fitted at 1 and 2


class Jump(NamedTuple):
    """The step at the threshold: conventional, and robust bias-corrected."""

    size: np.ndarray
    corrected: np.ndarray
    main: Fit
    pilot: Fit  # of one order more, which measures the bias
    robust: Scores  # of `corrected`


def jump(
    sides: Sides, outcome: np.ndarray, widths: tuple[np.ndarray, np.ndarray], order: int, kernel: str
) -> Jump:
    """Calonico, Cattaneo and Titiunik's (2014) estimates. `widths` are those of the two fits."""
    main = fit(sides, outcome, widths[0], order, kernel)
    pilot = fit(sides, outcome, widths[1], order + 1, kernel)
    size = step(main.coefficients[..., 0])
    corrected = size - step(main.leakage[..., 0] * pilot.coefficients[..., -1])
    return Jump(size, corrected, main, pilot, scores(sides, outcome, kernel, main, 0, pilot))


class JumpWeights:
    """The fits of a jump as weights on the windows. They depend on the drive alone, and serve any outcome.

    With `closer` bandwidths, the pilot is fitted within those too. `move_share` is then the error of the
    move to that fit's jump, as a multiple of the corrected jump's error.
    """

    def __init__(self, sides: Sides, found: Jump, kernel: str, closer: np.ndarray | None) -> None:
        main, pilot, terms = found.main, found.pilot, found.main.inverse.shape[-1]
        self._bounds, self._terms, self._leakage = sides.bounds, terms, main.leakage[..., 0]
        # The first rows give each coefficient of both fits, and the last one the move.
        self._of_sums = np.empty((2 * terms + 1 + (closer is not None), len(sides.row)))
        of_main = influences(sides, kernel, main, self._of_sums[:terms])
        of_pilot = influences(sides, kernel, pilot, self._of_sums[terms : 2 * terms + 1])
        self._of_scores = np.empty((3, len(sides.row)))
        corrected, plain, witness = self._of_scores
        np.multiply(sides.spread(-self._leakage), of_pilot[-1], out=corrected)
        corrected += of_main[0]
        self.move_share = np.ones(len(main.width))
        if closer is not None:
            narrow = fit(sides, sides.distance, closer, terms, kernel)  # any outcome will do
            move = np.subtract(influences(sides, kernel, narrow)[0], corrected, out=self._of_sums[-1])
            self.move_share = np.sqrt(both(sides.sums(move**2)) / both(sides.sums(corrected**2)))
        influences(sides, kernel, fit(sides, sides.distance, pilot.width, 0, kernel), witness[None])
        sign = np.array([-1.0, 1.0])
        np.multiply(of_main[0], sides.spread(sign * hc1(main.counts, terms)), out=plain)
        self._of_scores[::2] *= sides.spread(sign * hc1(pilot.counts, terms + 1))

    def apply(self, tile: OutcomeTile) -> tuple[np.ndarray, np.ndarray, np.ndarray, Residuals]:
        """Over (unit, outcome): the jump, the corrected one and its move on a closer look; and scores."""
        sums, terms = weighted_sums(tile, self._of_sums, self._bounds), self._terms
        by_side = sums.reshape(-1, 2, *sums.shape[1:])
        size = step(by_side[:, :, 0])
        corrected = size - step(self._leakage[..., None] * by_side[:, :, 2 * terms])
        move = step(by_side[:, :, 2 * terms + 1 :].sum(axis=2))
        residuals = Residuals(tile, self._of_scores, sums[:, :terms], sums[:, terms : 2 * terms + 1])
        return size, corrected, move, residuals


def student_95(freedom: np.ndarray) -> np.ndarray:
    """Student's quantile for a 95% interval, by its series in 1/freedom. Within 1% from 1 on."""
    return np.polyval(STUDENT_SERIES, 1 / freedom)
