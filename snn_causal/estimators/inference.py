"""The step at the threshold, and how uncertain it is."""

from typing import NamedTuple

import numpy as np

from .dependence import Series
from .local import Fit, Scores, Sides, both, fit, scores, step, weighted_residuals

Z_95 = 1.959963984540054  # the normal quantile of a 95% interval
STUDENT_SERIES = (0.6, 0.83, 1.58953, 2.55585, 2.82250, 2.37227, Z_95)  # the first two are fitted at 1 and 2


class Jump(NamedTuple):
    """The step at the threshold: conventional, and robust bias-corrected."""

    size: np.ndarray
    corrected: np.ndarray
    main: Fit
    pilot: Fit  # of one order more, which measures the bias
    robust: Scores  # of `corrected`

    @property
    def freedom(self) -> np.ndarray:
        """Satterthwaite's degrees of freedom: few, where few windows dominate the error."""
        return np.fmax(2 * both(self.robust.variance) ** 2 / both(self.robust.fourths), 2)


def jump(
    sides: Sides, outcome: np.ndarray, widths: tuple[np.ndarray, np.ndarray], order: int, kernel: str
) -> Jump:
    """Calonico, Cattaneo and Titiunik's (2014) estimates. `widths` are those of the two fits."""
    main = fit(sides, outcome, widths[0], order, kernel)
    pilot = fit(sides, outcome, widths[1], order + 1, kernel)
    size = step(main.coefficients[..., 0])
    corrected = size - step(main.leakage[..., 0] * pilot.coefficients[..., -1])
    return Jump(size, corrected, main, pilot, scores(sides, outcome, kernel, main, 0, pilot))


def score_series(found: Jump, sides: Sides, outcome: np.ndarray, kernel: str) -> Series:
    """What `errors_of_sums` needs to give the errors of both estimates."""
    conventional = scores(sides, outcome, kernel, found.main, 0)
    witness = weighted_residuals(sides, outcome, kernel, found.pilot)
    return Series(found.robust.each, conventional.each, witness.each)


def student_95(freedom: np.ndarray) -> np.ndarray:
    """Student's quantile for a 95% interval, by its series in 1/freedom. Within 1% from 1 on."""
    return np.polyval(STUDENT_SERIES, 1 / freedom)
