"""The tables by which spikes find their synapses.

A route has a list of synapses for each triggering element, part and delay. An entry names its neurons in 16
bits where they fit. A route that only adds to inboxes may take one of two faster forms, which give the same
sums to the bit:

- Where it is dense and its synapses are alike, each list is a row of bits, with one for each target.
- Where it is sparse, each list is padded to whole batches with synapses onto spare cells. One loop can then
  take all the batches of a stretch, and the processor need not guess where each list ends. With several
  delays, each entry has its own, and a spike takes in one go all its lists that arrive within the stretch.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ...build.model import Model
from ..simd import WIDTH
from .compiler.program import Program, Route
from .quads import goes_in_quads, with_quads
from .sorting import Lists, Split, delays_of, lists_of
from .storage import Shelf, aligned, rounded_up

BATCH = 8  # synapses whose places are all looked up before the first is visited
BIT_BLOCK = 8 * WIDTH  # targets whose sums stay in registers; a row of bits holds whole blocks
WORTH_BITS = 0.06  # the share of bits set, from which they are about as fast as entries and as small
TOO_DENSE_TO_PAD = 0.6  # and that from which quads do better than batches
CACHED = 8192  # cells of an inbox that fit the first cache
MOST_NARROW = 2**16  # elements that 16 bits tell apart
MOST_ENTRIES = 2**31  # of a route
DUE_WORDS, BATCH_WORDS = 4, 2  # that note one list as due, and one spike or batch
ENOUGH_NOTES = 1024  # of spikes or batches, from which they are taken before the stretch's others are noted


class ListForm(IntEnum):
    PLAIN = 0
    PADDED = 1
    BITS = 2


class RoutePlace(NamedTuple):
    """Sizes, and offsets into the `Routing`'s arrays."""

    form: Any
    delay_count: Any
    delays: Any
    edges: Any  # for each list, where its quads begin and where its singles or padding do; then the next list
    entries: Any  # how many there is room for
    constants: Any  # each constant's value for every entry, one constant after another
    distinct: Any  # whether no two synapses join the same neurons
    piece: Any  # the most entries that are taken of a padded list at a time
    words: Any  # the rows of bits; or for each entry the number of its synapse
    pre: Any = 0  # for each entry its element on this side, if the statements need it; see `Route.owner`
    post: Any = 0
    delay: Any = 0  # and its delay, in a padded list with several
    shared: Any = 0  # in the layout's `numbers`: the constants that all synapses share


class _Tables(NamedTuple):
    """Some lists as the kernel reads them, for all the tile's lanes in turn. See `RoutePlace`."""

    counts: np.ndarray  # of entries, or of words in a row of bits
    leading: np.ndarray  # of those entries, the ones in quads; in a padded list, the real ones
    words: np.ndarray
    ends: dict[str, np.ndarray]
    constants: dict[str, np.ndarray]


def inbox_room(share: int) -> int:
    """The cells of a part's inbox: whole blocks for its elements, and then a vector of spare ones."""
    return rounded_up(share, BIT_BLOCK) + WIDTH


def room_for(most: Any) -> Any:
    """The records that a queue needs, if so many can be added at once just before it has `ENOUGH_NOTES`."""
    return most + (ENOUGH_NOTES + WIDTH)


class Routing:
    """All routes' tables for one tile. `ends` holds the entries' neurons, and `lists` all other indices."""

    def __init__(self, model: Model, program: Program, split: Split, dtype: Any) -> None:
        self._model, self._program, self._split = model, program, split
        self._lists = Shelf()
        self._ends_used = self._constants_used = 0
        self.due_words = DUE_WORDS  # that are enough to note all that one step's spikes reach by one route
        # These two are the large ones, so they are filled in place. Room that stays unused takes no memory.
        ends = [(route, values) for route in program.routes for values in self._columns(route).values()]
        most = max((values for _, values in ends), default=0)
        end_type = np.uint16 if most <= MOST_NARROW else np.uint32
        self.ends = aligned((sum(self._most_entries(route) for route, _ in ends),), end_type, np.empty)
        constants = sum(self._most_entries(route) * len(route.constants) for route in program.routes)
        self.constants = aligned((constants,), dtype, np.empty)
        self.places = [self._place(route) for route in program.routes]
        self._lists.add(np.zeros(WIDTH, np.int32))  # to fetch ahead, the kernel reads as far as there is room
        self.lists = self._lists.joined(np.int32)
        del self._model  # which holds this

    def _columns(self, route: Route) -> dict[str, int]:
        """What a route's entries hold in `ends`, each with the count of values that it must tell apart."""
        neurons = {side: group for side, group in self._program.looked_up(route).items() if side != "synapse"}
        columns = {side: self._split.lanes * self._model.sizes[group] for side, group in neurons.items()}
        if route.owner in neurons:
            columns[route.owner] = inbox_room(self._split.shares[neurons[route.owner]])
        delays = delays_of(self._model, route)
        if len(delays) > 1 and self._form(route) == ListForm.PADDED:
            columns["delay"] = delays[-1] + 1
        return columns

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
        return ListForm.PLAIN if length > TOO_DENSE_TO_PAD * share or route.reads_time else ListForm.PADDED

    def _piece(self, route: Route) -> int:
        """So many entries of each list in turn meet a stretch of a large inbox that stays in the cache.

        That changes the order of the additions, so it is only for synapses that are alike.
        """
        share = self._split.shares[route.pathway.ends.post]
        if route.constants or share <= 2 * CACHED or len(delays_of(self._model, route)) > 1:
            return MOST_ENTRIES
        length = self._model.sizes[route.pathway.ends.synapse] / self._most_lists(route)
        return rounded_up(int(length * CACHED / share) + 1, BATCH)

    def _most_entries(self, route: Route) -> int:
        form, synapses = self._form(route), self._model.sizes[route.pathway.ends.synapse]
        if form == ListForm.PADDED:
            padded = self._most_lists(route) // len(delays_of(self._model, route))  # one for all delays
            return rounded_up(synapses + (BATCH - 1) * min(padded, synapses), WIDTH)
        return 0 if form == ListForm.BITS else rounded_up(self._split.lanes * synapses, WIDTH)

    def _place(self, route: Route) -> RoutePlace:
        form, entries, delays = self._form(route), self._most_entries(route), delays_of(self._model, route)
        sides = {side: self._ends_used + entries * n for n, side in enumerate(self._columns(route))}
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
            pieces.append((tables.counts, tables.leading, tables.words))
        counts, leading, words = zip(*pieces, strict=True)
        place = RoutePlace(
            form=form,
            delay_count=len(delays),
            delays=self._lists.add(delays),
            edges=self._lists.add(_edges(np.concatenate(counts), np.concatenate(leading))),
            entries=entries,
            constants=self._constants_used,
            distinct=self._model.synapses[route.pathway.ends.synapse].targets_rise,
            piece=self._piece(route) if form == ListForm.PADDED else 0,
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
            longest = max(each.max(initial=0) for each in counts) * len(delays_of(self._model, route))
            spikes = self._model.sizes[route.pathway.trigger]
            words = (room_for(spikes) + room_for(longest // BATCH + 1)) * BATCH_WORDS
        else:
            askers = self._model.sizes[route.pathway.trigger] if route.pathway.event == "rewarded" else 1
            words = sum(map(np.count_nonzero, counts)) * askers * DUE_WORDS
        self.due_words = max(self.due_words, int(words) + 3 * WIDTH * BATCH_WORDS)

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
        """A source's lists, one a delay, are padded as one. With several, a batch may start anywhere."""
        delays = delays_of(self._model, route)
        counts = lists.counts.reshape(-1, len(delays)).copy()
        totals = counts.sum(axis=1)
        padding = -totals % BATCH if len(delays) == 1 else (BATCH - 1) * (totals > 0)
        counts[:, -1] += padding
        entries = np.arange(len(lists.synapses)) + (padding.cumsum() - padding).repeat(totals)
        spare = inbox_room(self._split.shares[route.pathway.ends.post]) - WIDTH + np.arange(BATCH)
        ends = {"post": np.resize(spare, counts.sum())}
        ends["post"][entries] = lists.ends["post"]
        if len(delays) > 1:
            ends["delay"] = np.tile(delays, len(counts)).repeat(counts.ravel())
        constants = {name: np.zeros(counts.sum()) for name in route.constants}
        for name, values in self._constants(route, lists).items():
            constants[name][entries] = values
        return _Tables(counts.ravel(), lists.counts, np.zeros(0, np.int32), ends, constants)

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
        quads_first, in_quads = with_quads(counts, list(elements.values()) if may_reorder else [])
        ends = {side: each[quads_first] for side, each in elements.items()}
        numbers = ends.pop("synapse", np.zeros(0))
        constants = {
            n: np.tile(each, lanes)[quads_first] for n, each in self._constants(route, lists).items()
        }
        return _Tables(counts, in_quads, numbers.astype(np.int32), ends, constants)


def _edges(counts: np.ndarray, leading: np.ndarray) -> np.ndarray:
    edges = np.zeros(2 * len(counts) + 1, np.int32)
    edges[2::2] = counts.cumsum()
    edges[1::2] = edges[:-1:2] + leading
    return edges
