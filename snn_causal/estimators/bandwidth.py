"""The bandwidth that minimises mean squared error (Calonico, Cattaneo and Titiunik 2014, section 4)."""

import numpy as np

from .dependence import z_scores
from .inference import Jump
from .local import Fit, Sides, both, fit, scores, step
from .runs import Runs
from .survey import Survey

REGULARISATION = 1.5  # a squared bias counts as at least this many variances of its estimate
WIDEST_PILOT = 1.25  # bandwidths; with a wider bias correction, intervals cover less often
ROUNDING = 1e-22  # a variance that is this share of the mean square is rounding error
COARSE = 0.6  # a grid whose four nearest values span this many standard deviations
CLOSER = 0.5  # of the bandwidth, for a second look at the jump


def narrowest_optimum(
    sides: Sides, outcomes: list[np.ndarray], heeded: np.ndarray, survey: Survey, order: int, kernel: str
) -> tuple[np.ndarray, np.ndarray]:
    """The `optimal_widths` of the `heeded` outcome that needs the narrowest. One with no noise needs none."""
    optima = [optimal_widths(sides, outcome, survey, order, kernel) for outcome in outcomes]
    widths, bias_widths, exact = map(np.array, zip(*optima, strict=True))
    chosen, units = (
        np.where(exact | ~heeded, np.inf, widths[..., 0]).argmin(axis=0),
        np.arange(widths.shape[1]),
    )
    return widths[chosen, units], bias_widths[chosen, units]


def optimal_widths(
    sides: Sides, outcome: np.ndarray, survey: Survey, order: int, kernel: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bandwidths of the estimate and of its bias correction over (unit, side), and whose fit is exact.

    A fit's bias depends on the next derivative, whose fit needs a bandwidth too. So the chain starts
    from a global polynomial three orders up, and each step chooses the bandwidth of the step below.
    They add a regularising term to the squared bias. Here it is a floor, so that curvature that is
    only noise does not move the bandwidth.
    """
    start = survey.bounded(survey.pilot(kernel))
    near, kept = sides.within(start)
    near_outcome = outcome[kept]
    widths = [np.full_like(start, np.inf)]
    size = both(near.sums(near_outcome**2)) / np.diff(near.bounds[::2])
    for degree, power in ((order + 2, order + 2), (order + 1, order + 1), (order, 0)):
        pilot = fit(near, near_outcome, start, degree, kernel)
        higher = fit(sides, outcome, widths[-1], degree + 1, kernel)
        noise = both(scores(near, near_outcome, kernel, pilot, power).variance)
        leakage = pilot.leakage[..., power]
        doubt = both(leakage**2 * scores(sides, outcome, kernel, higher, degree + 1).variance)
        bias = np.maximum(step(leakage * higher.coefficients[..., -1]) ** 2, REGULARISATION * doubt)
        factor = ((2 * power + 1) * noise / (2 * (degree + 1 - power) * bias)) ** (1 / (2 * degree + 3))
        exact = noise * start[:, 0] ** (2 * power) < ROUNDING * size  # then any bandwidth is as good
        widths.append(survey.bounded(start[:, 0] * np.where(np.isnan(factor) | exact, 1.0, factor)))
    return widths[-1], np.clip(widths[-2], widths[-1], WIDEST_PILOT * widths[-1]), exact


def is_coarse(survey: Survey) -> np.ndarray:
    """For each unit, whether its drive has too few values near the threshold for any fit to be local."""
    return survey.varied.max(axis=1) > COARSE * survey.spread


def closer_width(width: np.ndarray, survey: Survey) -> np.ndarray:
    """A narrower band for a second look at the jump, as far as the windows allow one."""
    return np.maximum(CLOSER * width, survey.finest[:, None])


def bend_z(
    runs: Runs, sides: Sides, outcome: np.ndarray, found: Jump, survey: Survey, kernel: str
) -> np.ndarray:
    """How far the bias-corrected jump moves on a closer look, in standard errors of the move.

    The bandwidth rests on polynomials over much of the data, which miss a sharp bend near the threshold.
    The closer look is a narrower band or, where the windows allow none, a fit of one order more. On a
    coarse grid no look is close, so any curvature that moves the jump counts.
    """
    order, width = found.pilot.coefficients.shape[-1] - 1, found.pilot.width

    def move_z(other: Fit) -> np.ndarray:
        # Both sets of scores take the first fit's residuals, which a bend makes larger, and not smaller.
        terms = max(other.coefficients.shape[-1], order + 1)
        padded = Fit(
            other.width,
            other.counts,
            _padded(other.inverse, terms),
            *[_padded(found.pilot.coefficients, terms)] * 2,
        )
        other_scores = scores(sides, outcome, kernel, padded, 0)
        move = step(other.coefficients[..., 0]) - found.corrected
        z = z_scores(runs, sides, move, other_scores.each - found.robust.each)
        return np.where(np.isfinite(z) & (abs(move) > 1e-9 * abs(found.corrected)), abs(z), 0.0)

    narrower = closer_width(width, survey)
    z = move_z(fit(sides, outcome, narrower, order, kernel))
    cramped = narrower[:, 0] > 0.7 * width[:, 0]
    if cramped.any():
        z = np.where(cramped, move_z(fit(sides, outcome, width, order + 1, kernel)), z)
    coarse = is_coarse(survey)
    return np.where(coarse, np.maximum(z, move_z(found.main)), z) if coarse.any() else z


def _padded(values: np.ndarray, terms: int) -> np.ndarray:
    """With zeros for the higher powers, along the last axis."""
    return np.concatenate([values, np.zeros((*values.shape[:-1], terms - values.shape[-1]))], axis=-1)
