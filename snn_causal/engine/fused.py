"""The default engine: Brian2's update code as one compiled loop."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..support.threads import in_parallel
from .kernel import KEEP, LIVE, REWIND, kernel, transfer
from .lanes import Arrays, Key, Lanes
from .layout import Layout, aligned
from .program import program
from .rows import Rows
from .simd import WIDTH

BUFFER = 2**18  # cells on their way in or out, so that they stay in the cache
ROUND = 2**27  # element-steps between looks at Ctrl-C and the progress bar
WORTH_A_THREAD = 2**17  # element-steps


class _Port(NamedTuple):
    """Variables as the kernel packs them: their rows, and each one's offset and elements in a lane."""

    rows: np.ndarray
    places: list[tuple[int, int]]
    cells: int


class _Request(NamedTuple):
    starts: np.ndarray
    span: int
    mode: int
    places: np.ndarray
    cells: np.ndarray
    feed: Arrays
    tap: Arrays


class FusedEngine:
    def __init__(self, lanes: Lanes, threads: int) -> None:
        self.lanes, self.threads, self.step = lanes, threads, 0
        self.program = program(lanes)
        self.units = self.program.units
        self.layout = Layout(lanes, self.program, threads)
        self.cells = aligned((self.layout.tiles, self.layout.cells), lanes.dtype)
        self._kernel = kernel(lanes, self.program)
        self._noise = [aligned((self.layout.noise,), lanes.dtype) for _ in range(threads)]
        self._kept_rows = np.array(self.layout.state_rows(), np.int64)
        self._kept, self._kept_step = np.zeros((self.layout.tiles, 0, 0), lanes.dtype), 0
        self._ports: dict[tuple[Key, ...], _Port] = {}
        self._elements = (
            sum(place.vectors for place in self.layout.groups.values()) * WIDTH * self.layout.tiles
        )
        self._rows = Rows(lanes, self.program)
        rows = self._rows.at_start()
        self.write(rows)
        for group, code in self.program.groups.items():
            shapes = {rows[group, row].shape for row in code.fixed}
            repeats = self.layout.fold == 1 and WIDTH % max(lanes.sizes[group], 1) == 0
            self.layout.mark_alike(
                group, all(lanes == 1 and (size == 1 or repeats) for lanes, _, size in shapes)
            )

    def _port(self, keys: tuple[Key, ...]) -> _Port:
        if keys not in self._ports:
            rows = np.array([self.layout.row(key) for key in keys], np.int64).reshape(-1, 3)
            ends = (rows[:, 2].cumsum() * WIDTH).tolist()
            places = [
                (start, self.layout.groups[key[0]].size) for start, key in zip([0, *ends], keys, strict=False)
            ]
            self._ports[keys] = _Port(rows, places, ends[-1] if keys else 0)
        return self._ports[keys]

    def _spread(self, rows: Arrays, windows: int) -> dict[Key, np.ndarray]:
        spread = {}
        for key, row in rows.items():
            shape, row = (
                (self.lanes.count, windows, self.lanes.sizes[key[0]]),
                np.asarray(row, self.lanes.dtype, "C"),
            )
            spread[key] = row if row.shape == shape else np.broadcast_to(row, shape)
        return spread

    def _transfer(self, packed: np.ndarray, arrays: Arrays, window: int, tile: int, inward: bool) -> None:
        layout = self.layout
        for (offset, size), array in zip(self._port(tuple(arrays)).places, arrays.values(), strict=True):
            part = array[:, window : window + packed.shape[1]]
            move = transfer(packed.dtype, array.dtype, inward)
            move(packed, offset, part, tile * layout.per_tile, layout.per_tile, layout.fold, size)

    def _in_cells(self, key: Key) -> np.ndarray:
        first, stride, vectors = self.layout.row(key)
        shape, strides = (self.layout.tiles, vectors, WIDTH), np.array([self.layout.cells, stride, 1])
        return np.lib.stride_tricks.as_strided(self.cells[:, first:], shape, strides * self.cells.itemsize)

    def write(self, rows: Arrays) -> None:
        """Set rows now, from arrays that broadcast to (lane, 1, element)."""
        for key, row in self._spread(rows, 1).items():
            cells = self._in_cells(key)
            packed = np.zeros((len(cells), 1, cells[0].size), cells.dtype)
            self._transfer(packed, {key: row}, 0, 0, inward=True)
            cells[...] = packed.reshape(cells.shape)

    def read(self, key: Key) -> np.ndarray:
        """A variable now, over (lane, element)."""
        values = np.empty((self.lanes.count, 1, self.lanes.sizes[key[0]]), self.lanes.dtype)
        self._transfer(
            self._in_cells(key).copy().reshape(len(self.cells), 1, -1), {key: values}, 0, 0, inward=False
        )
        return values[:, 0]

    def advance(
        self,
        windows: int,
        tap: Arrays,
        feed: Arrays,
        *,
        keep: bool = False,
        rewind: np.ndarray | None = None,
        each_step: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        steps, tiles = self.lanes.steps, self.layout.tiles
        span = 1 if each_step else steps
        if rewind is None:
            starts, cells = np.arange(self.step, self.step + windows * steps, span), self.cells
            places = (starts - self.step) // steps
            if keep:
                shape = (tiles, windows, self._kept_rows[:, 2].sum() * WIDTH)
                self._kept = self._kept if self._kept.shape == shape else aligned(shape, cells.dtype)
                self._kept_step = self.step
            self.step += windows * steps
        else:
            starts, cells, places = (
                self._kept_step + rewind * steps,
                aligned(self.cells.shape, self.cells.dtype),
                rewind,
            )
            cells[...] = self.cells
        rows = self._rows.following(feed)
        for group, row in rows:
            if row in self.program.groups[group].fixed:
                self.layout.mark_alike(group, False)
        mode = REWIND if rewind is not None else KEEP if keep else LIVE
        request = _Request(starts, span, mode, places, cells, self._spread(rows, windows), tap)
        per_round = max(ROUND // (self._elements * steps), 1)
        for first in range(0, windows, per_round):
            part = range(first, min(first + per_round, windows))
            workers = max(min(self.threads, tiles, self._elements * steps * len(part) // WORTH_A_THREAD), 1)
            in_parallel(partial(self._work, request, part, workers), range(workers), workers)
            if progress:
                progress(len(part) * self.lanes.count)

    def _work(self, request: _Request, windows: range, workers: int, worker: int) -> None:
        """One thread's share of the tiles, in pieces whose buffers fit the cache."""
        layout, lanes = self.layout, self.lanes
        feeds, taps = self._port(tuple(request.feed)), self._port(tuple(request.tap))
        spans = lanes.steps // request.span
        room = max(BUFFER // max(feeds.cells + taps.cells * spans, 1), 1)
        length, last = min(room, len(windows)), layout.tiles * (worker + 1) // workers
        for tile in range(layout.tiles * worker // workers, last, room // length):
            tiles = slice(tile, min(tile + room // length, last))
            for window in windows[::length]:
                count, height = min(length, windows.stop - window), tiles.stop - tile
                part = slice(window * spans, (window + count) * spans)
                fed = np.zeros((height, count, feeds.cells), lanes.dtype)
                tapped = np.empty((height, count * spans, taps.cells), lanes.dtype)
                self._transfer(fed, request.feed, window, tile, inward=True)
                self._kernel(
                    request.cells[tiles], layout.counters[tiles], layout.table, layout.links, layout.weights,
                    self._noise[worker], lanes.dt, lanes.seed, lanes.steps,
                    request.starts[part], request.span, request.mode, request.places[part],
                    self._kept[tiles], self._kept_rows, fed, feeds.rows, tapped, taps.rows,
                )  # fmt: skip
                self._transfer(tapped, request.tap, part.start, tile, inward=False)
