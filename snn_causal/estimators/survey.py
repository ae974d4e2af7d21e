"""What the drive alone says: its scale, its mass points, and whether its density jumps."""

from typing import Any, NamedTuple

import numpy as np

from .local import both, step
from .loops import loop

# The normal-reference rule's constant for each kernel: (8 √π R(K) / (3 μ₂(K)²))^(1/5).
PILOT_CONSTANTS = {"triangular": 2.576, "uniform": 1.843, "epanechnikov": 2.345}
FEWEST_WINDOWS, FEWEST_VALUES = 20, 4  # on each side, for an estimate to pass its checks
AMPLE_WINDOWS, AMPLE_VALUES = 30, 10  # on each side, in any bandwidth that is chosen automatically
SCALES, CONSISTENT_Z = 7, 2.5  # the density is measured in bands that halve this many times
# The variance of the change on halving the band once and twice, relative to that in the narrower band.
UNSHARED = np.array([0.31, 0.63])
ROUNDED = 0.2  # the share of repeated values from which the drive counts as lying on a grid

_SCAN = "void(f8[:, ::1], i8[::1], i8[::1], f8[::1], f8[::1], f8[:, :, ::1], f8[:, :, :, ::1])"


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
    ordered, units = _sorted(margin), np.arange(len(margin))
    below = np.count_nonzero(ordered <= 0, axis=1)
    count = below + np.count_nonzero(ordered > 0, axis=1)
    last = np.maximum(count - 1, 0)
    spread = (ordered[units, last - last // 4] - ordered[units, last // 4]) / 1.349
    reference = spread * count**-0.2
    band = PILOT_CONSTANTS["triangular"] * reference

    def scan(centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found, sums = np.zeros((4, len(margin), 2)), np.zeros((2, len(margin), 2, SCALES))
        loop(_scan, _SCAN)(ordered, below, count, band, centre, found, sums)
        return found, sums

    (ample, varied, inside, repeats), sums = scan(np.zeros_like(band))
    mass_points = both(repeats) / both(inside)
    gridded = mass_points > ROUNDED
    if gridded.any():  # the cells of the two nearest values meet halfway between them
        halfway = (ordered[units, np.maximum(below - 1, 0)] + ordered[units, np.minimum(below, last)]) / 2
        sums = scan(np.where(gridded, halfway, 0.0))[1]
    density, squares = sums[:, units, :, np.where(gridded, 0, _smooth_scale(*sums))].transpose(1, 0, 2)
    return Survey(
        PILOT_CONSTANTS[kernel] * reference,
        np.maximum(ample[:, 0], ample[:, 1]) * (1 + 1e-9),
        np.maximum(-ordered[:, 0], ordered[units, last]),
        varied,
        mass_points,
        np.maximum(density[:, 1], 0) / np.maximum(density[:, 0], 0),
        step(density) / np.sqrt(both(squares)),
    )


def _sorted(margin: np.ndarray) -> np.ndarray:
    """Simulated margins fit in float32, which sorts twice as fast."""
    with np.errstate(over="ignore"):
        narrow = margin.astype(np.float32)
    if not ((narrow == margin) | np.isnan(narrow)).all():
        return np.sort(margin, axis=1)
    narrow.sort(axis=1)
    return narrow.astype(float)


def _smooth_scale(sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """The widest band, unless a narrower one contradicts it; then a quarter of the last one contradicted.

    With several stimuli the drive has narrow modes, whose flanks a wide band would take for a jump.
    """
    zoom = 2.0 ** np.arange(SCALES)
    density, variance = sums * zoom, np.maximum(squares, 36) * zoom**2  # an empty band still has an error
    chosen = np.zeros(len(sums), int)
    for scale in range(SCALES - 2):
        narrower = slice(scale + 1, scale + 3)
        gaps = (density[..., narrower] - density[..., scale, None]) ** 2 / (
            UNSHARED * variance[..., narrower]
        )
        chosen[(gaps > CONSISTENT_Z**2).any(axis=(1, 2)) & (chosen >= scale)] = scale + 2
    return chosen


def _scan(ordered: Any, below: Any, count: Any, band: Any, centre: Any, found: Any, sums: Any) -> None:
    """Walk outwards from each threshold, until past both `band` and an ample number of windows.

    The density at the threshold is the local linear one, whose equivalent kernel is 6 (1 - u)(1 - 2u).
    """
    for unit in range(ordered.shape[0]):
        for side in range(2):
            sign = 2 * side - 1
            values = inside = repeats = 0
            previous, ample, varied = -1.0, 0.0, np.inf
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
                inside += scaled < 1
                repeats += (scaled < 1) & (distance == previous)
                previous, scale = distance, 0
                while scaled < 1 and scale < SCALES:
                    weight = 6 * (1 - scaled) * (1 - 2 * scaled)
                    sums[0, unit, side, scale] += weight
                    sums[1, unit, side, scale] += weight * weight
                    scaled, scale = 2 * scaled, scale + 1
            found[0, unit, side], found[1, unit, side] = ample, varied
            found[2, unit, side], found[3, unit, side] = inside, repeats
