"""The step at the threshold, and how uncertain it is."""

from typing import NamedTuple

import numpy as np

from .dependence import Residuals
from .local import Fit, Scores, Sides, both, fit, hc1, kernel_curve, scores, step
from .tiles import OutcomeTile, moments, weighted_sums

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
    move to that fit's jump, as a multiple of the corrected jump's error. `witness_share` is the same
    multiple for the witness, a local mean on each side, if all windows are equally noisy.
    """

    def __init__(self, sides: Sides, found: Jump, kernel: str, closer: np.ndarray | None) -> None:
        self._sides, self._fits = sides, (found.main, found.pilot)
        main, pilot = self._fits
        terms, self._leakage = main.inverse.shape[-1], main.leakage[..., 0]
        self._kernels = [
            kernel_curve(sides, kernel, each.width, np.ones((each.width.size, 1))) for each in self._fits
        ]
        self._of_scores = np.empty((3, len(sides.row)))
        corrected, plain, witness = self._of_scores
        kernel_curve(sides, kernel, main.width, main.inverse[..., 0, :], plain)
        kernel_curve(
            sides, kernel, pilot.width, -self._leakage[..., None] * pilot.inverse[..., -1, :], corrected
        )
        corrected += plain
        self._of_move, self.move_share = None, np.ones(len(main.width))
        if closer is not None:
            narrow = fit(sides, sides.distance, closer, terms, kernel)  # any outcome will do
            self._of_move = kernel_curve(sides, kernel, closer, narrow.inverse[..., 0, :]) - corrected
            self.move_share = np.sqrt(both(sides.sums(self._of_move**2)) / both(sides.sums(corrected**2)))
        sign = np.array([-1.0, 1.0])
        of_pilot = sign * hc1(pilot.counts, terms + 1)
        corrected *= sides.spread(of_pilot)
        plain *= sides.spread(sign * hc1(main.counts, terms))
        kernel_curve(
            sides, kernel, pilot.width, (of_pilot / sides.sums(self._kernels[1]))[..., None], witness
        )
        self.witness_share = np.sqrt(both(sides.sums(witness**2)) / both(sides.sums(corrected**2)))

    def apply(self, tile: OutcomeTile) -> tuple[np.ndarray, np.ndarray, np.ndarray, Residuals]:
        """Over (unit, outcome): the jump, the corrected one and its move on a closer look; and scores."""
        sides, by_side, curves = self._sides, (-1, 2, tile.width), []
        for fitted, kernel in zip(self._fits, self._kernels, strict=True):
            terms = fitted.inverse.shape[-1]
            sums = moments(tile, kernel, sides.distance, sides.bounds, terms)[:, None]
            curves.append((fitted.inverse.reshape(-1, terms, terms, 1) * sums).sum(axis=2))
        main, pilot = curves
        size = step(main[:, 0].reshape(by_side))
        corrected = size - step(self._leakage[..., None] * pilot[:, -1].reshape(by_side))
        move = np.zeros_like(size)
        if self._of_move is not None:
            move = step(weighted_sums(tile, self._of_move, sides.bounds).reshape(by_side))
        return size, corrected, move, Residuals(tile, self._of_scores, main, pilot)


def student_95(freedom: np.ndarray) -> np.ndarray:
    """Student's quantile for a 95% interval, by its series in 1/freedom. Within 1% from 1 on."""
    return np.polyval(STUDENT_SERIES, 1 / freedom)
