"""The bandwidth that minimises mean squared error (Calonico, Cattaneo and Titiunik 2014, section 4)."""

import numpy as np

from .local import Sides, both, fit, scores, step
from .survey import Survey

REGULARISATION = 2.0  # a squared bias counts as at least this many variances of its estimate
WIDEST_PILOT = 1.25  # bandwidths; with a wider bias correction, intervals cover less often


def optimal_widths(
    sides: Sides, outcome: np.ndarray, survey: Survey, order: int, kernel: str
) -> tuple[np.ndarray, np.ndarray]:
    """The bandwidths of the estimate and of its bias correction, each over (unit, side).

    A fit's bias depends on the next derivative, whose fit needs a bandwidth too. So the chain starts
    from a global polynomial three orders up, and each step chooses the bandwidth of the step below.
    They add a regularising term to the squared bias. Here it is a floor, so that curvature that is
    only noise does not move the bandwidth.
    """
    start = survey.bounded(survey.pilot)
    widths = [np.full_like(start, np.inf)]
    for degree, power in ((order + 2, order + 2), (order + 1, order + 1), (order, 0)):
        pilot = fit(sides, outcome, start, degree, kernel)
        higher = fit(sides, outcome, widths[-1], degree + 1, kernel)
        noise = both(scores(sides, outcome, kernel, pilot, power).variance)
        leakage = pilot.leakage[..., power]
        doubt = both(leakage**2 * scores(sides, outcome, kernel, higher, degree + 1).variance)
        bias = np.maximum(step(leakage * higher.coefficients[..., -1]) ** 2, REGULARISATION * doubt)
        factor = ((2 * power + 1) * noise / (2 * (degree + 1 - power) * bias)) ** (1 / (2 * degree + 3))
        widths.append(survey.bounded(start[:, 0] * np.where(np.isnan(factor), 1.0, factor)))
    return widths[-1], np.clip(widths[-2], widths[-1], WIDEST_PILOT * widths[-1])
