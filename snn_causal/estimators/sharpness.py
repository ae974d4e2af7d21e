"""Whether the reward's jump is sharp and at the threshold, where no spikes were recorded to say so.

Noise in the drive blurs the jump, and a wrong threshold displaces it. Either way the windows nearest the
threshold lie on the wrong side, and a fit that trusts them most finds too little.

Mean reward within one standard deviation of the threshold is fitted by a continuous curve plus a step. Each
shape of step is tried: sharp, blurred, displaced. A sharp step beside a gentle one stands for a sound design
with a steep reward.

The fits serve two ends. To withhold an estimate, a fault must fit clearly better than every sound design. But
a noisy reward hides faults that are large enough to matter, so the interval holds the size of any fault that
fits about as well as a plain sharp step or better, unless a steep reward fits far better still.
"""

from typing import NamedTuple

import numpy as np

from .inference import Z_95
from .local import Sides

CELLS = 32  # on each side; the k-th ends at (k / CELLS)³, so that they are finest at the threshold
EMPTY = 1e-9  # the summed squares of a step of which the other curves leave nothing
# Each shape is the (centre, width) of a step, in standard deviations of the drive.
_BLURS = np.geomspace(0.0005, 0.11, 11)
_OFFSETS = np.outer([-1, 1], (np.arange(2, 28) / CELLS) ** 3).ravel()
_WITHIN_CELLS = np.outer([-1, 1], (np.arange(10.5, 27) / CELLS) ** 3).ravel()
SUSPECT = np.array(
    [(lean * width, width) for width in _BLURS for lean in (0, -1.2, 1.2)]
    + [(offset, 0) for offset in _OFFSETS]
    + [(offset, abs(offset) / 25) for offset in _WITHIN_CELLS]
)
GENTLE = np.array(
    [(lean * width, width) for width in (0.16, 0.21, 0.35) for lean in (-2, -1, -0.5, 0, 0.5, 1, 2)]
)
WAVES = np.array([(rate, phase) for rate in (1.5, 3, 4.5, 6) for phase in (0, np.pi / 2)])  # gentle too
# Each is taken from a fit's χ²: there are many places to try, and each gentle step has a size to fit.
COSTS = 1.0 * (SUSPECT[:, 0] != 0) + 2.5 * np.log1p(abs(SUSPECT[:, 0]) / 0.05)
GENTLE_COST, MOST_GENTLE = 4.0, 3
PLAUSIBLE = 2.0  # shapes that fit within this χ² of the best may as well be the true one
NARROW = (SUSPECT[:, 1] < 0.05) & (abs(SUSPECT[:, 0]) < 0.12)
# For the interval, a fault costs more, so that a sharp jump is seldom widened by much.
INTERVAL_COSTS = 3.0 + 1.5 * COSTS
CHI_SQUARED_95 = Z_95**2
RULED_OUT = 20.0  # the χ² by which a sound design must fit better, for the interval to ignore wide faults


class Sharpness(NamedTuple):
    """For each unit, the blurred or displaced step that fits best."""

    evidence: np.ndarray  # the fall in χ² from a sharp step to it
    shift: np.ndarray  # the size of the plausible step that differs most from the sharp one, less the sharp's
    centre: np.ndarray  # in the drive's units, from the threshold
    width: np.ndarray
    least: np.ndarray  # the range of sizes that such steps could have; NaN where none fits well enough
    greatest: np.ndarray


class _Cells(NamedTuple):
    """Over (unit, cell)."""

    windows: np.ndarray
    margin: np.ndarray  # the mean, in standard deviations
    reward: np.ndarray  # the mean
    scatter: np.ndarray  # summed squares about that mean


class _Suspect(NamedTuple):
    shape: np.ndarray  # its row in SUSPECT
    misfit: np.ndarray  # summed squares, with its cost
    noise: np.ndarray  # the variance of one reward
    evidence: np.ndarray
    shift: np.ndarray
    least: np.ndarray
    greatest: np.ndarray


def sharpness(sides: Sides, reward: np.ndarray, spread: np.ndarray, dependence: np.ndarray) -> Sharpness:
    """`sides` holds the windows within `spread`, the drive's standard deviation, of the threshold.

    `dependence` is the factor by which alike windows raise each unit's variances.
    """
    cells, units = _binned(sides, reward, spread), np.arange(len(spread))
    root = np.sqrt(cells.windows)
    curve = _continuous_curves(cells.margin, root)

    def beyond_curve(columns: np.ndarray) -> np.ndarray:
        weighted = columns * root[:, None]
        return weighted - np.einsum("ukb,ubc->ukc", np.einsum("ukc,ubc->ukb", weighted, curve), curve)

    target = beyond_curve(cells.reward[:, None])
    sharp_step = beyond_curve(np.repeat([[[0.0, 1.0]]], CELLS, axis=2))
    suspect_steps = beyond_curve(_steps(cells.margin, SUSPECT))
    waves = np.sin(WAVES[:, :1] * cells.margin[:, None] + WAVES[:, 1:])
    gentle_steps = beyond_curve(np.hstack([_steps(cells.margin, GENTLE), waves]))
    alone = _best_suspect(cells, target, sharp_step, suspect_steps, True, dependence)
    sound_misfit = _squares(_regressed(target, gentle_steps)[1]).min(axis=1)
    for count in range(
        1, MOST_GENTLE + 1
    ):  # add the gentle step that helps a sharp one most, while one helps
        after_sharp = _regressed(target, sharp_step)[1]
        misfits = _squares(_regressed(after_sharp, _regressed(gentle_steps, sharp_step)[1])[1])
        sound_misfit = np.minimum(sound_misfit, misfits.min(axis=1) + count * GENTLE_COST * alone.noise)
        helps = _squares(after_sharp)[:, 0] - misfits.min(axis=1) > GENTLE_COST * alone.noise
        gentle = gentle_steps[units, misfits.argmin(axis=1), None] * helps[:, None, None]
        target, sharp_step, suspect_steps, gentle_steps = (
            _regressed(each, gentle)[1] for each in (target, sharp_step, suspect_steps, gentle_steps)
        )
    # Where a sound design fits better, a narrow fault may still hide among its gentle steps.
    narrow = _best_suspect(cells, target, sharp_step, suspect_steps, NARROW, dependence)
    found = _Suspect(*np.where(alone.misfit < sound_misfit, alone, narrow))
    centre, width = SUSPECT[found.shape.astype(int)].T * spread
    ruled_out = alone.misfit - sound_misfit > RULED_OUT * alone.noise * dependence
    least, greatest = np.where(ruled_out, (narrow.least, narrow.greatest), (alone.least, alone.greatest))
    return Sharpness(found.evidence / dependence, found.shift, centre, width, least, greatest)


def _best_suspect(
    cells: _Cells,
    target: np.ndarray,
    sharp_step: np.ndarray,
    steps: np.ndarray,
    tried: np.ndarray | bool,
    dependence: np.ndarray,
) -> _Suspect:
    """The best of the shapes that a mask says are `tried`."""
    units, costs = np.arange(len(target)), np.where(tried, COSTS, np.inf)
    sharp_size, after_sharp = (each[:, 0] for each in _regressed(target, sharp_step))
    sizes, residuals = _regressed(target, steps)
    misfits = _squares(residuals)
    pooled = (cells.scatter.sum(axis=1) + misfits.min(axis=1)) / (cells.windows.sum(axis=1) - 6)
    best = (misfits + costs * pooled[:, None]).argmin(axis=1)
    # The noise that counts is where the two fits differ, so that one wild reward there proves nothing.
    residual = residuals[units, best]
    contrast = (residual - after_sharp) ** 2
    variances = (cells.scatter + residual**2) / np.maximum(cells.windows, 1)
    noise = np.fmax(pooled, (contrast * variances).sum(axis=1) / contrast.sum(axis=1))
    misfit = misfits[units, best] + costs[best] * noise
    plausible = misfits + costs * noise[:, None] <= (misfit + PLAUSIBLE * noise)[:, None]
    size = sizes[units, (abs(sizes - sharp_size[:, None]) * plausible).argmax(axis=1)]
    sharp_misfit, variance = _squares(after_sharp), (noise * dependence)[:, None]
    gains = (sharp_misfit[:, None] - misfits) / variance - np.where(tried, INTERVAL_COSTS, np.inf)
    information = _squares(steps)
    size_variances = np.where(information > EMPTY, variance / information, np.nan)
    least, greatest = _profile_range(sizes, size_variances, gains)
    return _Suspect(best, misfit, noise, (sharp_misfit - misfit) / noise, size - sharp_size, least, greatest)


def _profile_range(
    sizes: np.ndarray, variances: np.ndarray, gains: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ends of a 95% profile-likelihood interval for the size of the step, whatever its shape.

    Over (unit, shape), `sizes` are the fitted ones, and `gains` the falls in χ² from the sharp step.
    """
    best_gain = np.maximum(gains.max(axis=1, keepdims=True), 0)
    room = CHI_SQUARED_95 - (best_gain - gains)
    reach = np.sqrt(np.where(room > 0, room * variances, np.nan))
    return np.fmin.reduce(sizes - reach, axis=1), np.fmax.reduce(sizes + reach, axis=1)


def _binned(sides: Sides, reward: np.ndarray, spread: np.ndarray) -> _Cells:
    stretches = np.arange(2 * len(spread)).reshape(-1, 2)
    scaled = sides.distance / sides.spread(spread)
    cell = sides.spread(stretches * CELLS) + np.minimum(CELLS * np.cbrt(scaled), CELLS - 1).astype(int)
    count, distance, total, squares = (
        np.bincount(cell, values, stretches.size * CELLS).reshape(len(spread), -1)
        for values in (None, scaled, reward, reward**2)
    )
    divisor = np.maximum(count, 1)
    margin = np.repeat([-1, 1], CELLS) * distance / divisor
    return _Cells(count, margin, total / divisor, np.maximum(squares - total**2 / divisor, 0))


def _continuous_curves(margin: np.ndarray, root: np.ndarray) -> np.ndarray:
    """An orthonormal basis, over (unit, curve, cell), of two parabolas that meet at the threshold."""
    curves = np.stack([np.ones_like(margin), margin, abs(margin), margin**2, margin * abs(margin)], axis=2)
    return np.linalg.qr(np.nan_to_num(curves * root[..., None]))[0].transpose(0, 2, 1)


def _steps(margin: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Over (unit, shape, cell): a logistic curve that is within 0.01 of the normal distribution's."""
    centre, width = shapes.T[..., None]
    return 0.5 + 0.5 * np.tanh(0.85 * (margin[:, None] - centre) / np.maximum(width, 1e-12))


def _regressed(target: np.ndarray, column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slope of `target` on `column` along the cells, and the residual. An empty column has no slope."""
    size = _squares(column)
    slope = np.where(size > EMPTY, np.einsum("...c,...c->...", target, column) / size, 0.0)
    return slope, target - slope[..., None] * column


def _squares(values: np.ndarray) -> np.ndarray:
    return np.einsum("...c,...c->...", values, values)
