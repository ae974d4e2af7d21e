"""The default engine: Brian2's update code as one compiled loop."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..support.native import REALS, fitted
from ..support.tape import Items, recording
from ..support.threads import in_parallel
from .kernel import KEEP, LIVE, REWIND, kernel
from .lanes import Arrays, Key, Lanes
from .layout import Layout, aligned, stride
from .program import program
from .rows import Rows
from .simd import WIDTH
from .transfer import transfer

BUFFER = 2**17  # cells on their way in or out, so that they stay in the cache
ROUND = 2**27  # element-steps between looks at Ctrl-C and the progress bar
WORTH_A_THREAD = 2**17  # element-steps
LINE = 8  # words between what two threads write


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
        self._kernel = kernel(lanes.schedule, self.program)
        self._noise = aligned((self.layout.tiles, self.layout.noise), lanes.dtype)
        self._drawn = np.full((self.layout.tiles, len(self.layout.groups) + LINE), -1)
        self._kept_rows = np.array(self.layout.state_rows(), np.int64)
        self._kept, self._kept_step = np.zeros((self.layout.tiles, 0, 0), lanes.dtype), 0
        self._ports: dict[tuple[Key, ...], _Port] = {}
        vectors = sum(place.vectors for place in self.layout.groups.values())
        self.work = vectors * WIDTH * self.layout.tiles * lanes.steps  # element-steps in a window
        self.round = max(ROUND // self.work, 1)  # windows
        self._rows = Rows(lanes, self.program)
        rows = self._rows.at_start()
        self.write(rows)
        for group, code in self.program.groups.items():
            shapes = {rows[group, row].shape for row in code.fixed}
            repeats = self.layout.fold == 1 and WIDTH % max(lanes.sizes[group], 1) == 0
            self.layout.mark_alike(
                group, all(count == 1 and (size == 1 or repeats) for count, _, size in shapes)
            )

    def _port(self, keys: tuple[Key, ...]) -> _Port:
        if keys not in self._ports:
            rows = np.array([self.layout.row(key) for key in keys], np.int64).reshape(-1, 3)
            ends = (rows[:, 2].cumsum() * WIDTH).tolist()
            places = [
                (start, self.layout.groups[key[0]].size) for start, key in zip([0, *ends], keys, strict=False)
            ]
            self._ports[keys] = _Port(rows, places, stride(ends[-1] // WIDTH) if keys else 0)
        return self._ports[keys]

    def _spread(self, rows: Arrays, windows: int) -> dict[Key, np.ndarray]:
        spread = {}
        for key, row in rows.items():
            shape = (self.lanes.count, windows, self.lanes.sizes[key[0]])
            if row.dtype not in REALS or row.strides[-1] not in (0, row.itemsize):
                row = np.array(row, self.lanes.dtype, order="C")
            spread[key] = fitted(row, shape)
        return spread

    def _tiles(self, count: int) -> Items:
        return Items(count, 0, self.layout.fold, self.layout.per_tile)

    def _transfer(
        self, packed: np.ndarray, arrays: Arrays, window: int, count: int, tile: int, inward: bool
    ) -> None:
        """Copy `count` windows between the start of `packed` and the arrays, from this window and tile on."""
        items, layout = self._tiles(len(packed)), self.layout
        for (offset, size), array in zip(self._port(tuple(arrays)).places, arrays.values(), strict=True):
            transfer(
                items, packed, offset, array, window, count, tile, layout.per_tile, layout.fold, size, inward
            )

    def _in_cells(self, key: Key) -> np.ndarray:
        first, apart, vectors = self.layout.row(key)
        start = self.layout.groups[key[0]].cells
        rows = self.cells[:, start : start + vectors * apart].reshape(len(self.cells), vectors, apart)
        return rows[..., first - start :][..., :WIDTH]

    def write(self, rows: Arrays) -> None:
        """Set rows now, from arrays that broadcast to (lane, 1, element)."""
        for key, row in rows.items():
            cells = self._in_cells(key)
            if row.size != 1:
                packed = np.zeros((len(cells), 1, cells[0].size), cells.dtype)
                self._transfer(packed, self._spread({key: row.astype(cells.dtype)}, 1), 0, 1, 0, inward=True)
                row = packed.reshape(cells.shape)
            cells[...] = row

    def read(self, key: Key) -> np.ndarray:
        """A variable now, over (lane, element)."""
        values = np.empty((self.lanes.count, 1, self.lanes.sizes[key[0]]), self.lanes.dtype)
        packed = self._in_cells(key).copy().reshape(len(self.cells), 1, -1)
        self._transfer(packed, {key: values}, 0, 1, 0, inward=False)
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
        for first in range(0, windows, self.round):
            part = range(first, min(first + self.round, windows))
            workers = 1 if recording() else min(self.workers(len(part)), tiles)
            in_parallel(partial(self._work, request, part, workers), range(workers), workers)
            if progress:
                progress(len(part) * self.lanes.count)

    def workers(self, windows: int) -> int:
        """The threads that so many windows can keep busy."""
        return max(min(self.threads, self.work * windows // WORTH_A_THREAD), 1)

    def lane_blocks(self) -> list[range]:
        """The lanes, in stretches that share no tile."""
        lanes, step = range(self.lanes.count), self.layout.per_tile
        return [lanes[first : first + step] for first in lanes[::step]]

    def _work(self, request: _Request, windows: range, workers: int, worker: int) -> None:
        """One thread's share of the tiles, in pieces whose buffers fit the cache."""
        layout, lanes = self.layout, self.lanes
        feeds, taps = self._port(tuple(request.feed)), self._port(tuple(request.tap))
        spans = lanes.steps // request.span
        room = max(BUFFER // max(feeds.cells + taps.cells * spans, 1), layout.tiles if recording() else 1)
        length, last = min(room, len(windows)), layout.tiles * (worker + 1) // workers
        first, height = layout.tiles * worker // workers, room // length
        fed = aligned((min(height, last - first), length, feeds.cells), lanes.dtype)
        tapped = aligned((len(fed), length * spans, taps.cells), lanes.dtype, np.empty)
        for tile in range(first, last, height):
            tiles = slice(tile, min(tile + height, last))
            inward, outward = fed[: tiles.stop - tile], tapped[: tiles.stop - tile]
            fixed = (
                self._tiles(len(inward)), request.cells[tiles], layout.counters[tiles], layout.table,
                layout.links, layout.weights, self._noise[tiles], self._drawn[tiles], lanes.dt, lanes.seed,
                lanes.steps, request.span, request.mode, self._kept[tiles], self._kept_rows,
                inward, feeds.rows, outward, taps.rows,
            )  # fmt: skip
            for window in windows[::length]:
                count = min(length, windows.stop - window)
                part = slice(window * spans, (window + count) * spans)
                self._transfer(inward, request.feed, window, count, tile, inward=True)
                self._kernel(*fixed, request.starts[part], request.places[part])
                self._transfer(outward, request.tap, part.start, count * spans, tile, inward=False)
