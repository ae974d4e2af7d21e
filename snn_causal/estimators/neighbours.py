"""Neighbours that cross their threshold together with a neuron, the same way or the opposite way.

If a neighbour's margin follows the neuron's with an offset d, its spiking is a step at distance |d|
from the neuron's threshold. A local linear fit of bandwidth h takes the share G(|d| / h) of such a
step for its own jump, with G(s) = (1 - s)² (1 - 4 s). The mean of G is the share of the neighbour's
effect that leaks into the estimate. The interval's bias correction is close to a quadratic fit over
1.25 h, for which G(s) = (1 - s)² (1 - 10 s + 15 s²); the larger share counts, of either sign.

Only windows below the threshold are read. The neuron caused nothing in those, so a downstream neuron is
not mistaken for a co-crossing one, with or without a graph.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from .candidates import ALL_PAIRS, candidates
from .local import Sides, both
from .loops import VECTORISED, loop
from .runs import Runs, UnitBatch
from .survey import FEWEST_WINDOWS

SCALE_WINDOWS = 512  # that set each neuron's scale
SCREEN_WINDOWS = 96  # on which the candidates are ranked; the first is then measured on more
NOTABLE = 0.05  # a share
FOLLOWS = 0.25  # of the variance of a neighbour's margin within the band, which the neuron's must explain

_SCREEN = (
    "void(Array({}, 2, 'C', readonly=True), f8[::1], f8[::1], i8[::1], i8, i8[::1], f8[::1], f8, f8[::1])"
)
_MEASURE = "void(f8[::1], f8[:, ::1], i8[::1], f8[:, ::1])"


class Closest(NamedTuple):
    """For each unit, the neighbour that leaks most into its estimate."""

    neuron: np.ndarray  # its place among the neurons; −1 for one that the trials leave out
    share: np.ndarray  # of its effect; negative for an opponent
    se: np.ndarray


class Neighbours:
    """Every neuron's margin, in units of its own median size."""

    def __init__(self, runs: Runs) -> None:
        self.runs, (_, windows, neurons) = runs, runs.shape
        self.drive = np.ascontiguousarray(runs.arrays["drive"]).reshape(-1, neurons)
        sampled = slice(None, None, -(-windows // SCALE_WINDOWS))
        margins = runs.arrays["drive"][:, sampled].transpose(0, 2, 1) - runs.threshold[..., None]
        self.gain = _gains(margins)
        self.candidates = [candidates(each) for each in margins] if neurons > ALL_PAIRS else None
        self.bystander = runs.arrays.get("bystander_margin")
        if self.bystander is not None:
            self.bystander_gain = _gains(self.bystander[:, sampled].transpose(0, 2, 1))
            self.bystander = self.bystander.reshape(-1, neurons)

    def closest(self, batch: UnitBatch, sides: Sides, width: np.ndarray) -> Closest:
        (run, own), windows = batch.units, self.runs.shape[1]
        width = width.min(axis=1)
        below = sides.within(np.column_stack([width, np.zeros_like(width)]))[0]
        nearness = below.distance / below.spread(width)
        zoom = 1 / (width * self.gain[run, own])
        # The neighbour half a run away shows how much of the leak is chance.
        first_row = below.spread(run * windows)
        far_row = below.row + windows // 2
        rows = np.stack([below.row, np.where(far_row < first_row + windows, far_row, far_row - windows)])
        found = []
        if self.runs.shape[2] > 1:
            other = self._screened(batch, below, nearness, zoom)
            margin = self.drive.take(rows * self.runs.shape[2] + below.spread(other))
            margin = margin - below.spread(self.runs.threshold[run, other])
            share, se = _leak(below, nearness, margin * below.spread(zoom * self.gain[run, other]))
            for unit in np.flatnonzero(abs(share) > NOTABLE):
                crosses = (
                    self.runs.arrays["drive"][run[unit], :, other[unit]]
                    > self.runs.threshold[run[unit], other[unit]]
                )
                share[unit] *= crosses.any() and not crosses.all()  # or it has no step to leak
            found.append(Closest(other, share, se))
        if self.bystander is not None:
            margin = self.bystander[rows, below.spread(own)] * below.spread(
                zoom * self.bystander_gain[run, own]
            )
            found.append(Closest(np.full(batch.size, -1), *_leak(below, nearness, margin)))
        first = ~(abs(found[-1].share) > abs(found[0].share))
        return Closest(*(np.where(first, a, b) for a, b in zip(found[0], found[-1], strict=True)))

    def _screened(self, batch: UnitBatch, below: Sides, nearness: np.ndarray, zoom: np.ndarray) -> np.ndarray:
        """For each unit, the candidate whose margin is most like its own, in size, just below threshold."""
        screen = loop(_screen, _SCREEN.format(self.drive.dtype.name))
        neurons = self.runs.shape[2]
        best = np.zeros(batch.size, int)
        if neurons == 2:
            return 1 - batch.units[1]
        for unit, (run, own) in enumerate(zip(*batch.units, strict=True)):
            some = self.candidates[run][own] if self.candidates else np.empty(0, int)
            start = below.bounds[2 * unit]
            taken = slice(start, min(start + SCREEN_WINDOWS, below.bounds[2 * unit + 1]))
            scores = np.zeros(len(some) or neurons)
            scales = self.runs.threshold[run], self.gain[run]
            screen(self.drive, *scales, some, own, below.row[taken], nearness[taken], zoom[unit], scores)
            best[unit] = some[scores.argmax()] if len(some) else scores.argmax()
        return best


def _gains(margins: np.ndarray) -> np.ndarray:
    """One over the median size, along the last axis."""
    sizes = np.abs(margins, order="C", dtype=np.float64)
    sizes.sort(axis=2)
    middle = np.count_nonzero(~np.isnan(sizes), axis=2, keepdims=True) // 2
    return 1 / np.take_along_axis(sizes, middle, axis=2)[..., 0]


def _leak(below: Sides, nearness: np.ndarray, margin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share that leaks, and its error. `margin` is the neighbour's in bandwidths, now and far away."""
    found = np.zeros((2, len(below.bounds) // 2))
    loop(_measure, _MEASURE)(nearness, np.ascontiguousarray(margin, np.float64), below.bounds, found)
    weight = both(below.sums(1 - nearness))
    return found[0] / weight, found[1] / weight


@register_jitable(**VECTORISED)
def _share(offset: float, order: int) -> float:
    """G for a fit of this order. That of order 0 is never negative, so it measures closeness."""
    size = abs(offset) / (1.25 if order == 2 else 1.0)
    size = size if size < 1 else 1.0  # also where it is NaN
    shape = 1.0 if order == 0 else 1 - 4 * size if order == 1 else 1 - 10 * size + 15 * size * size
    return (1 - size) * (1 - size) * shape


@register_jitable(**VECTORISED)
def _add_closeness(scores: Any, drive: Any, threshold: Any, gain: Any, zoom: float, nearness: float) -> None:
    for other in range(scores.size):
        scores[other] += _share(abs(drive[other] - threshold[other]) * gain[other] * zoom - nearness, 0)


def _screen(
    drive: Any, threshold: Any, gain: Any, some: Any, own: int,
    rows: Any, nearness: Any, zoom: float, scores: Any,
) -> None:  # fmt: skip
    """Score `some` neurons, or all if none are listed."""
    for at in range(rows.size):
        drives = drive[rows[at]]
        if not some.size:
            _add_closeness(scores, drives, threshold, gain, zoom, nearness[at])
        for place in range(some.size):
            other = some[place]
            scores[place] += _share(
                abs(drives[other] - threshold[other]) * gain[other] * zoom - nearness[at], 0
            )
    if not some.size:
        scores[own] = -1.0


@register_jitable(**VECTORISED)
def _summed_leak(nearness: Any, now: Any, far: Any, gain: float, order: int) -> tuple[float, float]:
    total = squares = 0.0
    for at in range(nearness.size):
        leak = _share(gain * now[at] + nearness[at], order) - _share(gain * far[at] + nearness[at], order)
        leak *= 1 - nearness[at]  # offsets are surest close to the threshold
        total += leak
        squares += leak * leak
    return total, squares


@register_jitable(**VECTORISED)
def _local_gain(nearness: Any, now: Any) -> float:
    """What puts a neighbour that follows closely on the neuron's scale, and 1 for any other.

    Median sizes give the wrong scale at the threshold where the two drives are skewed differently.
    """
    count = own = other = own_squares = other_squares = products = 0.0
    for at in range(nearness.size):
        known = now[at] == now[at]
        x, y = (nearness[at], now[at]) if known else (0.0, 0.0)
        count, own, other = count + known, own + x, other + y
        own_squares, other_squares, products = own_squares + x * x, other_squares + y * y, products + x * y
    own_scatter, other_scatter = own_squares - own * own / count, other_squares - other * other / count
    shared = products - own * other / count
    follows = count >= FEWEST_WINDOWS and shared * shared > FOLLOWS * own_scatter * other_scatter
    return own_scatter / abs(shared) if follows else 1.0


def _measure(nearness: Any, margin: Any, bounds: Any, found: Any) -> None:
    for unit in range(found.shape[1]):
        start, stop = bounds[2 * unit], bounds[2 * unit + 1]
        near, now, far = nearness[start:stop], margin[0, start:stop], margin[1, start:stop]
        gain = _local_gain(near, now)
        opposed = _summed_leak(near, now, far, -gain, 0)[0] > _summed_leak(near, now, far, gain, 0)[0]
        sign = -1.0 if opposed else 1.0
        for order in (1, 2):
            total, squares = _summed_leak(near, now, far, sign * gain, order)
            if abs(total) >= abs(found[0, unit]):
                found[0, unit], found[1, unit] = sign * total, np.sqrt(squares)
