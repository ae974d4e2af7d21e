"""Whether the reward's jump is sharp and at the threshold, where no spikes were recorded to say so.

Noise in the drive blurs the jump, and a wrong threshold displaces it. Either way the windows nearest the
threshold lie on the wrong side, and a fit that trusts them most finds too little.

Mean reward within one standard deviation of the threshold is fitted by a continuous curve plus a step. Each
shape of step is tried: sharp, blurred, displaced. A sharp step beside a gentle one stands for a sound design
with a steep reward.
"""

from typing import NamedTuple

import numpy as np

from .local import Sides

CELLS = 32  # on each side; the k-th ends at (k / CELLS)³, so that they are finest at the threshold
# Each shape is the (centre, width) of a step, in standard deviations of the drive.
_BLURS = np.geomspace(0.0005, 0.11, 11)
_OFFSETS = np.outer([-1, 1], (np.arange(2, 28) / CELLS) ** 3).ravel()
SUSPECT = np.array(
    [(lean * width, width) for width in _BLURS for lean in (0, -1.2, 1.2)]
    + [(offset, 0) for offset in _OFFSETS]
)
GENTLE = np.array([(lean * width, width) for width in (0.15, 0.25) for lean in (-2, -1, -0.5, 0, 0.5, 1, 2)])
# Each is taken from a fit's χ²: there are many places to try, and a pair of steps has one more size to fit.
OFF_CENTRE_COST, FAR_COST, PAIR_COST = 1.0, 6.0, 3.0
COSTS = OFF_CENTRE_COST * (SUSPECT[:, 0] != 0) + FAR_COST * (abs(SUSPECT[:, 0]) > 0.06)


class Sharpness(NamedTuple):
    """For each unit, the blurred or displaced step that fits best."""

    evidence: np.ndarray  # the fall in χ² from a sharp step to it; 0 where a sound design fits as well
    size: np.ndarray
    shift: np.ndarray  # that size, less the sharp step's
    centre: np.ndarray  # in the drive's units, from the threshold
    width: np.ndarray


class _Cells(NamedTuple):
    """Over (unit, cell)."""

    count: np.ndarray
    margin: np.ndarray  # the mean, in standard deviations
    reward: np.ndarray  # the mean
    scatter: np.ndarray  # summed squares about that mean


def sharpness(sides: Sides, reward: np.ndarray, spread: np.ndarray) -> Sharpness:
    """`sides` holds the windows within `spread`, the drive's standard deviation, of the threshold."""
    cells, units = _binned(sides, reward, spread), np.arange(len(spread))
    root = np.sqrt(cells.count)
    curve = _continuous_curves(cells.margin, root)

    def beyond_curve(columns: np.ndarray) -> np.ndarray:
        weighted = columns * root[:, None]
        return weighted - np.einsum("ukb,ubc->ukc", np.einsum("ukc,ubc->ukb", weighted, curve), curve)

    target = beyond_curve(cells.reward[:, None])
    sharp_step = beyond_curve(np.repeat([[[0.0, 1.0]]], CELLS, axis=2))
    suspect_steps, gentle_steps = (beyond_curve(_steps(cells.margin, each)) for each in (SUSPECT, GENTLE))
    sharp_size, after_sharp = _regressed(target, sharp_step)
    sizes, after_suspect = _regressed(target, suspect_steps)
    after_gentle = _regressed(target, gentle_steps)[1]
    after_pair = _regressed(after_sharp, _regressed(gentle_steps, sharp_step)[1])[1]

    misfits = _squares(after_suspect)
    pooled = (cells.scatter.sum(axis=1) + misfits.min(axis=1)) / (cells.count.sum(axis=1) - 6)
    best = (misfits + COSTS * pooled[:, None]).argmin(axis=1)
    # The noise that counts is where the two fits differ, so that one wild reward there proves nothing.
    residual = after_suspect[units, best]
    contrast = (residual - after_sharp[:, 0]) ** 2
    variances = (cells.scatter + residual**2) / np.maximum(cells.count, 1)
    noise = np.fmax(pooled, (contrast * variances).sum(axis=1) / contrast.sum(axis=1))

    misfit = misfits[units, best] + COSTS[best] * noise
    sound = np.minimum(_squares(after_gentle).min(axis=1), _squares(after_pair).min(axis=1) + PAIR_COST * noise)
    evidence = np.where(misfit < sound, (_squares(after_sharp)[:, 0] - misfit) / noise, 0.0)
    size = sizes[units, best]
    return Sharpness(evidence, size, size - sharp_size[:, 0], *(SUSPECT[best].T * spread))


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
    slope = np.where(size > 1e-9, np.einsum("...c,...c->...", target, column) / size, 0.0)
    return slope, target - slope[..., None] * column


def _squares(values: np.ndarray) -> np.ndarray:
    return np.einsum("...c,...c->...", values, values)
