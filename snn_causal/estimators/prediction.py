"""Condensing many columns into one prediction of the reward, also with more columns than windows.

The run is cut into folds, and each fold's weights are fitted on the others. So no window's own
reward or spike leaks into its prediction, however many columns there are.
"""

from typing import NamedTuple

import numpy as np

FOLDS = 5
MOST_STEPS = 40


class Prediction(NamedTuple):
    """A linear prediction that can be taken apart by column."""

    columns: np.ndarray  # (window, column), as given
    centres: np.ndarray
    weights: np.ndarray  # (fold, column)
    error: float  # summed squares, on held-out windows

    def part_in(self, windows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """What a few chosen columns add in some windows."""
        centred = np.nan_to_num(self.columns[windows[:, None], chosen] - self.centres[chosen], copy=False)
        fold = np.searchsorted([each.stop for each in folds(len(self.columns))], windows, side="right")
        return np.einsum("tj,tj->t", centred, self.weights[:, chosen][fold])

    def part(self, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """What the chosen columns add in each window."""
        centred = np.nan_to_num(self.columns[:, chosen] - self.centres[chosen], copy=False)
        weights = self.weights[:, chosen]
        return np.concatenate(
            [np.einsum("tj,j->t", centred[fold], weights[at]) for at, fold in enumerate(folds(len(centred)))]
        )


def folds(windows: int) -> list[slice]:
    """Unbroken stretches, since neighbouring windows are dependent."""
    return [slice(windows * at // FOLDS, windows * (at + 1) // FOLDS) for at in range(FOLDS)]


def predict(columns: np.ndarray, reward: np.ndarray) -> Prediction:
    """Least squares by conjugate gradients, stopped once the held-out error no longer falls.

    Stopping early shrinks the weights as a ridge would, and each step is linear in the table's size.
    """
    known = ~np.isnan(reward) & np.isfinite(columns).all(axis=1)
    count = max(int(np.count_nonzero(known)), 1)
    table = np.where(known[:, None], columns, 0)
    centres = table.sum(axis=0, dtype=np.float64) / count
    table -= centres.astype(table.dtype)
    table[~known] = 0
    spread = np.sqrt(np.einsum("tj,tj->j", table, table, dtype=np.float64) / count)
    gain = np.where(spread > 1e-6 * abs(centres), 1 / spread, 0)
    table = np.multiply(table, gain, out=np.empty(table.shape, np.float32))
    target = np.where(known, reward - reward[known].sum() / count, 0)
    scale = abs(target).max() or 1.0
    training = np.ones((FOLDS, len(table)), np.float32)
    for at, fold in enumerate(folds(len(table))):
        training[at, fold] = 0
    weights, error = _descend(table, np.tile((target / scale).astype(np.float32), (FOLDS, 1)), training)
    return Prediction(columns, centres, weights * gain * scale, error)


def _descend(table: np.ndarray, residual: np.ndarray, training: np.ndarray) -> tuple[np.ndarray, float]:
    """All folds at once. einsum, not BLAS, whose rounding depends on the number of threads."""

    def squares(values: np.ndarray) -> np.ndarray:
        return np.einsum("fi,fi->f", values, values, dtype=np.float64)[:, None]

    weights, direction = np.zeros((2, FOLDS, table.shape[1]), np.float32)
    error, steepness = squares(residual * (1 - training)).sum(), np.ones((FOLDS, 1))
    for _ in range(min(MOST_STEPS, table.shape[1])):
        gradient = np.einsum("ft,tj->fj", residual * training, table)
        steepness, before = squares(gradient), steepness
        direction = gradient + np.nan_to_num(steepness / before).astype(np.float32) * direction
        change = np.ascontiguousarray(np.einsum("tj,fj->tf", table, direction).T)
        length = np.nan_to_num(steepness / squares(change * training)).astype(np.float32)
        residual -= length * change
        held_out = squares(residual * (1 - training)).sum()
        if not held_out < error * (1 - 1e-3):
            break
        weights, error = weights + length * direction, held_out
    return weights, float(error)
