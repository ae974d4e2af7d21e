"""The tables by which spikes find their synapses.

A route has a list of synapses for each triggering element, part and delay. An entry names its neurons in 16
bits where they fit. A route that only adds to inboxes may take one of two faster forms, which give the same
sums in the same order:

- Where it is dense and its synapses are alike, each list is a row of bits, with one for each target.
- Where it is sparse, each list is padded to whole batches with synapses onto spare cells. One loop can then
  take all the batches of a step, and the processor need not guess where each list ends.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ...build.model import Model
from ..simd import WIDTH
from .compiler.program import Program, Route
from .quads import goes_in_quads, with_quads
from .sorting import Lists, Split, delays_of, lists_of
from .storage import Shelf, aligned, first_row, rounded_up

BATCH = 8  # synapses whose places are all looked up before the first is visited
BIT_BLOCK = 8 * WIDTH  # targets whose sums stay in registers; a row of bits holds whole blocks
WORTH_BITS = 0.06  # the share of bits set, from which they are about as fast as entries and as small
TOO_DENSE_TO_PAD = 0.6  # and that from which quads do better than batches
MOST_NARROW = 2**16  # elements that 16 bits tell apart
DUE_WORDS = 4  # that note one list as due


class ListForm(IntEnum):
    PLAIN = 0
    PADDED = 1
    BITS = 2


class RoutePlace(NamedTuple):
    """Sizes, and offsets into the `Routing`'s arrays."""

    form: Any
    delay_count: Any
    delays: Any
    edges: Any  # for each list, where its quads begin and where its singles do; it ends where the next begins
    entries: Any  # how many there is room for
    constants: Any  # each constant's value for every entry, one constant after another
    distinct: Any  # whether no two synapses join the same neurons
    words: Any  # the rows of bits; or for each entry its synapse's first cell, from the start of its group
    pre: Any = 0  # for each entry its element on this side, if the statements need it; see `Route.owner`
    post: Any = 0
    shared: Any = 0  # in the layout's `numbers`: the constants that all synapses share


class _Tables(NamedTuple):
    """Some lists as the kernel reads them, for all the tile's lanes in turn. See `RoutePlace`."""

    counts: np.ndarray  # of entries, or of words in a row of bits
    in_quads: np.ndarray
    words: np.ndarray
    ends: dict[str, np.ndarray]
    constants: dict[str, np.ndarray]


def inbox_room(share: int) -> int:
    """The cells of a part's inbox: whole blocks for its elements, and then a vector of spare ones."""
    return rounded_up(share, BIT_BLOCK) + WIDTH


class Routing:
    """All routes' tables for one tile. `ends` holds the entries' neurons, and `lists` all other indices."""

    def __init__(self, model: Model, program: Program, split: Split, dtype: Any) -> None:
        self._model, self._program, self._split = model, program, split
        self._lists = Shelf()
        self._ends_used = self._constants_used = 0
        self.due_words = DUE_WORDS  # that are enough to note all that one step's spikes reach by one route
        # These two are the large ones, so they are filled in place. Room that stays unused takes no memory.
        ends = [(route, side, group) for route in program.routes for side, group in self._neurons(route)]
        most = max((self._elements(*each) for each in ends), default=0)
        end_type = np.uint16 if most <= MOST_NARROW else np.uint32
        self.ends = aligned((sum(self._most_entries(route) for route, _, _ in ends),), end_type, np.empty)
        constants = sum(self._most_entries(route) * len(route.constants) for route in program.routes)
        self.constants = aligned((constants,), dtype, np.empty)
        self.places = [self._place(route) for route in program.routes]
        self._lists.add(np.zeros(WIDTH, np.int32))  # to fetch ahead, the kernel reads as far as there is room
        self.lists = self._lists.joined(np.int32)
        del self._model  # which holds this

    def _neurons(self, route: Route) -> list[tuple[str, str]]:
        """The sides, with their groups, that a route's entries name in `ends`."""
        return [(side, group) for side, group in self._program.looked_up(route).items() if side != "synapse"]

    def _elements(self, route: Route, side: str, group: str) -> int:
        """How many an entry must tell apart."""
        if side == route.owner:
            return inbox_room(self._split.shares[group])
        return self._split.lanes * self._model.sizes[group]

    def _most_lists(self, route: Route) -> int:
        """Of a route that follows its sources' spikes, how many lists can hold synapses."""
        sources = np.count_nonzero(np.diff(self._model.synapses[route.pathway.ends.synapse].starts))
        return int(sources) * self._split.parts * len(delays_of(self._model, route))

    def _form(self, route: Route) -> ListForm:
        synapses = self._model.synapses[route.pathway.ends.synapse]
        if self._split.lanes > 1 or not len(synapses.target) or not self._program.only_fills_inboxes(route):
            return ListForm.PLAIN
        share, length = (
            self._split.shares[route.pathway.ends.post],
            len(synapses.target) / self._most_lists(route),
        )
        if (
            length > WORTH_BITS * rounded_up(share, BIT_BLOCK)
            and not route.constants
            and synapses.targets_rise
        ):
            return ListForm.BITS
        return ListForm.PLAIN if length > TOO_DENSE_TO_PAD * share else ListForm.PADDED

    def _most_entries(self, route: Route) -> int:
        form, synapses = self._form(route), self._model.sizes[route.pathway.ends.synapse]
        if form == ListForm.PADDED:
            return rounded_up(synapses + (BATCH - 1) * min(self._most_lists(route), synapses), WIDTH)
        return 0 if form == ListForm.BITS else rounded_up(self._split.lanes * synapses, WIDTH)

    def _place(self, route: Route) -> RoutePlace:
        form, entries, delays = self._form(route), self._most_entries(route), delays_of(self._model, route)
        sides = {side: self._ends_used + entries * n for n, (side, _) in enumerate(self._neurons(route))}
        constants = {name: self._constants_used + entries * n for n, name in enumerate(route.constants)}
        build = {ListForm.PLAIN: self._plain, ListForm.PADDED: self._padded, ListForm.BITS: self._bit_rows}[
            form
        ]
        pieces, filled = [], 0
        for lists in lists_of(self._model, route, self._split):
            tables = build(route, lists)
            for side, values in tables.ends.items():
                self.ends[sides[side] + filled :][: len(values)] = values
            for name, values in tables.constants.items():
                self.constants[constants[name] + filled :][: len(values)] = values
            filled += tables.counts.sum()
            pieces.append((tables.counts, tables.in_quads, tables.words))
        counts, in_quads, words = zip(*pieces, strict=True)
        place = RoutePlace(
            form=form,
            delay_count=len(delays),
            delays=self._lists.add(delays),
            edges=self._lists.add(_edges(np.concatenate(counts), np.concatenate(in_quads))),
            entries=entries,
            constants=self._constants_used,
            distinct=self._model.synapses[route.pathway.ends.synapse].targets_rise,
            words=self._lists.add(*words),
            **sides,
        )
        self._ends_used += entries * len(sides)
        self._constants_used += entries * len(constants)
        self._make_room_for_due(route, form, counts)
        return place

    def _make_room_for_due(self, route: Route, form: ListForm, counts: tuple[np.ndarray, ...]) -> None:
        """Every element may spike at once. The kernel writes and reads a little past the last note."""
        if route.stage != "spikes":
            return
        if form == ListForm.PADDED:
            words = sum(each.sum() for each in counts) // BATCH
        else:
            askers = self._model.sizes[route.pathway.trigger] if route.pathway.event == "rewarded" else 1
            words = sum(map(np.count_nonzero, counts)) * askers * DUE_WORDS
        self.due_words = max(self.due_words, int(words) + 2 * WIDTH)

    def _constants(self, route: Route, lists: Lists) -> dict[str, np.ndarray]:
        projection, values = route.pathway.ends.synapse, self._model.numbers.values
        each = self._model.synapses[projection].each
        return {n: each(values.get((projection, n), np.zeros(())))[lists.synapses] for n in route.constants}

    def _bit_rows(self, route: Route, lists: Lists) -> _Tables:
        width, is_used = rounded_up(self._split.shares[route.pathway.ends.post], BIT_BLOCK), lists.counts > 0
        marked = np.zeros(np.count_nonzero(is_used) * width, bool)
        marked[np.arange(0, len(marked), width).repeat(lists.counts[is_used]) + lists.ends["post"]] = True
        words = np.packbits(marked, bitorder="little").view(np.int32)
        return _Tables(is_used * (width // 32), np.zeros_like(lists.counts), words, {}, {})

    def _padded(self, route: Route, lists: Lists) -> _Tables:
        counts = rounded_up(lists.counts, BATCH)
        padding = counts - lists.counts
        entries = np.arange(len(lists.synapses)) + (padding.cumsum() - padding).repeat(lists.counts)
        spare = inbox_room(self._split.shares[route.pathway.ends.post]) - WIDTH + np.arange(BATCH)
        targets = np.tile(spare, counts.sum() // BATCH)
        targets[entries] = lists.ends["post"]
        constants = {name: np.zeros(len(targets)) for name in route.constants}
        for name, values in self._constants(route, lists).items():
            constants[name][entries] = values
        return _Tables(counts, np.zeros_like(counts), np.zeros(0, np.int32), {"post": targets}, constants)

    def _plain(self, route: Route, lists: Lists) -> _Tables:
        projection, lanes = route.pathway.ends.synapse, self._split.lanes
        in_lane, lane = {**lists.ends, "synapse": lists.synapses}, np.arange(lanes)[:, None]
        elements = {
            side: (lane * self._model.sizes[group] + in_lane[side]).ravel()
            for side, group in self._program.looked_up(route).items()
        }
        counts = np.tile(lists.counts, lanes)
        # Quads go first, which would change the order of two synapses between the same neurons.
        may_reorder = goes_in_quads(route.pathway) and self._model.synapses[projection].targets_rise
        spaced = [each + each // WIDTH for each in elements.values() if may_reorder]  # no quad spans vectors
        quads_first, in_quads = with_quads(counts, spaced)
        ends = {side: each[quads_first] for side, each in elements.items()}
        cells = np.zeros(0)
        if "synapse" in ends:
            cells = first_row(ends.pop("synapse"), len(self._program.groups[projection].rows))
        constants = {
            n: np.tile(each, lanes)[quads_first] for n, each in self._constants(route, lists).items()
        }
        return _Tables(counts, in_quads, cells.astype(np.int32), ends, constants)


def _edges(counts: np.ndarray, in_quads: np.ndarray) -> np.ndarray:
    edges = np.zeros(2 * len(counts) + 1, np.int32)
    edges[2::2] = counts.cumsum()
    edges[1::2] = edges[:-1:2] + in_quads
    return edges
