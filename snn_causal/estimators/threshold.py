"""The threshold of an estimate: the given one, unless the spikes show that it lies elsewhere."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .loops import loop

_EDGES = "void(Array({}, 3, 'C', readonly=True), Array(int16, 3, 'C', readonly=True), f8[:, ::1], f8[:, ::1])"


def thresholds(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """Over (run, neuron), rounded as the drive is, so that a tie stays a tie.

    Where another value parts the windows with a spike from those without, and the given one does not, nothing
    jumps at the given one. A fuzzy fit there would divide two artefacts, so the other value is taken.
    """
    drive = arrays["drive"]
    given = np.broadcast_to(np.asarray(arrays["threshold"], drive.dtype), drive.shape[::2])
    if "spikes" not in arrays:
        return given.astype(np.float64, order="C")
    silent, spiking = np.full(given.shape, -np.inf), np.full(given.shape, np.inf)
    loop(_edges, _EDGES.format(drive.dtype.name))(drive, arrays["spikes"], silent, spiking)
    are_parted = (silent < spiking) & np.isfinite(spiking - silent)
    is_misplaced = are_parted & ((given < silent) | (given >= spiking))
    between = (silent / 2 + spiking / 2).astype(drive.dtype)
    between = np.where(between < spiking, between, silent)  # rounding may have reached the spike's drive
    return np.ascontiguousarray(np.where(is_misplaced, between, given), np.float64)


def _edges(drive: Any, spikes: Any, silent: Any, spiking: Any) -> None:
    """Raise `silent` to the highest drive without a spike, and lower `spiking` to the lowest with one."""
    for run in range(drive.shape[0]):
        for window in range(drive.shape[1]):
            for neuron in range(drive.shape[2]):
                value, spiked = drive[run, window, neuron], spikes[run, window, neuron] > 0
                if (value > silent[run, neuron]) & (not spiked):
                    silent[run, neuron] = value
                if (value < spiking[run, neuron]) & spiked:
                    spiking[run, neuron] = value
