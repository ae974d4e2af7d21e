"""What the drive alone says: its scale, its mass points, and whether its density jumps."""

from typing import Any, NamedTuple

import numpy as np

from .local import both, step
from .loops import loop

# The normal-reference rule's constant for each kernel: (8 √π R(K) / (3 μ₂(K)²))^(1/5).
PILOT_CONSTANTS = {"triangular": 2.576, "uniform": 1.843, "epanechnikov": 2.345}
FEWEST_WINDOWS, FEWEST_VALUES = 20, 4  # on each side, for an estimate to pass its checks
AMPLE_WINDOWS, AMPLE_VALUES = 30, 10  # on each side, in any bandwidth that is chosen automatically
ROUNDED = 0.2  # the share of repeated values from which the drive counts as lying on a grid

_SCAN = "void(f8[:, ::1], i8[::1], i8[::1], f8[::1], f8[::1], f8[:, :, ::1])"


class Survey(NamedTuple):
    pilot: np.ndarray  # a bandwidth from the drive's spread and the number of windows
    narrowest: np.ndarray
    widest: np.ndarray
    varied: np.ndarray  # (unit, side): a wider bandwidth than this holds FEWEST_VALUES distinct drives
    mass_points: np.ndarray
    density_ratio: np.ndarray
    density_z: np.ndarray

    def bounded(self, width: np.ndarray) -> np.ndarray:
        """`width` for both sides, holding enough windows and no wider than the data."""
        return np.repeat(np.maximum(np.minimum(width, self.widest), self.narrowest)[:, None], 2, axis=1)


def survey(margin: np.ndarray, kernel: str) -> Survey:
    """Survey margins over (unit, window)."""
    ordered, units = np.sort(margin, axis=1), np.arange(len(margin))
    below = np.count_nonzero(ordered <= 0, axis=1)
    count = below + np.count_nonzero(ordered > 0, axis=1)
    last = np.maximum(count - 1, 0)
    spread = (ordered[units, last - last // 4] - ordered[units, last // 4]) / 1.349
    reference = spread * count**-0.2
    band = PILOT_CONSTANTS["triangular"] * reference
    found = np.zeros((6, len(margin), 2))
    loop(_scan, _SCAN)(ordered, below, count, band, np.zeros_like(band), found)
    ample, varied, inside, repeats = found[:4].copy()
    mass_points = both(repeats) / both(inside)
    # On a grid, the cells of the two nearest values meet halfway between them.
    halfway = (ordered[units, np.maximum(below - 1, 0)] + ordered[units, np.minimum(below, last)]) / 2
    if (mass_points > ROUNDED).any():
        loop(_scan, _SCAN)(ordered, below, count, band, np.where(mass_points > ROUNDED, halfway, 0.0), found)
    density, squares = found[4:]
    return Survey(
        PILOT_CONSTANTS[kernel] * reference,
        np.maximum(ample[:, 0], ample[:, 1]) * (1 + 1e-9),
        np.maximum(-ordered[:, 0], ordered[units, last]),
        varied,
        mass_points,
        np.maximum(density[:, 1], 0) / np.maximum(density[:, 0], 0),
        step(density) / np.sqrt(both(squares)),
    )


def _scan(ordered: Any, below: Any, count: Any, band: Any, centre: Any, found: Any) -> None:
    """Walk outwards from each threshold, until past both `band` and an ample number of windows.

    The density at the threshold is the local linear one, whose equivalent kernel is 6 (1 - u)(1 - 2u).
    """
    for unit in range(ordered.shape[0]):
        for side in range(2):
            sign = 2 * side - 1
            values = inside = repeats = 0
            previous, ample, varied, density, squares = -1.0, 0.0, np.inf, 0.0, 0.0
            for rank in range(count[unit] - below[unit] if side else below[unit]):
                distance = sign * ordered[unit, below[unit] - 1 + side + sign * rank]
                scaled = (distance - sign * centre[unit]) / band[unit]
                if rank <= AMPLE_WINDOWS or values <= AMPLE_VALUES:
                    ample = distance
                elif not scaled < 1:
                    break
                values += distance != previous
                if values == FEWEST_VALUES:
                    varied = distance
                if scaled < 1:
                    weight = 6 * (1 - scaled) * (1 - 2 * scaled)
                    density, squares = density + weight, squares + weight * weight
                    inside, repeats = inside + 1, repeats + (distance == previous)
                previous = distance
            found[0, unit, side], found[1, unit, side] = ample, varied
            found[2, unit, side], found[3, unit, side] = inside, repeats
            found[4, unit, side], found[5, unit, side] = density, squares
