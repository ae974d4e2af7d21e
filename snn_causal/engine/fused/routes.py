"""The tables by which spikes find their synapses.

A route has a list of synapses for each part, triggering element and delay. An entry names its neurons in 16
bits where they fit. Where a route is dense and its synapses are alike, a list is a row of bits in place of
entries: one for each target. Neither form changes a result.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...build.model import Model
from ...build.schedule import Pathway
from ..simd import WIDTH
from .compiler.program import Program, Route
from .storage import Shelf, first_row

QUAD = 4  # synapses whose cells all lie side by side, and so go as one short vector
WORTH_QUADS = 0.25  # their share of the synapses; below it, they would only make branches hard to foresee
BIT_BLOCK = 8 * WIDTH  # targets whose sums stay in registers; a row of bits holds whole blocks
MOST_NARROW = 2**16  # elements that 16 bits tell apart
WORTH_BITS = 0.04  # the share of a route's bits that must be set


class RoutePlace(NamedTuple):
    """Sizes, and offsets into the `Routing`'s arrays."""

    delay_count: Any
    delays: Any
    edges: Any  # for each list, where its quads begin and where its singles do; it ends where the next begins
    entries: Any  # how many there are
    constants: Any  # each constant's value for every entry, one constant after another
    row_words: Any  # the length of a row of bits, or 0 where lists hold entries
    distinct: Any  # whether no two synapses join the same neurons
    words: Any  # the rows of bits; or for each entry its synapse's first cell, from the start of its group
    pre: Any = 0  # for each entry its element on this side, if the statements need it; see `Route.owner`
    post: Any = 0
    shared: Any = 0  # in the layout's `numbers`: the constants that all synapses share


class Split(NamedTuple):
    """How a tile is made up: its lanes, its parts, and each group's elements in a part."""

    lanes: int
    parts: int
    shares: Mapping[str, int]


class _Lists(NamedTuple):
    """The lists of some triggering elements, in one lane."""

    counts: np.ndarray  # of synapses, over (element, part, delay), flattened
    synapses: np.ndarray  # their numbers, list after list
    ends: dict[str, np.ndarray]  # and their neurons on each side; the owner's count from their part's first


class _Tables(NamedTuple):
    """Those lists as the kernel reads them, for all the tile's lanes in turn. `RoutePlace` tells the fields."""

    counts: np.ndarray  # of entries, or of words in a row of bits
    in_quads: np.ndarray
    words: np.ndarray
    ends: dict[str, np.ndarray]
    constants: dict[str, np.ndarray]


class Routing:
    """All routes' tables for one tile. `lists` holds whole numbers of 32 bits, and `ends` the neurons."""

    def __init__(self, model: Model, program: Program, split: Split, dtype: Any) -> None:
        self._model, self._program, self._split = model, program, split
        self._lists = Shelf()
        self._ends_used = self._constants_used = 0
        self.most_due = 0  # lists that the spikes of one step can reach by one route
        # These two are the large ones, so they are filled in place. The room that rows of bits leave unused
        # is never touched, and so takes no memory.
        entries = {route: split.lanes * model.sizes[route.pathway.ends.synapse] for route in program.routes}
        ends = [(route, side, group) for route in program.routes for side, group in self._neurons(route)]
        most = max((self._elements(*each) for each in ends), default=0)
        end_type = np.uint16 if most <= MOST_NARROW else np.uint32
        self.ends = np.empty(sum(entries[route] for route, _, _ in ends), end_type)
        self.constants = np.empty(sum(entries[route] * len(route.constants) for route in program.routes), dtype)
        self.places = [self._place(route, entries[route]) for route in program.routes]
        self.lists = self._lists.joined(np.int32)
        del self._model  # which holds this

    def _neurons(self, route: Route) -> list[tuple[str, str]]:
        """The sides, with their groups, that a route's entries name in `ends`."""
        return [(side, group) for side, group in self._program.looked_up(route).items() if side != "synapse"]

    def _elements(self, route: Route, side: str, group: str) -> int:
        """How many an entry must tell apart."""
        return self._split.shares[group] if side == route.owner else self._split.lanes * self._model.sizes[group]

    def _place(self, route: Route, entries: int) -> RoutePlace:
        delays = delays_of(self._model, route)
        row_words = self._row_words(route, len(delays))
        sides = {side: self._ends_used + entries * n for n, (side, _) in enumerate(self._neurons(route))}
        constants = {name: self._constants_used + entries * n for n, name in enumerate(route.constants)}
        pieces, filled = [], 0
        for lists in self._sorted(route, delays):
            tables = self._bit_rows(lists, row_words) if row_words else self._entries(route, lists)
            for whole, starts, parts in ((self.ends, sides, tables.ends), (self.constants, constants, tables.constants)):
                for name, values in parts.items():
                    whole[starts[name] + filled :][: len(values)] = values
            filled += self._split.lanes * len(lists.synapses)
            pieces.append((tables.counts, tables.in_quads, tables.words))
        counts, in_quads, words = zip(*pieces, strict=True)
        place = RoutePlace(
            delay_count=len(delays),
            delays=self._lists.add(delays),
            edges=self._add_edges(route, np.concatenate(counts), np.concatenate(in_quads)),
            entries=entries,
            constants=self._constants_used,
            row_words=row_words,
            distinct=self._model.synapses[route.pathway.ends.synapse].targets_rise,
            words=self._lists.add(*words),
            **sides,
        )
        self._ends_used += entries * len(sides)
        self._constants_used += entries * len(constants)
        return place

    def _add_edges(self, route: Route, counts: np.ndarray, in_quads: np.ndarray) -> int:
        if route.stage == "spikes":
            askers = self._model.sizes[route.pathway.trigger] if route.pathway.event == "rewarded" else 1
            self.most_due = max(self.most_due, int(np.count_nonzero(counts)) * askers)
        edges = np.zeros(2 * len(counts) + 1, np.int32)
        edges[2::2] = counts.cumsum()
        edges[1::2] = edges[:-1:2] + in_quads
        return self._lists.add(edges)

    def _row_words(self, route: Route, delay_count: int) -> int:
        """The words in each of a route's rows of bits, or 0 if it is better off with entries."""
        if self._split.lanes > 1 or not self._program.fits_bit_rows(route):
            return 0
        synapses = self._model.synapses[route.pathway.ends.synapse]
        width = -(-self._split.shares[route.pathway.ends.post] // BIT_BLOCK) * BIT_BLOCK
        rows = np.count_nonzero(np.diff(synapses.starts)) * self._split.parts * delay_count
        is_dense = len(synapses.target) > WORTH_BITS * rows * width
        return width // 32 if is_dense and synapses.targets_rise else 0

    def _sorted(self, route: Route, delays: np.ndarray) -> Iterator[_Lists]:
        """A route's lists, a few sources at a time where they go by source."""
        pathway, parts = route.pathway, self._split.parts
        synapses = self._model.synapses[pathway.ends.synapse]
        steps = self._model.delay_steps(pathway) if len(delays) > 1 else None
        in_blocks = pathway.event == "pre" and self._split.lanes == 1
        for block in synapses.blocks() if in_blocks else [synapses.whole]:
            own = block.synapses
            ends = {"pre": synapses.sources(block), "post": synapses.target[own]}
            triggering, triggers = {
                "pre": (ends["pre"] - block.sources.start, len(block.sources)),
                "post": (ends["post"], self._model.sizes[pathway.ends.post]),
                "rewarded": (np.zeros_like(ends["pre"]), 1),  # every such spike reaches every synapse
            }[pathway.event]
            lists = triggering.astype(np.int64)
            if parts > 1:
                share = self._split.shares[getattr(pathway.ends, route.owner)]
                part = ends[route.owner] // share
                ends[route.owner] = ends[route.owner] - part * share
                lists = lists * parts + part
            lists *= len(delays)
            if steps is not None:
                lists += delays.searchsorted(steps[own])
            order = _stable_order(lists)
            yield _Lists(
                np.bincount(lists, minlength=triggers * parts * len(delays)),
                np.arange(own.start, own.stop)[order],
                {side: elements[order] for side, elements in ends.items()},
            )

    def _bit_rows(self, lists: _Lists, row_words: int) -> _Tables:
        is_used = lists.counts > 0
        marked = np.zeros(np.count_nonzero(is_used) * row_words * 32, bool)
        row_starts = np.arange(0, len(marked), row_words * 32)
        marked[row_starts.repeat(lists.counts[is_used]) + lists.ends["post"]] = True
        bits = np.packbits(marked, bitorder="little").view(np.int32)
        return _Tables(is_used * row_words, np.zeros_like(lists.counts), bits, {}, {})

    def _entries(self, route: Route, lists: _Lists) -> _Tables:
        projection, lanes = route.pathway.ends.synapse, self._split.lanes
        synapses, lane = self._model.synapses[projection], np.arange(lanes)[:, None]
        in_lane = {**lists.ends, "synapse": lists.synapses}
        elements = {
            side: (lane * self._model.sizes[group] + in_lane[side]).ravel()
            for side, group in self._program.looked_up(route).items()
        }
        counts = np.tile(lists.counts, lanes)
        # Quads go first, which would change the order of two synapses between the same neurons.
        may_reorder = goes_in_quads(route.pathway) and synapses.targets_rise
        spaced = [each + each // WIDTH for each in elements.values() if may_reorder]  # a quad is in one vector
        quads_first, in_quads = with_quads(counts, spaced)
        ends = {side: each[quads_first] for side, each in elements.items()}
        cells = np.zeros(0)
        if "synapse" in ends:
            cells = first_row(ends.pop("synapse"), len(self._program.groups[projection].rows))
        constants = {}
        for name in route.constants:
            values = synapses.each(self._model.numbers.values.get((projection, name), np.zeros(())))
            constants[name] = np.tile(values[lists.synapses], lanes)[quads_first]
        return _Tables(counts, in_quads, cells.astype(np.int32), ends, constants)


def delays_of(model: Model, route: Route) -> np.ndarray:
    """The different delays of a route's synapses, in steps and in rising order."""

    def find() -> np.ndarray:
        if not model.sizes[route.pathway.ends.synapse]:
            return np.zeros(0, int)
        steps = model.delay_steps(route.pathway) if route.stage == "spikes" else np.zeros(1, int)
        return np.flatnonzero(np.bincount(steps if steps.strides[0] else steps[:1]))

    return model.keep(("delays", route), find)


def _stable_order(keys: np.ndarray) -> np.ndarray | slice:
    if (keys[1:] >= keys[:-1]).all():
        return slice(None)
    return np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")  # 16 bits sort far sooner


def goes_in_quads(pathway: Pathway) -> bool:
    """Whether a spike's synapses leave each other alone: none writes what another may read."""
    written = set(pathway.written)
    others = {place[1:] for place in pathway.places if place not in written or place.side == pathway.event}
    changed = [place[1:] for place in written]
    return others.isdisjoint(changed) and len(set(changed)) == len(changed)


def with_quads(counts: np.ndarray, cells: list[np.ndarray]) -> tuple[np.ndarray | slice, np.ndarray]:
    """An order that puts each list's quads first, and how many synapses are in each list's quads.

    The lists have `counts` synapses, and lie end to end in each table of `cells`. With no table,
    there are no quads.
    """
    total, ends = counts.sum(), counts.cumsum()
    follows = np.full(total, bool(cells))
    for table in cells:
        follows[1:] &= table[1:] == table[:-1] + 1
    follows[(ends - counts)[counts > 0]] = False
    if np.count_nonzero(follows) <= WORTH_QUADS * total:
        return slice(None), np.zeros_like(counts)
    lengths = np.diff(np.flatnonzero(~follows), append=total)
    parts = np.stack([lengths - lengths % QUAD, lengths % QUAD], axis=1)
    single = np.tile([False, True], len(lengths)).repeat(parts.ravel())
    lists = np.arange(len(counts)).repeat(counts)
    if np.count_nonzero(~single) <= WORTH_QUADS * total:
        return slice(None), np.zeros_like(counts)
    return np.argsort(2 * lists + single, kind="stable"), np.bincount(lists[~single], minlength=len(counts))
