"""The step at the threshold, and how uncertain it is."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .local import Scores, Sides, both, fit, scores, step

Z_95 = 1.959963984540054  # the normal quantile of a 95% interval


class Jump(NamedTuple):
    """The step at the threshold: conventional, and robust bias-corrected."""

    size: np.ndarray
    se: np.ndarray
    corrected: np.ndarray
    robust_se: np.ndarray
    freedom: np.ndarray  # of the robust error, by Satterthwaite: low where few windows dominate it
    counts: np.ndarray


def jump(
    sides: Sides,
    outcome: np.ndarray,
    widths: tuple[np.ndarray, np.ndarray],
    order: int,
    kernel: str,
    pieces: Sides | None = None,
) -> Jump:
    """Calonico, Cattaneo and Titiunik's (2014) estimates: a fit of one order more measures the bias.

    `widths` are those of the two fits. With `pieces`, the errors allow for dependence within each.
    """
    main = fit(sides, outcome, widths[0], order, kernel)
    pilot = fit(sides, outcome, widths[1], order + 1, kernel)
    size = step(main.coefficients[..., 0])
    plain, robust = (scores(pieces or sides, outcome, kernel, main, 0, each) for each in (None, pilot))
    corrected = size - step(main.leakage[..., 0] * pilot.coefficients[..., -1])
    freedom = np.fmax(2 * both(robust.variance) ** 2 / both(robust.fourths), 2)
    return Jump(size, _error(plain), corrected, _error(robust), freedom, main.counts)


def _error(found: Scores) -> np.ndarray:
    """The larger of the errors with windows, and with pieces, taken as independent."""
    variance, pieces = both(found.variance), found.totals.shape[2]
    if pieces > 1:
        variance = np.maximum(variance, (step(found.totals) ** 2).sum(axis=1) * pieces / (pieces - 1))
    return np.sqrt(variance)


def in_pieces(sides: Sides, first_row: np.ndarray, windows: int) -> Sides:
    """`sides` with each stretch cut at the same times: 30 pieces for 5,000 windows, 251 for a million."""
    count = round(windows**0.4)
    edges = np.arange(count) * windows // count
    starts = [
        start + np.searchsorted(sides.row[start:stop], first_row[side // 2] + edges)
        for side, (start, stop) in enumerate(pairwise(sides.bounds))
    ]
    return sides._replace(bounds=np.concatenate([*starts, sides.bounds[-1:]]))


def student_95(freedom: np.ndarray) -> np.ndarray:
    """Student's quantile for a 95% interval, by its series in 1/freedom. Within 1% from 2 on."""
    inverse = 1 / freedom
    return Z_95 + inverse * (2.37227 + inverse * (2.82250 + inverse * (2.55585 + inverse * 1.58953)))
