"""Whether windows are denser on one side of the threshold than on the other."""

from typing import Any, NamedTuple

import numpy as np

from .local import both, step
from .loops import loop
from .survey import Survey

SCALES, CONSISTENT_Z = 7, 2.5  # the density is measured in bands that halve this many times
# The variance of the change on halving the band once and twice, relative to that in the narrower band.
UNSHARED = np.array([0.31, 0.63])
NOTABLE_Z = 2.0  # a jump beyond this is compared with those at other places
CHANCE_Z = 3.0  # about the largest that chance gives at any of them
NORMAL_MEDIAN = 0.6745  # of the size of a standard normal
HEAPED = 0.02  # the share of repeated drives from which there may be heaps
CELLS, MOST_CELLS = 32, 2**13  # in a band, and on a side, of the histogram for that

_SUMS = "void(f8[:, ::1], i8[::1], i8[::1], f8[::1], f8[:, :, :, ::1])"


class Density(NamedTuple):
    ratio: np.ndarray  # just above the threshold, over just below
    z: np.ndarray  # the difference, in standard errors


def density_jump(drive: Survey) -> Density:
    """Compare local linear estimates of the density on the two sides."""
    band, units = drive.pilot(), np.arange(len(drive.known))
    sums = np.zeros((2, len(units), 2, SCALES))
    loop(_kernel_sums, _SUMS)(drive.ordered, drive.below, drive.known, band, sums)
    scale = _smooth_scale(*sums)
    density, squares = sums[:, units, :, scale].transpose(1, 0, 2)
    z = step(density) / np.sqrt(both(squares))
    for unit in np.flatnonzero(abs(z) > NOTABLE_Z):
        margins = drive.ordered[unit, : drive.known[unit]]
        decoys = _decoys(margins, band[unit] / 2 ** scale[unit], band[unit] + 2 * drive.spread[unit])
        # The median ignores a second true step. Heaps are few, so only the largest shows their size.
        typical = np.median(decoys) / NORMAL_MEDIAN
        z[unit] /= max(typical, decoys.max() / CHANCE_Z * (drive.mass_points[unit] > HEAPED), 1.0)
    return Density(np.maximum(density[:, 1], 0) / np.maximum(density[:, 0], 0), z)


def _decoys(margins: np.ndarray, band: float, reach: float) -> np.ndarray:
    """The size of the same statistic at places that are no threshold.

    A grid, heaps, repeated rows and a slow drive all make the density rough everywhere.
    """
    cells = min(int(CELLS * reach / band) + 3 * CELLS, MOST_CELLS)
    counts = np.diff(np.searchsorted(margins, np.arange(-cells, cells + 1) * band / CELLS))
    scaled = (np.arange(CELLS) + 0.5) / CELLS
    weights = 6 * (1 - scaled) * (1 - 2 * scaled)
    contrast = np.concatenate([-weights[::-1], weights])
    jumps = np.correlate(counts, contrast)
    variances = np.correlate(counts, contrast**2)
    clear_of_threshold = abs(np.arange(len(jumps)) - len(jumps) // 2) > 2 * CELLS
    occupied = clear_of_threshold & (np.correlate(counts, np.ones(2 * CELLS)) > 20)
    return abs(jumps[occupied]) / np.sqrt(variances[occupied]) if occupied.any() else np.zeros(1)


def _smooth_scale(sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """The widest band, unless a narrower one contradicts it; then a quarter of the last one contradicted.

    With several stimuli the drive has narrow modes, whose flanks a wide band would take for a jump.
    """
    zoom = 2.0 ** np.arange(SCALES)
    density, variance = sums * zoom, np.maximum(squares, 36) * zoom**2  # an empty band still has an error
    chosen = np.zeros(len(sums), int)
    for scale in range(SCALES - 2):
        narrower = slice(scale + 1, scale + 3)
        changes = density[..., narrower] - density[..., scale, None]
        contradicted = changes**2 > CONSISTENT_Z**2 * UNSHARED * variance[..., narrower]
        chosen[contradicted.any(axis=(1, 2)) & (chosen >= scale)] = scale + 2
    return chosen


def _kernel_sums(ordered: Any, below: Any, count: Any, band: Any, sums: Any) -> None:
    """Sum the local linear estimate's equivalent kernel, 6 (1 − u)(1 − 2u), and its square, at each scale."""
    for unit in range(ordered.shape[0]):
        for side in range(2):
            sign = 2 * side - 1
            for rank in range(count[unit] - below[unit] if side else below[unit]):
                scaled, scale = sign * ordered[unit, below[unit] - 1 + side + sign * rank] / band[unit], 0
                if not scaled < 1:
                    break
                while scaled < 1 and scale < SCALES:
                    weight = 6 * (1 - scaled) * (1 - 2 * scaled)
                    sums[0, unit, side, scale] += weight
                    sums[1, unit, side, scale] += weight * weight
                    scaled, scale = 2 * scaled, scale + 1
