"""Where the fused engine keeps things.

Lanes are dealt into tiles that fit the processor's first cache, and each tile runs on its own. In a
tile, a group's elements go lane by lane, in vectors; each vector's state lies together, and so do its fixed
rows, which often go unread. But a row that routes visit lies in one piece, so that an element's number is its
place there.
With no connections a wide layer is folded: each piece of it acts as a lane of its own. A large connected lane
is a tile of its own, and is cut into parts for threads to share: each has an equal share of every group.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...build.schedule import COMMON, Group, Key
from ..lanes import Lanes
from ..philox import SPAN
from ..simd import WIDTH, register_bits
from .compiler.code import FLUSH_EVERY, Code
from .compiler.phases import can_be_split, read_across_parts
from .compiler.program import Program
from .compiler.route import Route
from .counters import TileNoise
from .forms import inbox_room
from .routes import RoutePlace, Routing
from .sorting import Split, delays_of
from .storage import AS_NUMBERED, RowPlace, Shelf, rounded_up, stride

TILE = 512  # neurons
SYNAPSES = 8  # plastic ones that take the room of a neuron
MOST_CELLS = 2**32  # in a tile, since a route's tables have 32 bits
PIECE = 256  # of a folded layer; a tile holds one
LONGEST_STRETCH = 8  # steps, where spikes travel; more would push the inboxes out of the cache
WORTH_A_PART = 2000  # neurons; with a long stretch, threads meet less often, and a quarter of them will do
SHORT_STEP = 3e-4  # seconds; with steps below it, at usual rates, most slices have no spike
# A core fetches ahead of a loop, past its end. To take no lines from another part's core, it must find a gap.
SPARE_VECTORS, SPARE_STEPS = 128, 64  # after a part's rows, and after its inboxes
CROSSING = 3  # times as many, where parts read each other's neurons, which then move between the caches


class Manner(NamedTuple):
    """All that a kernel depends on beside its schedule."""

    ahead: bool  # whether spikes are delivered ahead
    by_step: bool  # whether every stretch is one step, since neurons must hear of each other's spikes
    in_parts: bool  # a small tile would be a tenth slower with the code for parts
    same_step: bool  # whether a spike can reach another part within its own step
    sparse_spikes: bool  # whether so few neurons spike in a step that it pays to skip the resets of the rest
    large_lanes: bool  # whether a tile has room for one lane or piece, whose common noise all elements get
    slice_width: int  # elements in 256 bits or one larger register; LLVM would pack a wider slice's flags
    abreast: int  # neighbouring slices that take turns in a group's update


class GroupPlace(NamedTuple):
    """Sizes, and offsets into a tile's cells and counters, a part's scratch, and the layout's tables."""

    cells: Any  # the unvisited rows
    to_fixed: Any  # from a part's unvisited state to its fixed rows
    part_cells: Any
    visited: Any  # and the others
    row_cells: Any
    copies_apart: Any  # from one part's copy of a mirrored row to the next part's
    size: Any  # elements in a lane
    elements: Any
    vectors: Any
    share: Any  # elements in a part; the last parts may have fewer, or none
    part_vectors: Any
    common_places: Any  # see `TileNoise`
    step_places: Any  # see `Extent`
    counters: Any
    noise_period: Any  # this and the next two are the noise's `Extent`
    noise_elements: Any
    blocks: Any
    noise_spans: Any
    noise: Any
    plane: Any
    mixing: Any
    flags: Any  # for each of the part's slices, a word whose bits say which elements spiked in this step
    cursors: Any  # for each step of a stretch, how far its spikes are queued
    recovery: Any  # a vector of steps in the window, after all of which the part has recovered
    inboxes: Any  # for each step of a stretch and each inbox, what spikes bring to the part's elements
    room: Any  # the elements that each of those has room for
    queue: Any = 0  # a ring of recent steps, each with an entry for every part: a count, and who spiked
    depth: Any = 0
    entry: Any = 0
    alike: Any = 0  # whether the first vector's fixed rows serve for all, which spares the cache

    def row(self, code: Code, name: str) -> RowPlace:
        counts = self.part_vectors, self.vectors
        if name in code.visited:
            first = self.visited + self.row_cells * code.visited.index(name)
            in_own_copy = self.copies_apart if name in code.mirror.rows else 0
            return RowPlace(first, WIDTH, self.part_vectors * WIDTH + in_own_copy, *counts)
        if name in code.fixed:
            start, together = self.cells + self.to_fixed, code.unvisited_fixed
        else:
            start, together = self.cells, code.unvisited_state
        return RowPlace(start + WIDTH * together.index(name), stride(len(together)), self.part_cells, *counts)


class Layout:
    """The places of all that one engine holds.

    A stretch is steps that each neuron runs without hearing from another. If every spike takes some steps to
    arrive, all that arrives in so many steps can be delivered `ahead` of them.
    """

    def __init__(self, lanes: Lanes, program: Program, threads: int) -> None:
        self.lanes, self.program = lanes, program
        groups = [code.group for code in program.groups.values()]
        self._deal_lanes(groups, threads)
        shortest = min((self._delays(route).min(initial=FLUSH_EVERY) for route in program.routes), default=0)
        self.ahead = bool(program.can_deliver_ahead and shortest)
        self.stretch = int(min(shortest, LONGEST_STRETCH)) if self.ahead else 1
        self.parts = self._count_parts(groups, threads)
        self.manner = self._choose_manner()
        shares = {group.name: self._share(group) for group in groups}
        build = partial(Routing, lanes.model, program, Split(self.per_tile, self.parts, shares), lanes.dtype)
        self._check_size(groups)
        self.routing = lanes.model.keep(("routing", self.per_tile, self.parts, lanes.dtype), build)
        self.cells, self.scratch = 0, rounded_up(self.routing.due_words, WIDTH)
        self._noise_places, self._numbers = Shelf(), Shelf()
        self._noise = TileNoise(lanes, self.fold, self.per_tile, self.tiles, self.parts)
        self._counters = [np.zeros((self.tiles, self.parts, 0), np.uint32)]
        self._numbers.add(lanes.model.numbers.table)
        self.groups = {group.name: self._place_group(group, shares[group.name]) for group in groups}
        self.groups = {name: self._with_ring(name, place) for name, place in self.groups.items()}
        if self.parts > 1:
            inboxes = (len(program.groups[name].inboxes) * place.room for name, place in self.groups.items())
            self._take_scratch(SPARE_STEPS * max(inboxes))
        routes = map(self._place_route, program.routes, self.routing.places, strict=True)
        places: list[tuple] = [*self.groups.values(), *routes]
        columns = len(GroupPlace._fields)
        self.table = np.array([(*place, *[0] * (columns - len(place))) for place in places], np.int64)
        self.noise_places = self._noise_places.joined(np.int32)
        self.numbers = self._numbers.joined(lanes.dtype)
        self.counters = np.concatenate(self._counters, axis=2)
        del self._counters
        self._rows: dict[Key, RowPlace] = {}

    def _deal_lanes(self, groups: list[Group], threads: int) -> None:
        lanes = self.lanes
        total = sum(lanes.sizes[group.name] / (SYNAPSES if group.ends else 1) for group in groups[1:])
        self.fold = 1 if self.program.is_connected or lanes.model.mixing else math.ceil(total / PIECE)
        pieces, width = lanes.count * self.fold, math.ceil(total / self.fold)
        fitting = max(TILE // width, 1) if self.fold == 1 else 1
        even = math.ceil(pieces / fitting / threads) * threads  # tiles, as many for each thread
        self.per_tile = min(pieces, max(math.ceil(pieces / even), WIDTH // width))
        self.tiles = -(-pieces // self.per_tile)
        self._has_large_lanes = fitting == self.per_tile == 1  # one small lane shares the kernel of many

    def _count_parts(self, groups: list[Group], threads: int) -> int:
        """More than one only where whole tiles would leave threads idle."""
        program = self.program
        if self.per_tile > 1 or not program.is_connected or self.lanes.model.mixing:
            return 1
        neurons = sum(self.lanes.sizes[group.name] for group in groups if not group.ends)
        crossing = bool(read_across_parts(program))
        parts = min(threads, neurons * min(self.stretch, 4) // (WORTH_A_PART * (CROSSING if crossing else 1)))
        return parts if parts > self.tiles and can_be_split(program) else 1

    def _choose_manner(self) -> Manner:
        program, in_parts = self.program, self.parts > 1
        by_step = program.is_connected and not self.ahead
        same_step = in_parts and any(r.hears_other_parts and 0 in self._delays(r) for r in program.routes)
        sparse_spikes = program.is_connected and self.lanes.dt < SHORT_STEP
        bits = max(register_bits(), 256)
        slice_width = bits // (8 * self.lanes.dtype.itemsize)
        # A lone slice would often wait for its own results. AVX-512 has room for two over a stretch. Smaller
        # registers then spill, which pays only where every step runs the resets.
        is_doubled = not (by_step if bits == 512 else sparse_spikes)
        abreast = 2 if is_doubled else 1
        return Manner(
            self.ahead,
            by_step,
            in_parts,
            same_step,
            sparse_spikes,
            self._has_large_lanes,
            slice_width,
            abreast,
        )

    def _size(self, group: Group) -> int:
        return -(-self.lanes.sizes[group.name] // self.fold)

    def _share(self, group: Group) -> int:
        elements = self._size(group) * self.per_tile
        is_whole = self.parts == 1 or group.name == COMMON
        return elements if is_whole else max(rounded_up(-(-elements // self.parts), SPAN), SPAN)

    def _check_size(self, groups: list[Group]) -> None:
        cells = sum(self._size(group) * (len(self.program.groups[group.name].rows) | 1) for group in groups)
        if cells > MOST_CELLS:
            raise ValueError(f"one replicate holds {cells:,} values; the limit is {MOST_CELLS:,}")

    def _delays(self, route: Route) -> np.ndarray:
        return delays_of(self.lanes.model, route)

    def longest_delay(self, group: str) -> int:
        """Of the routes that a group's spikes take, or −1 if there are none."""
        return max((self._delays(r).max(initial=0) for r in self.program.triggered_by(group)), default=-1)

    def _take_cells(self, count: int) -> int:
        self.cells += count
        return self.cells - count

    def _take_scratch(self, count: int) -> int:
        start = self.scratch
        self.scratch += rounded_up(count, WIDTH)
        return start

    def _place_group(self, group: Group, share: int) -> GroupPlace:
        code, model, size = self.program.groups[group.name], self.lanes.model, self._size(group)
        elements = size * self.per_tile
        together = max(self.manner.abreast * self.manner.slice_width, WIDTH)
        vectors, room = rounded_up(elements, together) // WIDTH, inbox_room(share)
        in_register = register_bits() // (8 * self.lanes.dtype.itemsize)
        picking = vectors if group.common_draws and not self.manner.large_lanes else 0
        common_places = self._noise.common_places(size, picking, in_register)
        noise = self._noise.extent(size, share)
        first_counter = sum(each.shape[2] for each in self._counters)
        if group.draws:
            order = self.routing.orders.get(group.name)
            self._counters.append(self._noise.counters(group.name, size, noise, order))
        spans = self._counters[-1].shape[2] // 3 // SPAN if group.draws else 0
        plane = (spans + 1) * SPAN + WIDTH  # vectors may be read or written past the last element
        matrix = model.mixing.get(group.name)
        mixing = np.zeros(0) if matrix is None else np.pad(matrix, [(0, 0), (0, -size % WIDTH)])
        part_vectors = rounded_up(share, together) // WIDTH
        spare = SPARE_VECTORS if self.parts > 1 else 0
        state_cells, fixed_cells = (
            part_vectors * stride(len(rows)) if rows else 0
            for rows in (code.unvisited_state, code.unvisited_fixed)
        )
        part_cells = state_cells + fixed_cells + spare * stride(len(code.rows))
        row_cells = stride(self.parts * part_vectors)
        visited_cells = len(code.visited) * row_cells
        copies_apart = visited_cells + spare * WIDTH if code.mirror.rows and self.parts > 1 else 0
        return GroupPlace(
            cells=self._take_cells(self.parts * part_cells),
            to_fixed=state_cells,
            part_cells=part_cells,
            visited=self._take_cells(self.parts * copies_apart or visited_cells),
            row_cells=row_cells,
            copies_apart=copies_apart,
            size=size,
            elements=elements,
            vectors=vectors,
            share=share,
            part_vectors=part_vectors,
            common_places=self._noise_places.add(common_places),
            step_places=self._noise_places.add(noise.step_places(plane)),
            counters=first_counter,
            noise_period=noise.period,
            noise_elements=noise.elements,
            blocks=noise.blocks,
            noise_spans=spans,
            noise=self._take_scratch((len(group.draws) + (group.name in model.mixing)) * 4 * plane),
            plane=plane,
            mixing=self._numbers.add(mixing.ravel()),
            flags=self._take_scratch(room // 4),  # a byte an element is enough for the narrowest slices
            cursors=self._take_scratch(2 * self.stretch),  # of 64 bits each
            recovery=self._take_scratch(WIDTH),
            inboxes=self._take_scratch(self.stretch * len(code.inboxes) * room),
            room=room,
        )

    def _with_ring(self, group: str, place: GroupPlace) -> GroupPlace:
        """Rings come last, so that a core which reads them fetches no part's rows ahead."""
        longest = self.longest_delay(group)
        entry = (place.part_vectors + 1) * WIDTH  # with room for the count, and for what `queue` writes over
        oldest_read = max(longest, 1) if place.copies_apart else longest  # a mirror reads the last step's
        lead = int(self.parts > 1 and not self.ahead)  # steps by which one part may be ahead of another
        depth = oldest_read + lead + self.stretch if longest >= 0 else 0
        queue = self._take_cells(depth and depth * self.parts * entry + WIDTH)  # it is read past its end
        return place._replace(queue=queue, depth=depth, entry=entry)

    def _place_route(self, route: Route, place: RoutePlace) -> RoutePlace:
        keys = [(route.pathway.ends.synapse, name) for name in route.shared]
        shared = [self.lanes.values.get(key, np.zeros((1, 1)))[0, 0] for key in keys]
        return place._replace(shared=self._numbers.add(np.array(shared, float)))

    def mark_alike(self, group: str, alike: bool) -> None:
        self.table[list(self.groups).index(group), -1] = alike

    def row(self, key: Key) -> RowPlace:
        if key not in self._rows:
            group, name = key
            row = self.groups[group].row(self.program.groups[group], name)
            self._rows[key] = row._replace(order=self.routing.order_starts.get(group, AS_NUMBERED))
        return self._rows[key]

    def state_rows(self) -> list[RowPlace]:
        """All that a replay needs. Rows are copied as they lie, and a ring counts as one."""
        rows = [self.row(key)._replace(order=AS_NUMBERED) for key in self.program.state_keys]
        for name, place in self.groups.items():
            if self.longest_delay(name) > 0:
                vectors = place.depth * place.entry // WIDTH
                rows.append(RowPlace(place.queue, WIDTH, vectors * WIDTH, vectors, vectors * self.parts))
        return rows
