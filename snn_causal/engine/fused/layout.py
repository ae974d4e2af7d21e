"""Where the fused engine keeps things.

Lanes are dealt into tiles that fit the processor's first cache, and each tile runs on its own. In a
tile, a group's elements go lane by lane, in vectors; each vector's rows (its variables) lie together.
With no connections a wide layer is folded: each piece of it acts as a lane of its own.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...build.schedule import Group, Key
from ..lanes import Lanes
from ..noise import counter_rows
from ..philox import SPAN
from ..simd import WIDTH
from .compiler.program import Program, Route
from .routes import goes_in_quads, with_quads

TILE = 512  # neurons
SYNAPSES = 8  # plastic ones that take the room of a neuron
DRAWN = 1024  # counters of noise at a time, where a tile has fewer
MOST_CELLS = 2**32  # in a tile, since a link has 32 bits
PIECE = 256  # of a folded layer; a tile holds one


class GroupPlace(NamedTuple):
    """Sizes, and offsets into a tile's cells, its counters, the links, the weights and the noise."""

    cells: Any
    size: Any  # elements in a lane
    elements: Any
    vectors: Any
    lane_of: Any
    counters: Any
    blocks: Any  # of four steps, drawn at once; several where a tile has few elements
    noise_spans: Any
    noise: Any
    plane: Any
    mixing: Any
    flags: Any  # a bit for each element: whether it has just spiked
    queue: Any  # a ring of recent steps, each a count and then the elements that spiked
    depth: Any
    slot: Any
    alike: Any = 0  # whether the first vector's fixed rows serve for all, which spares the cache


class RoutePlace(NamedTuple):
    """Offsets into the links and weights. A tile's synapses go by lane, delay and triggering neuron."""

    delay_count: Any
    delays: Any
    edges: Any  # for each delay and triggering element: where its quads begin, its singles, and the next's
    shared: Any  # the route's constants that all synapses share
    constants: Any  # and the others, one after another
    entries: Any  # the length of each of those
    pre: Any = 0  # for each synapse, the cell of this element's first row, if the statements need it
    post: Any = 0
    synapse: Any = 0


def _vectors(count: int) -> int:
    return -(-count // WIDTH)


def stride(rows: int) -> int:
    """Cells from one vector to the next. An odd count of rows spreads each row over the cache's sets."""
    return (rows | 1) * WIDTH


def first_row(element: Any, rows: int) -> Any:
    """The cell of an element's first row, from its group's start."""
    return element // WIDTH * stride(rows) + (element & WIDTH - 1)


def vectors_abreast(program: Program) -> int:
    """Over a stretch of steps one vector would wait for its own results, so two take turns."""
    return 1 if program.is_connected else 2


def aligned(shape: tuple[int, ...], dtype: Any, make: Any = np.zeros) -> np.ndarray:
    """An array that starts on a cache line."""
    size = math.prod(shape)
    room = make(size + 64, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][:size].reshape(shape)


class _Shelf(list):
    """Arrays laid end to end."""

    size = 0

    def add(self, array: np.ndarray) -> int:
        self.append(array)
        self.size += array.shape[-1]
        return self.size - array.shape[-1]


class Layout:
    def __init__(self, lanes: Lanes, program: Program, threads: int) -> None:
        self.lanes, self.program = lanes, program
        groups = [code.group for code in program.groups.values()]
        total = sum(lanes.sizes[group.name] / (SYNAPSES if group.ends else 1) for group in groups[1:])
        self.fold = 1 if program.is_connected or lanes.model.mixing else math.ceil(total / PIECE)
        pieces, width = lanes.count * self.fold, math.ceil(total / self.fold)
        fitting = max(TILE // width, 1) if self.fold == 1 else 1
        even = math.ceil(pieces / fitting / threads) * threads  # tiles, as many for each thread
        self.per_tile = min(pieces, max(math.ceil(pieces / even), WIDTH // width))
        self.tiles = -(-pieces // self.per_tile)
        self.cells = self.noise = 0
        self._links, self._weights, self._counters = _Shelf(), _Shelf(), _Shelf()
        self._weights.add(lanes.model.numbers.table)
        self.groups = {group.name: self._place_group(group) for group in groups}
        if self.cells > MOST_CELLS:
            raise ValueError(f"one replicate holds {self.cells:,} values; the limit is {MOST_CELLS:,}")
        places: list[tuple] = [*self.groups.values(), *map(self._place_route, program.routes)]
        self.table = np.array([np.resize(place, len(GroupPlace._fields)) for place in places], np.int64)
        self.links = np.concatenate(self._links, dtype=np.int32)
        self.weights = np.concatenate(self._weights, dtype=lanes.dtype)
        self.counters = np.concatenate(self._counters, axis=1)
        del self._links, self._weights, self._counters

    def _place_group(self, group: Group) -> GroupPlace:
        lanes, whole = self.lanes, self.lanes.sizes[group.name]
        size = -(-whole // self.fold)
        elements = size * self.per_tile
        vectors = _vectors(elements)
        vectors += -vectors % vectors_abreast(self.program)
        lane_of = np.minimum(np.arange(vectors * WIDTH) // max(size, 1), self.per_tile - 1)
        blocks = 2 ** int(np.log2(max(DRAWN // max(elements, 1), 1)).clip(max=4))
        counters = np.zeros((self.tiles, 0), np.uint32)
        if group.draws:
            block, element = np.divmod(np.arange(blocks * elements)[None], elements)
            lane, piece = np.divmod(
                np.arange(self.tiles)[:, None] * self.per_tile + element // size, self.fold
            )
            source = np.minimum(piece * size + element % size, whole - 1)
            counters = counter_rows(block, source, lanes.replicates[lane.clip(max=lanes.count - 1)])
        plane = counters.shape[1] // 3 + SPAN + WIDTH  # vectors may be read or written past the last element
        mixing = np.pad(lanes.model.mixing.get(group.name, np.zeros((0, 0))), [(0, 0), (0, -size % WIDTH)])
        delays = [self._delays(route).max(initial=0) for route in self.program.triggered_by(group.name)]
        depth, slot = max(delays, default=-1) + 1, _vectors(elements + 1) * WIDTH
        flags = self.cells + vectors * stride(len(self.program.groups[group.name].rows))
        queue = flags + _vectors(vectors) * WIDTH
        place = GroupPlace(
            self.cells, size, elements, vectors, self._links.add(lane_of), self._counters.add(counters),
            blocks, counters.shape[1] // 3 // SPAN, self.noise, plane, self._weights.add(mixing.ravel()),
            flags, queue, depth, slot,
        )  # fmt: skip
        self.cells = queue + depth * slot
        self.noise += (len(group.draws) + (group.name in lanes.model.mixing)) * 4 * plane
        return place

    def _delays(self, route: Route) -> np.ndarray:
        if route.stage == "spikes":
            return self.lanes.model.delay_steps(route.pathway)
        return np.broadcast_to(0, self.lanes.sizes[route.pathway.ends.synapse])

    def _place_route(self, route: Route) -> RoutePlace:
        """For each delay and triggering element, the list of its synapses, with the cells that they need."""
        pathway, projection = route.pathway, route.pathway.ends.synapse
        synapses, size = self.lanes.model.synapses[projection], self.lanes.sizes[pathway.trigger]
        steps = self._delays(route)
        delays = np.flatnonzero(np.bincount(steps))
        ends_of, lane = {"pre": synapses.source, "post": synapses.target}, np.arange(self.per_tile)[:, None]
        lists = 1 if pathway.event == "rewarded" else size  # every such spike reaches every synapse
        bins = np.searchsorted(delays, steps) * lists + ends_of.get(pathway.event, 0)
        order, counts = np.argsort(bins, kind="stable"), np.bincount(bins, minlength=len(delays) * lists)
        cells = {}
        for side, group in self.program.looked_up(route).items():
            place, rows = self.groups[group], len(self.program.groups[group].rows)
            elements = lane * place.size + (order if side == "synapse" else ends_of[side][order])
            cells[side] = (place.cells + first_row(elements, rows)).astype(np.int32).ravel()
        counts = np.tile(counts, self.per_tile)
        quads_first, in_quads = with_quads(counts, [*cells.values()] if goes_in_quads(pathway) else [])
        begins = counts.cumsum() - counts
        edges = np.stack([begins, begins + in_quads, begins + counts], axis=1)
        by_delay = edges.reshape(self.per_tile, len(delays), lists, 3).swapaxes(0, 1)

        def value(name: str) -> np.ndarray:
            return self.lanes.values.get((projection, name), np.zeros((1, 1)))[0]

        constants = [np.broadcast_to(value(name), len(order))[order] for name in route.constants]
        constants = [np.tile(each, self.per_tile)[quads_first] for each in constants]
        return RoutePlace(
            len(delays),
            self._links.add(delays),
            self._links.add(np.broadcast_to(by_delay, (len(delays), self.per_tile, size, 3)).ravel()),
            self._weights.add(np.array([value(name)[0] for name in route.shared], float)),
            self._weights.add(np.concatenate([np.zeros(0), *constants])),
            self.per_tile * len(order),
            **{side: self._links.add(table[quads_first]) for side, table in cells.items()},
        )

    def mark_alike(self, group: str, alike: bool) -> None:
        self.table[list(self.groups).index(group), -1] = alike

    def row(self, key: Key) -> tuple[int, int, int]:
        """A variable's first cell, the cells between its vectors, and their count."""
        place, rows = self.groups[key[0]], self.program.groups[key[0]].rows
        return place.cells + rows.index(key[1]) * WIDTH, stride(len(rows)), place.vectors

    def state_rows(self) -> list[tuple[int, int, int]]:
        """All that a replay needs, in the form of `row`."""
        rows = [self.row(key) for key in self.program.state_keys]
        return rows + [
            (p.queue, WIDTH, p.depth * p.slot // WIDTH) for p in self.groups.values() if p.depth > 1
        ]
