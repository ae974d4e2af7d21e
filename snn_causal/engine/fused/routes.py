"""The tables by which spikes find their synapses.

A route has a list of synapses for each triggering element, part and delay. An entry names its neurons in 16
bits where they fit. Beside plain lists there are two faster forms, which give the same results to the bit:

- Where a route only adds to inboxes, is dense and has equal synapses, each list is a row of bits, with one
  for each target.
- Where a route is sparse, each list is padded to whole batches. One loop can then take all the batches that
  are due, and the processor need not guess where each list ends.

A route that only adds to inboxes is padded with synapses onto spare cells. With several delays, each entry
has its own, and a spike takes in one go all its lists that arrive within the stretch. Any other route is
padded by repeating a list's last entry, and takes each batch as one vector.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ...build.model import Model
from ...support.memory import aligned
from ..simd import WIDTH
from .compiler.program import Program, Route
from .quads import goes_in_quads, with_quads
from .sorting import Lists, Split, delays_of, lists_of
from .storage import Shelf, rounded_up

BATCH = 8  # synapses whose places are all looked up before the first is visited
BIT_BLOCK = 8 * WIDTH  # targets whose sums stay in registers; a row of bits holds whole blocks
WORTH_BITS = 0.06  # the share of bits set, from which they are about as fast as entries and as small
TOO_DENSE_TO_PAD = 0.6  # and that from which quads do better than batches
WORTH_PADDING = 6  # synapses in a mean list that changes more than inboxes
CACHED = 8192  # cells of an inbox that fit the first cache
MOST_NARROW = 2**16  # elements that 16 bits tell apart
MOST_ENTRIES = 2**31  # of a route
DUE_WORDS, BATCH_WORDS = 4, 2  # that note one list as due, and one spike or batch
RUN_WORDS = 2  # for a batch whose synapses lie side by side: the first, and the last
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
    in_runs: Any  # whether the synapses of each padded list lie side by side
    piece: Any  # the most entries that are taken of a padded list at a time
    words: Any  # the rows of bits; or for each entry the number of its synapse; or `RUN_WORDS` a batch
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

    def picked(self, pick: Callable[[np.ndarray], np.ndarray]) -> "_Tables":
        """With the entries that `pick` takes from each column, and their synapses moved into the `words`."""
        ends = {side: pick(column) for side, column in self.ends.items()}
        words = ends.pop("synapse", self.words).astype(np.int32)
        constants = {name: pick(column) for name, column in self.constants.items()}
        return self._replace(words=words, ends=ends, constants=constants)


def inbox_room(share: int) -> int:
    """The cells of a part's inbox: whole blocks for its elements, and then a vector of spare ones."""
    return rounded_up(share, BIT_BLOCK) + WIDTH


def room_for(most: Any) -> Any:
    """The records that a queue needs, if so many can be added at once just before it has `ENOUGH_NOTES`."""
    return most + (ENOUGH_NOTES + WIDTH)


def may_be_gathered(route: Route) -> bool:
    """Whether a spike's synapses can go as vectors, if no two of them join the same neurons."""
    return route.stage == "spikes" and route.pathway.event != "rewarded" and goes_in_quads(route.pathway)


def may_be_in_runs(route: Route, program: Program) -> bool:
    """Whether each list's synapses lie side by side, if they have one delay and their targets rise."""
    return route.pathway.event == "pre" and "synapse" in program.looked_up(route)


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
        if len(delays) > 1 and self._pads_onto_spare_cells(route):
            columns["delay"] = delays[-1] + 1
        return columns

    def _most_lists(self, route: Route) -> int:
        """How many lists of one lane can hold synapses."""
        pathway = route.pathway
        if pathway.event == "pre":
            triggers = int(np.count_nonzero(np.diff(self._model.synapses[pathway.ends.synapse].starts)))
        else:
            triggers = self._model.sizes[pathway.trigger]
        parts = 1 if pathway.event == route.owner else self._split.parts
        return triggers * parts * len(delays_of(self._model, route))

    def _pads_onto_spare_cells(self, route: Route) -> bool:
        return self._form(route) == ListForm.PADDED and self._program.only_fills_inboxes(route)

    def _is_in_runs(self, route: Route) -> bool:
        return may_be_in_runs(route, self._program) and len(delays_of(self._model, route)) == 1

    def _form(self, route: Route) -> ListForm:
        synapses = self._model.synapses[route.pathway.ends.synapse]
        if not len(synapses.target):
            return ListForm.PLAIN
        share, length = (
            self._split.shares[route.pathway.ends.post],
            len(synapses.target) / self._most_lists(route),
        )
        is_dense = route.pathway.event == "pre" and length > TOO_DENSE_TO_PAD * share / self._split.lanes
        if not self._program.only_fills_inboxes(route):
            is_worth = may_be_gathered(route) and length >= WORTH_PADDING and not is_dense
            return ListForm.PADDED if is_worth and synapses.targets_rise else ListForm.PLAIN
        if self._split.lanes > 1:
            return ListForm.PLAIN
        if (
            length > WORTH_BITS * rounded_up(share, BIT_BLOCK)
            and not route.constants
            and synapses.targets_rise
        ):
            return ListForm.BITS
        return ListForm.PLAIN if is_dense or route.reads_time else ListForm.PADDED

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
            as_one = len(delays_of(self._model, route)) if self._pads_onto_spare_cells(route) else 1
            synapses += (BATCH - 1) * min(self._most_lists(route) // as_one, synapses)
        return 0 if form == ListForm.BITS else rounded_up(self._split.lanes * synapses, WIDTH)

    def _place(self, route: Route) -> RoutePlace:
        form, entries, delays = self._form(route), self._most_entries(route), delays_of(self._model, route)
        sides = {side: self._ends_used + entries * n for n, side in enumerate(self._columns(route))}
        constants = {name: self._constants_used + entries * n for n, name in enumerate(route.constants)}
        pad = self._padded_onto_spare_cells if self._pads_onto_spare_cells(route) else self._padded_by_repeats
        build = {ListForm.PLAIN: self._plain, ListForm.PADDED: pad, ListForm.BITS: self._bit_rows}[form]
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
            in_runs=self._is_in_runs(route),
            piece=self._piece(route) if self._pads_onto_spare_cells(route) else 0,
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
        if self._pads_onto_spare_cells(route):
            words = room_for(self._model.sizes[route.pathway.trigger]) * BATCH_WORDS
        else:
            askers = self._model.sizes[route.pathway.trigger] if route.pathway.event == "rewarded" else 1
            words = sum(map(np.count_nonzero, counts)) * askers * DUE_WORDS
        if form == ListForm.PADDED:
            longest = max(each.max(initial=0) for each in counts) * len(delays_of(self._model, route))
            words += room_for(longest // BATCH + 1) * BATCH_WORDS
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

    def _padded_onto_spare_cells(self, route: Route, lists: Lists) -> _Tables:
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

    def _in_every_lane(self, route: Route, lists: Lists) -> _Tables:
        """The lists as they are sorted. The synapses' numbers are still among the `ends`."""
        lanes = self._split.lanes
        in_lane, lane = {**lists.ends, "synapse": lists.synapses}, np.arange(lanes)[:, None]
        elements = {
            side: (lane * self._model.sizes[group] + in_lane[side]).ravel()
            for side, group in self._program.looked_up(route).items()
        }
        counts = np.tile(lists.counts, lanes)
        constants = {name: np.tile(each, lanes) for name, each in self._constants(route, lists).items()}
        return _Tables(counts, counts, np.zeros(0, np.int32), elements, constants)

    def _padded_by_repeats(self, route: Route, lists: Lists) -> _Tables:
        tables = self._in_every_lane(route, lists)
        counts, padded = tables.counts, rounded_up(tables.counts, BATCH)
        copies = np.ones(counts.sum(), np.int8)
        copies[counts.cumsum()[counts > 0] - 1] += (padded - counts)[counts > 0]
        tables = tables.picked(lambda column: column.repeat(copies))._replace(counts=padded)
        if self._is_in_runs(route):
            return tables._replace(words=tables.words.reshape(-1, BATCH)[:, [0, -1]].ravel())
        return tables

    def _plain(self, route: Route, lists: Lists) -> _Tables:
        tables, synapses = self._in_every_lane(route, lists), self._model.synapses[route.pathway.ends.synapse]
        # Quads go first, which would change the order of two synapses between the same neurons.
        may_reorder = goes_in_quads(route.pathway) and synapses.targets_rise
        quads_first, in_quads = with_quads(tables.counts, list(tables.ends.values()) if may_reorder else [])
        return tables.picked(lambda column: column[quads_first])._replace(leading=in_quads)


def _edges(counts: np.ndarray, leading: np.ndarray) -> np.ndarray:
    edges = np.zeros(2 * len(counts) + 1, np.int32)
    edges[2::2] = counts.cumsum()
    edges[1::2] = edges[:-1:2] + leading
    return edges
