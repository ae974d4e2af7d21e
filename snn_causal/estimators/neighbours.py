"""Neighbours that cross their threshold together with a neuron.

If a neighbour's margin follows the neuron's with an offset d, its spiking is a step at distance |d|
from the neuron's threshold. A local linear fit of bandwidth h takes the share G(|d| / h) of such a
step for its own jump, with G(s) = (1 - s)² (1 - 4 s). The mean of G is the share of the neighbour's
effect that leaks into the estimate. The interval's bias correction is close to a quadratic fit over
1.25 h, for which G(s) = (1 - s)² (1 - 10 s + 15 s²); the larger share counts, of either sign. Only
windows below the threshold are read. The neuron caused
nothing in those, so a downstream neuron is not mistaken for a co-crossing one, with or without a graph.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from .local import Sides
from .loops import VECTORISED, loop
from .runs import Batch, Runs

SCALE_WINDOWS = 512  # that set each neuron's scale
SCREEN_WINDOWS = 96  # on which all neighbours are ranked; the first is then measured on more
MEASURE_WINDOWS = 10_000  # weighted
NOTABLE = 0.05  # a share


class Closest(NamedTuple):
    neuron: np.ndarray
    share: np.ndarray
    se: np.ndarray


class Neighbours:
    """Every neuron's margin, in units of its own median size."""

    def __init__(self, runs: Runs) -> None:
        _, windows, neurons = runs.shape
        self.drive = np.ascontiguousarray(runs.arrays["drive"]).reshape(-1, neurons)
        sample = runs.arrays["drive"][:, :: -(-windows // SCALE_WINDOWS)].transpose(0, 2, 1)
        sizes = np.abs(np.subtract(sample, runs.threshold[..., None], order="C"))
        sizes.sort(axis=2)
        middle = np.count_nonzero(~np.isnan(sizes), axis=2, keepdims=True) // 2
        self.gain = 1 / np.take_along_axis(sizes, middle, axis=2)[..., 0]

    def closest(self, batch: Batch, sides: Sides, width: np.ndarray) -> Closest:
        """The neighbour that leaks most into each unit's estimate."""
        source, (run, neuron) = batch.source, batch.units
        found, scores = np.zeros((6, len(run))), np.empty(source.shape[2])
        signature = (
            f"void(Array({self.drive.dtype.name}, 2, 'C', readonly=True), f8[:, ::1], f8[:, ::1], i8, "
            "i8[::1], i8[::1], f8[::1], i8[::1], i8[::1], f8[::1], f8[::1], f8[:, ::1])"
        )
        loop(_closest, signature)(
            *(self.drive, source.threshold, self.gain, source.shape[1], run, neuron),
            *(sides.distance, sides.row, sides.bounds, width.min(axis=1), scores, found),
        )
        neighbour, weight = found[:2]
        for unit in np.flatnonzero(np.abs(found[2::2]).max(axis=0) > NOTABLE * weight):
            place = run[unit], int(neighbour[unit])
            if not (source.arrays["drive"][place[0], :, place[1]] > source.threshold[place]).any():
                found[2::2, unit] = 0  # a neighbour that never crosses leaks nothing
        total, squares = np.where(np.abs(found[4]) > np.abs(found[2]), found[4:], found[2:4])
        return Closest(neighbour.astype(int), total / weight, np.sqrt(squares) / weight)


@register_jitable(**VECTORISED)
def _leak(offset: float, order: int) -> float:
    """G for a fit of this order. That of order 0 is never negative, so it measures closeness."""
    size = abs(offset) / (1.25 if order == 2 else 1.0)
    size = size if size < 1 else 1.0  # also where it is NaN
    shape = 1.0 if order == 0 else 1 - 4 * size if order == 1 else 1 - 10 * size + 15 * size * size
    return (1 - size) * (1 - size) * shape


@register_jitable(**VECTORISED)
def _add_leaks(scores: Any, drive: Any, threshold: Any, gain: Any, zoom: float, shift: float) -> None:
    for other in range(scores.size):
        scores[other] += _leak((drive[other] - threshold[other]) * gain[other] * zoom + shift, 0)


def _closest(
    drive: Any, thresholds: Any, gains: Any, windows: int, runs: Any, neurons: Any,
    distance: Any, row: Any, bounds: Any, widths: Any, scores: Any, found: Any,
) -> None:  # fmt: skip
    for unit in range(runs.size):
        threshold, gain, first = thresholds[runs[unit]], gains[runs[unit]], runs[unit] * windows
        width, own = widths[unit], neurons[unit]
        zoom = 1 / (width * gain[own])
        for other in range(scores.size):
            scores[other] = 0.0
        at, stop, seen = bounds[2 * unit], bounds[2 * unit + 1], 0
        while at < stop and seen < SCREEN_WINDOWS and scores.size > 2:
            if distance[at] < width:
                _add_leaks(scores, drive[row[at]], threshold, gain, zoom, distance[at] / width)
                seen += 1
            at += 1
        best = 0 if own else 1
        for other in range(scores.size):
            if other != own and scores[other] > scores[best]:
                best = other
        found[0, unit] = best
        for at in range(bounds[2 * unit], stop):
            if distance[at] < width and found[1, unit] < MEASURE_WINDOWS:
                # The neighbour half a run away shows how much of this is chance.
                far = first + (row[at] - first + windows // 2) % windows
                shift, scale = distance[at] / width, gain[best] * zoom
                weight = 1 - shift  # offsets are surest close to the threshold
                found[1, unit] += weight
                for order in (1, 2):
                    leak = _leak((drive[row[at], best] - threshold[best]) * scale + shift, order)
                    leak -= _leak((drive[far, best] - threshold[best]) * scale + shift, order)
                    found[2 * order, unit] += weight * leak
                    found[2 * order + 1, unit] += (weight * leak) * (weight * leak)
