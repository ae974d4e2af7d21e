"""Trials as the estimators walk them: runs of windows, cut into batches that fit the cache."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .loops import loop

BATCH = 2**17  # windows × neurons that a batch aims for
LARGEST_BATCH = 2**21  # up to here, a batch takes a whole cache line of neurons
TILE = 32  # windows that are transposed together

_MARGINS = (
    "void(Array({}, 3, 'A', readonly=True), Array(int16, 3, 'A', readonly=True), f8[::1], b1[:, ::1], "
    "f8[:, ::1], b1[::1])"
)


@dataclass(frozen=True)
class Runs:
    """The table's arrays with (replicate, window) regrouped as (run, window). A run gives one estimate."""

    arrays: Mapping[str, np.ndarray]
    replicate_length: int
    neurons: np.ndarray  # labels
    usable: np.ndarray  # (run, window): it has a reward, and all else that the estimate needs
    lag: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.arrays["drive"].shape

    @cached_property
    def threshold(self) -> np.ndarray:
        """Over (run, neuron), rounded as the drive is, so that a tie stays a tie."""
        rounded = np.asarray(self.arrays["threshold"], self.arrays["drive"].dtype)
        return np.broadcast_to(rounded, self.shape[::2]).astype(np.float64, order="C")

    @cached_property
    def reward(self) -> np.ndarray:
        """Less each run's first, which no effect depends on: a large offset then costs no digits."""
        reward = np.ascontiguousarray(self.arrays["reward"], np.float64)
        return reward - np.take_along_axis(reward, self.usable.argmax(axis=1)[:, None], axis=1)

    @cached_property
    def previous_reward(self) -> np.ndarray:
        """The last reward known before each window; the run's mean where there is none."""
        known = ~np.isnan(self.reward)
        mean = np.where(known, self.reward, 0).sum(axis=1, keepdims=True) / known.sum(axis=1, keepdims=True)
        earlier = self.earlier(self.reward, 1 + self.lag)
        return np.where(np.isnan(earlier), mean, earlier)

    def earlier(self, values: np.ndarray, windows: int = 1) -> np.ndarray:
        """What `values`, with windows last, were some windows before. NaN at each replicate's start."""
        replicates = values.reshape(-1, self.replicate_length)
        shifted = np.full(replicates.shape, np.nan)
        shifted[:, windows:] = replicates[:, :-windows]
        return shifted.reshape(values.shape)

    def batches(self) -> Iterator["Batch"]:
        """Batches that cover the (run, neuron) table in order."""
        runs, windows, neurons = self.shape
        across = min(neurons, max(BATCH // windows, min(16, LARGEST_BATCH // windows), 1))
        down = max(BATCH // (windows * neurons), 1)
        for run in range(0, runs, down):
            for neuron in range(0, neurons, across):
                yield Batch(
                    self, slice(run, min(run + down, runs)), slice(neuron, min(neuron + across, neurons))
                )


@dataclass(frozen=True)
class Batch:
    """A rectangle of runs and neurons. Each pair is a unit."""

    source: Runs
    runs: slice
    neurons: slice

    @cached_property
    def units(self) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's run and neuron."""
        across = self.neurons.stop - self.neurons.start
        run, neuron = np.divmod(np.arange((self.runs.stop - self.runs.start) * across), across)
        return run + self.runs.start, neuron + self.neurons.start

    def by_unit(self, name: str) -> np.ndarray:
        """One of the arrays over (unit, window)."""
        block = np.ascontiguousarray(self.source.arrays[name][self.runs, :, self.neurons])
        return np.ascontiguousarray(block.transpose(0, 2, 1)).reshape(-1, block.shape[1])

    def margins(self) -> tuple[np.ndarray, np.ndarray]:
        """Drive less threshold over (unit, window), NaN where unusable; and whose spikes ever disagree."""
        arrays, block = self.source.arrays, (self.runs, slice(None), self.neurons)
        drive = arrays["drive"][block]
        spikes = arrays["spikes"][block] if "spikes" in arrays else np.broadcast_to(np.int16(0), drive.shape)
        margin, fuzzy = np.empty((len(self.units[0]), drive.shape[1])), np.zeros(len(self.units[0]), bool)
        threshold = self.source.threshold[self.runs, self.neurons].ravel()
        loop(_margins, _MARGINS.format(drive.dtype.name))(
            drive, spikes, threshold, self.source.usable[self.runs], margin, fuzzy
        )
        return margin, fuzzy & ("spikes" in arrays)


def _margins(drive: Any, spikes: Any, threshold: Any, usable: Any, margin: Any, fuzzy: Any) -> None:
    runs, windows, neurons = drive.shape
    for run in range(runs):
        for start in range(0, windows, TILE):
            for neuron in range(neurons):
                unit, disagrees = run * neurons + neuron, False
                for window in range(np.uint64(start), np.uint64(min(start + TILE, windows))):
                    value = drive[run, window, neuron] - threshold[unit] if usable[run, window] else np.nan
                    margin[unit, window] = value
                    disagrees |= ((spikes[run, window, neuron] > 0) != (value > 0)) & (value == value)
                fuzzy[unit] |= disagrees
