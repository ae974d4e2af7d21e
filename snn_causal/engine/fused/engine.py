"""The default engine: Brian2's update code as one compiled loop."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...build.schedule import Key
from ...support.memory import aligned, in_large_pages
from ...support.native import REALS, Call
from ...support.threads import in_company, in_parallel
from ..lanes import Arrays, Lanes, Replays
from ..simd import WIDTH
from .compiler.kernel import KEEP, LIVE, REWIND, Packed, Spans, Tiles, kernel
from .compiler.meeting import BOARD_ROW, FIRST_STEP, THREADS
from .compiler.program import program
from .layout import Layout
from .rings import Rings
from .rows import Rows
from .storage import RowPlace, stride
from .transfer import Placing, Stretch, transfer

BUFFER = 2**17  # cells on their way in or out, so that they stay in the cache
SHARED_BUFFERS = 12  # times as many, where threads share a tile
ROUND = 2**27  # element-steps between looks at Ctrl-C and the progress bar
WORTH_A_THREAD = 2**17  # element-steps
STEPS_BETWEEN_VISITS = 64  # roughly, to a synapse that changes only at spikes
LINE = 8  # words between what two threads write


class _Port(NamedTuple):
    """Variables as the kernel packs them: their rows, each one's place, and the cells of one window."""

    rows: np.ndarray
    places: list[Placing]
    cells: int


class _Request(NamedTuple):
    """What one `advance` asks of the kernel. The fields that it shares with `Spans` are told there."""

    cells: np.ndarray
    feed: Arrays
    tap: Arrays
    steps: int
    mode: int = LIVE
    rewound: np.ndarray = np.zeros((0, 2), np.int64)

    @property
    def in_full(self) -> bool:
        return self.mode == REWIND or any(name == "peak_step" for _, name in self.tap)


class _Piece(NamedTuple):
    """The calls that feed, run and tap some windows of some tiles."""

    feeding: list[Call]
    running: Call
    tapping: list[Call]
    first_tile: int
    windows: int

    @property
    def calls(self) -> list[Call]:
        return [*self.feeding, self.running, *self.tapping]


def _holds_one_value(array: np.ndarray) -> bool:
    """As one does that is broadcast from a number."""
    axes = zip(array.shape, array.strides, strict=True)
    return all(length == 1 or (length > 1 and not step) for length, step in axes)


class FusedEngine:
    def __init__(self, lanes: Lanes, threads: int) -> None:
        self.lanes, self.threads = lanes, threads
        self.program = program(lanes.schedule)
        self.layout = Layout(lanes, self.program, threads)
        self.cells = aligned((self.layout.tiles, self.layout.cells), lanes.dtype)
        self._kernel = kernel(lanes.schedule, self.layout.manner)
        by_part = self.layout.tiles, self.layout.parts
        self._scratch = aligned((*by_part, self.layout.scratch), lanes.dtype)
        self._drawn = np.full((*by_part, len(self.layout.groups) + LINE), -1)
        self._board = aligned((self.layout.parts + 1, BOARD_ROW), np.int64)
        self._reached = np.zeros((self.layout.tiles, LINE), np.int64)
        self._kept_rows = np.array(self.layout.state_rows(), np.int64)
        self._kept, self._kept_step = np.zeros((self.layout.tiles, 0, 0), lanes.dtype), 0
        self._ports: dict[tuple[Key, ...], _Port] = {}
        vectors = sum(
            self.layout.groups[name].vectors // (1 if code.is_stepped else STEPS_BETWEEN_VISITS)
            for name, code in self.program.groups.items()
        )
        self.work = vectors * WIDTH * self.layout.tiles * lanes.steps  # element-steps in a window
        self.round = max(ROUND // self.work, 1)  # windows
        self._rows = Rows(lanes, self.program)
        rows = self._rows.at_start()
        self.write(rows)
        self.rings = Rings(self.cells, self.layout)
        self.rings.queue_earlier_spikes(lanes.model.in_flight)
        for group, code in self.program.groups.items():
            shapes = {rows[group, row].shape for row in code.fixed}
            repeats = self.layout.fold == 1 and WIDTH % max(lanes.sizes[group], 1) == 0
            self.layout.mark_alike(
                group, all(count == 1 and (size == 1 or repeats) for count, _, size in shapes)
            )

    @property
    def step(self) -> int:
        """How many steps have been run."""
        return int(self._reached[0, 0])

    @step.setter
    def step(self, step: int) -> None:
        self._reached[:] = step

    def _port(self, keys: tuple[Key, ...]) -> _Port:
        if keys not in self._ports:
            layout = self.layout
            rows = np.array([layout.row(key) for key in keys], np.int64).reshape(-1, len(RowPlace._fields))
            ends = list(accumulate(layout.row(key).vectors * WIDTH for key in keys))
            places = [
                Placing(offset, layout.groups[group].size, layout.per_tile, layout.fold)
                for offset, (group, _) in zip([0, *ends], keys, strict=False)
            ]
            self._ports[keys] = _Port(rows, places, stride(ends[-1] // WIDTH) if keys else 0)
        return self._ports[keys]

    def _spread(self, rows: Arrays, windows: int) -> dict[Key, np.ndarray]:
        """The rows over (lane, window, element), in a form that `transfer` can read."""
        spread = {}
        for key, row in rows.items():
            shape = (self.lanes.count, windows, self.lanes.sizes[key[0]])
            if row.dtype not in REALS or row.strides[-1] not in (0, row.itemsize):
                row = np.array(row, self.lanes.dtype, order="C")
            spread[key] = row if row.shape == shape else np.broadcast_to(row, shape)
        return spread

    def _transfers(self, packed: np.ndarray, arrays: Arrays, part: Stretch, inward: bool) -> Iterator[Call]:
        """The calls that copy a stretch of the arrays to the start of `packed`, or back."""
        for place, array in zip(self._port(tuple(arrays)).places, arrays.values(), strict=True):
            yield transfer.bind(packed, array, part, place, inward)

    def _in_cells(self, key: Key) -> np.ndarray:
        """A view of a variable, over (tile, part, vector, element)."""
        row, size = self.layout.row(key), self.cells.itemsize
        shape = (len(self.cells), self.layout.parts, row.part_vectors, WIDTH)
        strides = (self.cells.strides[0], row.parts_apart * size, row.apart * size, size)
        return np.ndarray(shape, self.cells.dtype, self.cells, row.first * size, strides)

    def _order(self, key: Key) -> np.ndarray | slice:
        """Which element lies at each place of a variable."""
        return self.layout.routing.orders.get(key[0], slice(None))

    def write(self, rows: Arrays) -> None:
        """Set rows now, from arrays that broadcast to (lane, 1, element)."""
        for key, row in rows.items():
            cells = self._in_cells(key)
            if _holds_one_value(row):
                row = row.flat[0]
            else:
                packed = np.zeros((len(cells), 1, cells[0].size), cells.dtype)
                spread = self._spread({key: row.astype(cells.dtype)}, 1)
                next(self._transfers(packed, spread, Stretch(0, 1, 0), inward=True)).run()
                row = packed[..., self._order(key)].reshape(cells.shape)
            cells[...] = row

    def read(self, key: Key) -> np.ndarray:
        """A variable now, over (lane, element)."""
        values = np.empty((self.lanes.count, 1, self.lanes.sizes[key[0]]), self.lanes.dtype)
        as_they_lie = self._in_cells(key).reshape(len(self.cells), 1, -1)
        packed = np.empty(as_they_lie.shape, as_they_lie.dtype)
        packed[..., self._order(key)] = as_they_lie
        next(self._transfers(packed, {key: values}, Stretch(0, 1, 0), inward=False)).run()
        return values[:, 0]

    def advance(
        self,
        windows: int,
        tap: Arrays,
        feed: Arrays,
        *,
        keep: bool = False,
        rewind: Replays | None = None,
        each_step: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        rows = self._fed_rows(feed, windows, Call.run)
        request = _Request(self.cells, rows, tap, 1 if each_step else self.lanes.steps)
        if rewind is not None:
            cells = aligned(self.cells.shape, self.cells.dtype)
            cells[...] = self.cells
            rewound = np.column_stack([rewind.windows, rewind.offsets == 0]).astype(np.int64)
            request = request._replace(cells=cells, mode=REWIND, rewound=rewound)
        elif keep:
            shape = (self.layout.tiles, windows, sum(row.vectors for row in self.layout.state_rows()) * WIDTH)
            self._kept = self._kept if self._kept.shape == shape else aligned(shape, self.cells.dtype)
            self._kept_step = self.step
            request = request._replace(mode=KEEP)
        for first in range(0, windows, self.round):
            part = range(first, min(first + self.round, windows))
            workers = min(self.workers(len(part)), self.layout.tiles) if self.layout.parts == 1 else 1
            in_parallel(partial(self._work, request, part, workers), range(workers), workers)
            if progress:
                progress(len(part) * self.lanes.count)

    def window_calls(self, windows: int, tap: Arrays, feed: Arrays) -> tuple[list[Call], list[Call]]:
        """`advance` by a few windows, as calls whose items are lanes and then calls whose items are tiles.

        Each time that they are run, they read `feed` afresh, run the next windows and fill `tap`.
        """
        by_lane: list[Call] = []
        request = _Request(self.cells, self._fed_rows(feed, windows, by_lane.append), tap, self.lanes.steps)
        tiles = range(self.layout.tiles)
        (piece,) = self._pieces(request, range(windows), tiles, len(tiles) * windows)
        return by_lane, piece.calls

    def _fed_rows(self, feed: Arrays, windows: int, submit: Callable[[Call], None]) -> Arrays:
        rows = self._rows.following(feed, submit)
        for group, row in rows:
            if row in self.program.groups[group].fixed:
                self.layout.mark_alike(group, False)
        return self._spread(rows, windows)

    def workers(self, windows: int) -> int:
        """The threads that so many windows can keep busy."""
        return max(min(self.threads, self.work * windows // WORTH_A_THREAD), 1)

    def lane_blocks(self) -> list[range]:
        """The lanes, in stretches that share no tile."""
        lanes, step = range(self.lanes.count), self.layout.per_tile
        return [lanes[first : first + step] for first in lanes[::step]]

    def _work(self, request: _Request, windows: range, workers: int, worker: int) -> None:
        """Run one thread's share of the tiles, in pieces whose buffers fit the cache."""
        tiles = range(self.layout.tiles * worker // workers, self.layout.tiles * (worker + 1) // workers)
        cells = self._port(tuple(request.feed)).cells
        cells += self._port(tuple(request.tap)).cells * (self.lanes.steps // request.steps)
        room = max(BUFFER // max(cells, 1), 1)
        if self.layout.parts > 1:  # one tile at a time, and for longer, since each piece wakes the threads
            room = min(SHARED_BUFFERS * room, len(windows))
        for piece in self._pieces(request, windows, tiles, room):
            if self.layout.parts > 1:
                self._share(piece)
            else:
                for call in piece.calls:
                    call.run()

    def _share(self, piece: _Piece) -> None:
        """Run a piece with a thread for each part, if it is worth waking them."""
        # The largest first, so that the threads end together.
        tapping = iter(sorted(piece.tapping, key=lambda call: -sum(array.size for array in call.arrays)))

        def prepare(threads: int) -> None:
            self._board[0, [THREADS, FIRST_STEP]] = threads, self._reached[piece.first_tile, 0]

        def job() -> None:
            piece.running.run()  # it returns only once every part is done
            for call in tapping:
                call.run()

        for call in piece.feeding:
            call.run()
        in_company(job, min(self.layout.parts, self.workers(piece.windows)), prepare)
        self._board[:] = 0  # not after Ctrl-C, when another thread may still be finishing by it

    def _pieces(self, request: _Request, windows: range, tiles: range, room: int) -> Iterator[_Piece]:
        """These windows and tiles, `room` pairs of them at a time."""
        feeds, taps = self._port(tuple(request.feed)), self._port(tuple(request.tap))
        spans = self.lanes.steps // request.steps  # in a window
        length = min(room, len(windows))
        height = min(room // length, len(tiles))
        fed = aligned((height, length, feeds.cells), self.lanes.dtype)
        tapped = in_large_pages((height, length * spans, taps.cells), self.lanes.dtype, np.empty)
        for tile in tiles[::height]:
            own = slice(tile, min(tile + height, tiles.stop))
            memory, kept = self._memory(request.cells, own), Packed(self._kept[own], self._kept_rows)
            inward = Packed(fed[: own.stop - tile], feeds.rows)
            outward = Packed(tapped[: own.stop - tile], taps.rows)
            for window in windows[::length]:
                count = min(length, windows.stop - window)
                if window == windows.start or count < length:  # the pieces between differ only in their start
                    ends = Stretch(0, count * spans, tile)
                    replaying = self._kept_step, request.in_full, request.rewound
                    run = Spans(ends.windows, request.steps, request.mode, *replaying)
                    feeding = list(self._transfers(inward.cells, request.feed, Stretch(0, count, tile), True))
                    running = self._kernel.bind(0, memory, run, kept, inward, outward)
                    tapping = list(self._transfers(outward.cells, request.tap, ends, False))
                yield _Piece(
                    [call.starting_at(window) for call in feeding],
                    running.starting_at(window),
                    [call.starting_at(window * spans) for call in tapping],
                    tile,
                    count,
                )

    def _memory(self, cells: np.ndarray, tiles: slice) -> Tiles:
        layout, lanes = self.layout, self.lanes
        return Tiles(
            cells=cells[tiles],
            counters=layout.counters[tiles],
            scratch=self._scratch[tiles],
            drawn=self._drawn[tiles],
            reached=self._reached[tiles],
            board=self._board,
            table=layout.table,
            noise_places=layout.noise_places,
            numbers=layout.numbers,
            lists=layout.routing.lists,
            ends=layout.routing.ends,
            constants=layout.routing.constants,
            stretch=layout.stretch,
            dt=lanes.dt,
            seed=lanes.seed,
            window_steps=lanes.steps,
            rest_steps=lanes.rest_steps,
        )
