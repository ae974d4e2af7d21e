"""Covariates from when in its window the drive peaked, which is when a marginal spike comes.

In a long window, an early spike and a late one have very different effects, and that is most of the noise
above the threshold. The peak's time is known on both sides and the spike can't change it. So it may have a
slope of its own above the threshold, if it is centred on its mean at the threshold: the jump is then still
the mean effect there. Windows from both sides give that mean, far more precisely than either side's end.
"""

from typing import NamedTuple

import numpy as np

from .runs import Runs

NEAREST = 15  # spikes just above the threshold, most of which must have come at the drive's peak
AGREEMENT = 1e-3  # relative, between the trace that such a spike left and the trace that is expected


class PeakColumns(NamedTuple):
    """One unit's covariates, over (column, window). The centred ones come last."""

    columns: np.ndarray
    centring: np.ndarray  # R, over (centred, centred): the errors of their centres have the covariance RᵀR


def peak_columns(runs: Runs, run: int, neuron: int, windows: np.ndarray, width: float) -> PeakColumns:
    """The covariates in these windows, centred by a line through those within `width` of the threshold."""
    margin = runs.arrays["drive"][run, windows, neuron] - runs.threshold[run, neuron]
    time = runs.arrays["peak_step"][run, windows, neuron] / runs.last_step[run]
    shared, modifiers = [time], [time, time**2]
    if traces := _traces_left(runs, run, neuron, windows, margin, time):
        at_peak, actual = traces
        shared += [actual - at_peak, actual**2 - at_peak**2]
        modifiers.append(at_peak)
    centres, centring = _at_threshold(np.array(modifiers), margin, width)
    return PeakColumns(np.vstack([shared, (modifiers - centres[:, None]) * (margin > 0)]), centring)


def _at_threshold(values: np.ndarray, margin: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's mean at the threshold, by a local linear fit across it; and a root of their covariance."""
    near = np.flatnonzero(abs(margin) < width)
    values, margin = values[:, near], margin[near]
    kernel = 1 - abs(margin) / width
    kernel /= kernel.sum()
    middle = (kernel * margin).sum()
    of_slope = kernel * (margin - middle) / (kernel * (margin - middle) ** 2).sum()
    weights = kernel - middle * of_slope
    centres, slopes = (np.einsum("kt,t->k", values, each) for each in (weights, of_slope))
    scores = (values - centres[:, None] - slopes[:, None] * margin) * weights
    variances, directions = np.linalg.eigh(np.nan_to_num(np.einsum("it,jt->ij", scores, scores)))
    return np.nan_to_num(centres), np.sqrt(variances.clip(0))[:, None] * directions.T


def _traces_left(
    runs: Runs, run: int, neuron: int, windows: np.ndarray, margin: np.ndarray, time: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """What a spike at the peak would add to the trace, and what was added where the drive crossed.

    Further above the threshold, spikes come before the peak, and there may be several. At the threshold the
    two are equal, so their difference has no jump, and is a covariate although the spike caused it.
    It is None unless the trace decays exponentially and the spikes nearest the threshold bear that out.
    """
    if "trace" not in runs.arrays:
        return None
    follows = runs.place[run, windows] > 0  # the trace may start afresh with an episode
    trace = runs.arrays["trace"][run, :, neuron]
    now, before = trace[windows].astype(np.float64), trace[windows - follows].astype(np.float64)
    quiet, crossed = follows & (margin <= 0) & (before > 1e-20), follows & (margin > 0)
    if min(np.count_nonzero(quiet), np.count_nonzero(crossed)) < NEAREST:
        return None
    decay = np.median(now[quiet] / before[quiet])  # in a window
    added, left = now - decay * before, decay ** (1 - time)
    nearest = np.flatnonzero(crossed)[np.argsort(margin[crossed], kind="stable")[:NEAREST]]
    sizes = added[nearest] / left[nearest]
    size = np.median(sizes)
    if not (0 < decay < 1 and np.mean(abs(sizes - size) < AGREEMENT * size) > 0.5):
        return None
    return left, np.where(crossed, added / size, left)
