"""What the drive alone says: its scale, how far it reaches, and how it is rounded."""

from typing import Any, NamedTuple

import numpy as np

from .local import both
from .loops import loop

# The normal-reference rule's constant for each kernel: (8 √π R(K) / (3 μ₂(K)²))^(1/5).
PILOT_CONSTANTS = {"triangular": 2.576, "uniform": 1.843, "epanechnikov": 2.345}
FEWEST_WINDOWS, FEWEST_VALUES, FEWEST_CLOSE = 20, 4, 5  # on each side, for an estimate to pass its checks
FEWEST_EVENTS = 20  # windows within the bandwidth whose outcome is not their side's usual one
CLOSE, STRETCH = 0.25, 1.4  # FEWEST_CLOSE windows lie within this share of the bandwidth
AMPLE_WINDOWS, AMPLE_VALUES = 30, 7  # on each side, in any bandwidth that is chosen automatically
OUTLYING = 0.002  # the share of each side's farthest windows that no automatic fit reads
FENCE = 10  # nor those beyond this many times the side's median distance
HEAP = 3  # windows with one same drive

_WALK = "void(f8[:, ::1], i8[::1], i8[::1], f8[::1], f8[:, :, ::1])"
_HEAPS = "void(f8[:, ::1], f8[:, ::1])"


class Survey(NamedTuple):
    """For each unit."""

    ordered: np.ndarray  # the margins in rising order, then NaN
    below: np.ndarray  # how many of them are at or below the threshold
    known: np.ndarray  # and how many are not NaN
    spread: np.ndarray  # the standard deviation, from the quartiles
    narrowest: np.ndarray  # the limits of an automatic bandwidth
    widest: np.ndarray
    finest: np.ndarray  # the least band for a fit that only checks another
    varied: np.ndarray  # (unit, side): a wider bandwidth than this holds FEWEST_VALUES distinct drives
    mass_points: np.ndarray

    def pilot(self, kernel: str = "triangular") -> np.ndarray:
        """A bandwidth from the drive's spread and the number of windows alone."""
        return PILOT_CONSTANTS[kernel] * self.spread * self.known**-0.2

    def bounded(self, width: np.ndarray) -> np.ndarray:
        """`width` for both sides, holding enough windows and no wider than the data."""
        return np.repeat(np.maximum(np.minimum(width, self.widest), self.narrowest)[:, None], 2, axis=1)


def survey(ordered: np.ndarray) -> Survey:
    """Survey the margins that `in_order` has sorted."""
    units = np.arange(len(ordered))
    below = np.count_nonzero(ordered <= 0, axis=1)
    count = below + np.count_nonzero(ordered > 0, axis=1)
    last = np.maximum(count - 1, 0)

    def ranked(rank: np.ndarray) -> np.ndarray:
        return ordered[units, np.clip(rank.astype(int), 0, last)]

    spread = (ranked(last - last // 4) - ranked(last // 4)) / 1.349
    above = count - below
    reach_below = np.minimum(-ranked(1 + OUTLYING * below), -FENCE * ranked(below / 2))
    reach_above = np.minimum(ranked(last - 1 - OUTLYING * above), FENCE * ranked(below + above / 2))
    found = np.zeros((6, len(ordered), 2))
    loop(_walk, _WALK)(ordered, below, count, PILOT_CONSTANTS["triangular"] * spread * count**-0.2, found)
    ample, varied, close, inside, repeats, filled = found
    # Few windows may by chance avoid the threshold, so the least bandwidth may stretch a little to meet them.
    narrowest = np.clip(close / CLOSE, ample, STRETCH * ample).max(axis=1) * (1 + 1e-9)
    widest = np.maximum(np.maximum(reach_below, reach_above), narrowest)
    finest = np.maximum(filled, varied).max(axis=1) * (1 + 1e-9)
    mass_points = both(repeats) / both(inside)
    return Survey(ordered, below, count, spread, narrowest, widest, finest, varied, mass_points)


def in_order(margin: np.ndarray, threshold: np.ndarray, precision: np.dtype) -> np.ndarray:
    """Each unit's margins, sorted. Drives whose `precision` is float32 are sorted so, twice as fast."""
    if precision != np.float32:
        return np.sort(margin, axis=1)
    drive = np.add(margin, threshold[:, None], out=np.empty(margin.shape, np.float32))
    drive.sort(axis=1)
    return drive - threshold[:, None]


def _walk(ordered: Any, below: Any, count: Any, band: Any, found: Any) -> None:
    """Walk outwards from each threshold, until past both `band` and an ample number of windows."""
    for unit in range(ordered.shape[0]):
        for side in range(2):
            sign = 2 * side - 1
            values = inside = repeats = 0
            previous, ample, varied, close = -1.0, 0.0, np.inf, np.inf
            for rank in range(count[unit] - below[unit] if side else below[unit]):
                distance = sign * ordered[unit, below[unit] - 1 + side + sign * rank]
                if rank <= AMPLE_WINDOWS or values <= AMPLE_VALUES:
                    ample = distance
                elif not distance < band[unit]:
                    break
                values += distance != previous
                if values == FEWEST_VALUES:
                    varied = distance
                if rank <= AMPLE_WINDOWS:
                    found[5, unit, side] = distance
                if rank + 1 == FEWEST_CLOSE:
                    close = distance
                is_near = distance < band[unit] or rank <= AMPLE_WINDOWS  # a grid's step may exceed the band
                inside += is_near
                repeats += is_near & (distance == previous)
                previous = distance
            found[0, unit, side], found[1, unit, side], found[2, unit, side] = ample, varied, close
            found[3, unit, side], found[4, unit, side] = inside, repeats


def undecided_values(ordered: np.ndarray) -> np.ndarray:
    """Up to two margins a unit, else NaN, to which windows from both sides may have been rounded.

    On a grid those are the values less than a step from the threshold, whichever way it was rounded. A
    threshold halfway between two values is taken to be where their cells meet.
    """
    heaps = np.full((len(ordered), 4), np.nan)
    loop(_nearest_heaps, _HEAPS)(ordered, heaps)
    nearest, gaps = heaps[:, 1:3], np.diff(heaps, axis=1)
    step = gaps[:, 1:2]
    regular = (abs(gaps - step) < 0.02 * step).all(axis=1, keepdims=True)
    in_reach = (abs(nearest) < 0.98 * step) & (abs(abs(nearest) - step / 2) > 0.01 * step)
    tied = abs(nearest) < 1e-3 * step
    return np.where(tied | (regular & in_reach), nearest, np.nan)


def _nearest_heaps(ordered: Any, heaps: Any) -> None:
    """The last two heaped values up to the threshold, and the first two beyond it."""
    for unit in range(ordered.shape[0]):
        values, filled, last = ordered[unit], 2, np.nan
        for at in range(HEAP - 1, values.size):
            if values[at] == values[at - HEAP + 1] and values[at] != last and filled < 4:
                last = values[at]
                if last <= 0:
                    heaps[unit, 0], heaps[unit, 1] = heaps[unit, 1], last
                else:
                    heaps[unit, filled] = last
                    filled += 1
