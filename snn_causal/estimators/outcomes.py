"""What the spike's effect is on: one or more targets, each summed to one or more horizons.

The reward in the spike's own window is the case of one target and a horizon of one window.
A horizon's length in windows is its span.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..trials.episodes import Episodes
from .tiles import OutcomeTile, column_slices, padded

MOSTLY_MISSING = 0.5  # a target that lacks this share of the others' windows gets no estimate


class Sums:
    """A table over (run, window, column), summed from any window on. It holds no NaN.

    `stops` gives, for each row of the flattened (run, window) table, the row before which its sums stop.
    It is None if no sum is longer than a window.
    """

    def __init__(self, values: np.ndarray, stops: np.ndarray | None) -> None:
        self.values, self.stops = values, stops

    @cached_property
    def _running(self) -> np.ndarray:
        """The total before each window, and after each run's last. Counts keep to half the memory."""
        runs, windows, columns = self.values.shape
        counts = self.values.dtype.kind in "bi" and self.values.itemsize <= 2
        totals = np.zeros((runs, windows + 1, columns), np.int32 if counts else np.float64)
        np.cumsum(self.values, axis=1, dtype=totals.dtype, out=totals[:, 1:])
        return totals.reshape(-1, columns)

    def at(self, rows: np.ndarray, span: int, columns: slice | np.ndarray | int = 0) -> np.ndarray:
        """Sums over `span` windows from each of `rows`: in a slice of columns, or in one column a row."""
        if span == 1 or self.stops is None:
            return _taken(self.values.reshape(-1, self.values.shape[2]), rows, columns).astype(
                np.float64, copy=False
            )
        run = rows // self.values.shape[1]  # each run before has one row more of totals
        stops = np.minimum(rows + span, self.stops[rows])
        sums = _taken(self._running, stops + run, columns) - _taken(self._running, rows + run, columns)
        return sums.astype(np.float64, copy=False)


def _taken(table: np.ndarray, rows: np.ndarray, columns: slice | np.ndarray | int) -> np.ndarray:
    """`table[rows, columns]`, several times faster."""
    if not isinstance(columns, slice):
        return table.take(rows if table.shape[1] == 1 else rows * table.shape[1] + columns)
    first, last = rows.min(initial=len(table)), rows.max(initial=0)
    if last - first > 4 * len(rows):  # `take` first copies all the rows between
        return table[rows, columns]
    return table[first : last + 1, columns].take(rows - first, axis=0)


class Outcomes:
    """The targets of all runs, and the windows in which they are known to the longest horizon.

    Parameters
    ----------
    values : array over (run, window, target)
    spans : array of int
    replicate_length : int
    episodes : Episodes or None
    wanted : bool array over (run, window)
        The windows that have all else that an estimate needs.
    gaps : int array, optional
        For each row of the flattened table, the next before which some are missing. No sum crosses it.

    Attributes
    ----------
    usable : bool array over (run, window)
        The wanted windows whose sums are complete. One fit serves every target and horizon, so it takes
        only the windows that all of them have.
    lacking : bool array over (run, target)
        The targets that are left out of that, since they lack most of the others' windows.
    overall : array over (run, window)
        The one target or, of several, the mean of their standard scores; NaN where it is missing. It stands
        for all in the placebo and in the predictions that adjustment uses.
    """

    def __init__(
        self,
        values: np.ndarray,
        spans: np.ndarray,
        replicate_length: int,
        episodes: Episodes | None,
        wanted: np.ndarray,
        gaps: np.ndarray | None = None,
    ) -> None:
        self.spans, self.episodes, self.length = spans, episodes, replicate_length
        runs, windows, self.targets = values.shape
        self.stops = self._stops(runs * windows, gaps) if spans.max() > 1 else None
        absent = np.isnan(values) if values.dtype.kind == "f" else np.zeros((runs, windows, 1), bool)
        known = np.count_nonzero(~absent, axis=1)
        self.lacking = np.broadcast_to(known < MOSTLY_MISSING * known.max(axis=1)[:, None], values.shape[::2])
        missing = (absent & ~self.lacking[:, None, : absent.shape[2]]).any(axis=2)
        self.usable = wanted & self.complete(missing[..., None])[..., 0]
        if values.dtype == np.float64 and not episodes:
            # No effect depends on an offset, and a large one would cost digits. In episodes, sums differ
            # in length, so it would count.
            first = np.take_along_axis(values, self.usable.argmax(axis=1)[:, None, None], axis=1)
            values = values - np.nan_to_num(first)
        values = np.ascontiguousarray(np.where(absent, 0, values) if absent.any() else values)
        self.sums = Sums(values, self.stops)
        overall = values.astype(np.float64, copy=False) if self.targets == 1 else _mean_score(values)
        self.overall_sums = self.sums if self.targets == 1 else Sums(overall, self.stops)
        self.overall = np.where(missing, np.nan, overall[..., 0]) if missing.any() else overall[..., 0]

    def _stops(self, rows: int, gaps: np.ndarray | None) -> np.ndarray:
        if self.episodes:
            return self.episodes.stop.ravel()
        return (np.arange(rows) // self.length + 1) * self.length if gaps is None else gaps.ravel()

    def complete(self, missing: np.ndarray) -> np.ndarray:
        """Over (run, window, column): whether the longest sum meets no `missing` value, nor the run's end."""
        if self.stops is None:
            return ~missing
        rows, longest = np.arange(len(self.stops)), self.spans.max()
        whole = Sums(missing, self.stops).at(rows, longest, slice(None)) == 0
        if not self.episodes:
            whole[rows + longest > self.stops] = False
        return whole.reshape(missing.shape)

    def tiles(self, rows: np.ndarray, span: int) -> Iterator[tuple[slice, OutcomeTile]]:
        """The targets' sums from each of `rows`, a few targets at a time."""
        place = np.arange(len(rows))
        if self.targets > 1 and len(rows):  # read each row once, however many units have it
            first = rows.min()
            needed = np.bincount(rows - first) > 0
            rows, place = first + np.flatnonzero(needed), (np.cumsum(needed) - 1)[rows - first]
        for targets in column_slices(self.targets):
            yield targets, OutcomeTile(padded(self.sums.at(rows, span, targets)), place)

    def overlap(self, span: int) -> int:
        """How many neighbouring sums share windows, beyond those that clustering by episode allows for."""
        return 1 if self.episodes else int(span)

    @cached_property
    def nearest(self) -> np.ndarray:
        """`overall`, summed to the shortest horizon."""
        if self.spans.min() == 1:
            return self.overall
        sums = self.overall_sums.at(np.arange(self.usable.size), self.spans.min())
        return np.where(self.usable, sums.reshape(self.usable.shape), np.nan)


def _mean_score(values: np.ndarray) -> np.ndarray:
    """The mean over targets, each in units of its standard deviation, over (run, window, 1)."""
    means = values.mean(axis=1, dtype=np.float64)
    variances = np.einsum("rwt,rwt->rt", values, values, dtype=np.float64) / values.shape[1] - means**2
    gains = np.where(variances > 1e-12 * means**2, 1 / np.sqrt(variances), 0) / values.shape[2]
    return np.einsum("rwt,rt->rw", values, gains)[..., None]
