"""Trials as the estimators walk them: runs of windows, cut into batches that fit the cache."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .local import Sides, split
from .loops import loop
from .outcomes import Outcomes, Sums
from .threshold import thresholds
from .tiles import FEW

BATCH = 2**17  # windows × neurons that a batch aims for
LARGEST_BATCH = 2**21  # up to here, a batch takes a whole cache line of neurons
SHARING = 4  # times as many neurons, where they share the reading of many targets
TRANSPOSED = 32  # windows that are transposed together
HELD = 0.4  # a value is held if it repeats in this share of the rows in which chance would change it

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
    outcomes: Outcomes
    lag: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.arrays["drive"].shape

    @cached_property
    def threshold(self) -> np.ndarray:
        """Over (run, neuron)."""
        with np.errstate(invalid="ignore"):
            return thresholds(self.arrays)

    @cached_property
    def own_spikes(self) -> Sums:
        """Each neuron's spike counts or, where none were recorded, its crossings."""
        counts = self.arrays.get("spikes")
        if counts is None:
            counts = self.arrays["drive"] > self.threshold[:, None]
        return Sums(np.ascontiguousarray(counts), self.outcomes.stops)

    @cached_property
    def place(self) -> np.ndarray:
        """Over (run, window): how many windows of its episode, or else of its replicate, come before each."""
        if self.outcomes.episodes:
            return self.outcomes.episodes.place
        return np.broadcast_to(np.arange(self.shape[1]) % self.replicate_length, self.shape[:2])

    @cached_property
    def last_step(self) -> np.ndarray:
        """For each run, the number of steps in a window, as far as the drive's peaks show it."""
        return self.arrays["peak_step"].max(axis=(1, 2), initial=1).astype(np.float64)

    @cached_property
    def episode_totals(self) -> np.ndarray:
        """Over (run, window): the overall outcome in all of its episode."""
        opens = self.place.ravel() == 0
        totals = np.add.reduceat(self.outcomes.overall.ravel(), np.flatnonzero(opens))
        return totals[np.cumsum(opens) - 1].reshape(self.shape[:2])

    @cached_property
    def look_back(self) -> np.ndarray:
        """For each run, how many rows back the last reward lies that a window's spike cannot have touched.

        That is one row, unless the reward came late, or one trial's values fill several rows.
        """
        if self.outcomes.episodes:
            return np.full(self.shape[0], 1 + self.lag)
        holds = _longest_hold(self.outcomes.overall), _longest_hold(self.arrays["drive"][..., 0])
        return np.maximum(*holds) + self.lag

    @cached_property
    def previous_reward(self) -> np.ndarray:
        """The overall outcome `look_back` rows before each window, or in all of the previous episode.

        Where there is none, it is the run's mean.
        """
        if self.outcomes.episodes:
            present, start = self.episode_totals, self.outcomes.episodes.start
            # An episode that is missing, such as a pause between two, is passed over.
            known = np.flatnonzero(~np.isnan(present))
            last = np.append(known, -1)[np.searchsorted(known, start) - 1]
            in_replicate = last // self.replicate_length == start // self.replicate_length
            earlier = np.where(in_replicate, present.ravel()[last], np.nan)
        else:
            present, earlier = self.outcomes.overall, np.full(self.shape[:2], np.nan)
            for run, rows in enumerate(self.look_back):
                shifted = earlier[run].reshape(-1, self.replicate_length)
                shifted[:, rows:] = present[run].reshape(shifted.shape)[:, :-rows]
        mean = np.nansum(present, axis=1) / np.count_nonzero(~np.isnan(present), axis=1)
        return np.where(np.isnan(earlier), mean[:, None], earlier)

    def batches(self, stimuli: np.ndarray | None, times: np.ndarray | None) -> Iterator[UnitBatch]:
        """Batches that cover each (run, neuron): once, or once for each of `stimuli` and each of `times`."""
        runs, windows, neurons = self.shape
        selections = self._selections(stimuli, times)
        slots = windows // len(selections) + 1
        size = BATCH * (SHARING if self.outcomes.targets > FEW else 1)
        across = min(neurons, max(size // slots, min(16, LARGEST_BATCH // slots), 1))
        down = max(BATCH // (slots * neurons), 1)
        for run in range(0, runs, down):
            some_runs = slice(run, min(run + down, runs))
            for neuron in range(0, neurons, across):
                some_neurons = slice(neuron, min(neuron + across, neurons))
                for place, selection in enumerate(selections):
                    chosen = None if selection is None else selection[some_runs]
                    yield UnitBatch(self, some_runs, some_neurons, place, chosen)

    def _selections(self, stimuli: np.ndarray | None, times: np.ndarray | None) -> list[Any]:
        """For each stimulus and time, its windows over (run, slot). A run with fewer is padded with −1."""
        if times is not None:
            labels, wanted = self.place, times
            if stimuli is not None:
                stride = np.int64(max(self.replicate_length, times.max() + 1))
                labels, wanted = self.arrays["stimulus"] * stride + labels, stimuli[:, None] * stride + times
        elif stimuli is not None:
            labels, wanted = self.arrays["stimulus"], stimuli
        else:
            return [None]
        order = np.argsort(labels, axis=1, kind="stable")
        ordered = np.take_along_axis(labels, order, axis=1)
        starts = np.array([np.searchsorted(run, wanted.ravel(), "left") for run in ordered])
        stops = np.array([np.searchsorted(run, wanted.ravel(), "right") for run in ordered])
        selections = []
        for start, stop in zip(starts.T, stops.T, strict=True):
            places = start[:, None] + np.arange(max((stop - start).max(), 1))
            windows = np.take_along_axis(order, np.minimum(places, labels.shape[1] - 1), axis=1)
            selections.append(np.where(places < stop[:, None], windows, -1))
        return selections


def _longest_hold(values: np.ndarray) -> np.ndarray:
    """For each run, the most rows in turn with one value if values are held over rows, and 1 if not."""
    repeats = values[:, 1:] == values[:, :-1]
    chance = (values == np.roll(values, values.shape[1] // 2, axis=1)).mean(axis=1)
    longest = np.ones(len(values), int)
    for run in np.flatnonzero(repeats.sum(axis=1) / values.shape[1] - chance > HELD * (1 - chance)):
        changes = np.flatnonzero(~repeats[run])
        longest[run] = np.diff(changes, prepend=-1, append=repeats.shape[1]).max()
    return longest


@dataclass(frozen=True)
class UnitBatch:
    """A rectangle of runs and neurons, with all windows or those of one stimulus and time.

    Each pair of a run and a neuron is a unit. A slot is a window's place among those that the batch takes.
    """

    source: Runs
    runs: slice
    neurons: slice
    selection: int  # which of the stimuli and times, or 0
    chosen: np.ndarray | None  # the windows over (run, slot), −1 for an empty slot; None for all

    @cached_property
    def units(self) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's run and neuron."""
        across = self.neurons.stop - self.neurons.start
        run, neuron = np.divmod(np.arange((self.runs.stop - self.runs.start) * across), across)
        return run + self.runs.start, neuron + self.neurons.start

    @property
    def size(self) -> int:
        return len(self.units[0])

    @cached_property
    def windows(self) -> np.ndarray:
        """Over (unit, slot): the window's number in its run, or −1."""
        if self.chosen is None:
            return np.broadcast_to(np.arange(self.source.shape[1]), (self.size, self.source.shape[1]))
        return self.chosen[self.units[0] - self.runs.start]

    @cached_property
    def rows(self) -> np.ndarray:
        """Over (unit, slot): the row in the flattened (run, window) table, or the run's first if empty."""
        return np.maximum(self.windows, 0) + self.units[0][:, None] * self.source.shape[1]

    @property
    def window_counts(self) -> np.ndarray:
        """How many windows each unit has, usable or not."""
        if self.chosen is None:
            return np.full(self.size, self.source.shape[1])
        return np.count_nonzero(self.windows >= 0, axis=1)

    def block(self, values: np.ndarray) -> np.ndarray:
        """The batch's part of an array over (run, window) or (run, window, neuron)."""
        part = values[self.runs, :, self.neurons] if values.ndim == 3 else values[self.runs]
        return part if self.chosen is None else part[np.arange(len(part))[:, None], self.chosen]

    def by_unit(self, values: np.ndarray) -> np.ndarray:
        """The same over (unit, slot)."""
        block = np.ascontiguousarray(self.block(values))
        if values.ndim == 2:
            return block[self.units[0] - self.runs.start]
        return np.ascontiguousarray(block.transpose(0, 2, 1)).reshape(-1, block.shape[1])

    def margins(self) -> tuple[np.ndarray, np.ndarray]:
        """Drive less threshold over (unit, slot), NaN where unusable; and whose spikes ever disagree."""
        source, recorded = self.source, "spikes" in self.source.arrays
        drive = self.block(source.arrays["drive"])
        spikes = (
            self.block(source.arrays["spikes"]) if recorded else np.broadcast_to(np.int16(0), drive.shape)
        )
        usable = self.block(source.outcomes.usable) & (self.chosen is None or self.chosen >= 0)
        threshold = source.threshold[self.runs, self.neurons].ravel()
        margin, fuzzy = np.empty((self.size, drive.shape[1])), np.zeros(self.size, bool)
        loop(_margins, _MARGINS.format(drive.dtype.name))(drive, spikes, threshold, usable, margin, fuzzy)
        return margin, fuzzy & recorded

    def sides(self, margin: np.ndarray, reach: np.ndarray) -> Sides:
        """The windows within `reach`, over (unit, side), of the threshold."""
        if self.chosen is None:
            return split(margin, reach, self.units[0] * self.source.shape[1])
        sides = split(margin, reach, np.arange(self.size) * margin.shape[1])
        return sides._replace(row=self.rows.ravel()[sides.row])

    def at(self, name: str, sides: Sides, back: np.ndarray | int = 0) -> np.ndarray:
        """The unit's own value of an array over neurons, in each window of `sides` or `back` rows before."""
        return self.source.arrays[name].take(
            (sides.row - back) * self.source.shape[2] + sides.spread(self.units[1])
        )

    def net_spikes(self, sides: Sides, span: int) -> np.ndarray:
        """The unit's own spikes in `span` windows from each window of `sides`."""
        return self.source.own_spikes.at(sides.row, span, sides.spread(self.units[1]))


def _margins(drive: Any, spikes: Any, threshold: Any, usable: Any, margin: Any, fuzzy: Any) -> None:
    runs, windows, neurons = drive.shape
    for run in range(runs):
        for start in range(0, windows, TRANSPOSED):
            for neuron in range(neurons):
                unit, disagrees = run * neurons + neuron, False
                for window in range(np.uint64(start), np.uint64(min(start + TRANSPOSED, windows))):
                    value = drive[run, window, neuron] - threshold[unit] if usable[run, window] else np.nan
                    margin[unit, window] = value
                    disagrees |= ((spikes[run, window, neuron] > 0) != (value > 0)) & (value == value)
                fuzzy[unit] |= disagrees
