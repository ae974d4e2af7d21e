"""The bandwidth that minimises mean squared error (Calonico, Cattaneo and Titiunik 2014, section 4)."""

import numpy as np

from .local import Sides, both, fit, step, variance
from .survey import Survey

REGULARISATION = 3.0  # variances of the bias estimate added to its square, so that it is never near zero


def optimal_widths(
    sides: Sides, outcome: np.ndarray, survey: Survey, order: int, kernel: str
) -> tuple[np.ndarray, np.ndarray]:
    """The bandwidths of the estimate and of its bias correction, each over (unit, side).

    A fit's bias depends on the next derivative, whose fit needs a bandwidth too. So the chain starts
    from a global polynomial three orders up, and each step chooses the bandwidth of the step below.
    """
    start = survey.bounded(survey.pilot)
    higher = fit(sides, outcome, np.full_like(start, np.inf), order + 3, kernel)
    doubt = np.zeros_like(start)
    widths: list[np.ndarray] = []
    for degree, power in ((order + 2, order + 2), (order + 1, order + 1), (order, 0)):
        if widths:
            higher = fit(sides, outcome, widths[-1], degree + 1, kernel)
            doubt = variance(sides, outcome, kernel, higher, degree + 1)
        pilot = fit(sides, outcome, start, degree, kernel)
        leakage = pilot.leakage[..., power]
        noise = both(variance(sides, outcome, kernel, pilot, power))
        bias = step(leakage * higher.coefficients[..., -1]) ** 2 + REGULARISATION * both(leakage**2 * doubt)
        factor = ((2 * power + 1) * noise / (2 * (degree + 1 - power) * bias)) ** (1 / (2 * degree + 3))
        widths.append(survey.bounded(start[:, 0] * np.where(np.isnan(factor), 1.0, factor)))
    return widths[2], np.maximum(widths[1], widths[2])
