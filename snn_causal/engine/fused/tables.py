"""Writing a route's sorted lists in the form that it takes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..simd import WIDTH
from .forms import BATCH, BIT_BLOCK, BLOCK_BYTES, ListForm, SizedRoute, inbox_room
from .quads import goes_in_quads, with_quads
from .sorting import Lists
from .storage import rounded_up

RUN_WORDS = 2  # for a batch whose synapses lie side by side: the first, and the last


class Tables(NamedTuple):
    """Some lists as the kernel reads them, for all the tile's lanes in turn. See `RoutePlace`."""

    counts: np.ndarray  # of entries, or of words in a row of bits
    leading: np.ndarray  # of those entries, the ones in quads; in a list of batches, the real ones
    words: np.ndarray
    ends: dict[str, np.ndarray]
    constants: dict[str, np.ndarray]

    def picked(self, pick: Callable[[np.ndarray], np.ndarray]) -> Tables:
        """With the entries that `pick` takes from each column, and their synapses moved into the `words`."""
        ends = {side: pick(column) for side, column in self.ends.items()}
        words = ends.pop("synapse", self.words).astype(np.int32)
        constants = {name: pick(column) for name, column in self.constants.items()}
        return self._replace(words=words, ends=ends, constants=constants)


def tables_of(sized: SizedRoute, lists: Lists) -> Tables:
    write = {
        ListForm.PLAIN: _plain,
        ListForm.PADDED: _padded,
        ListForm.BITS: _bit_rows,
        ListForm.GATHERED: _gathered,
        ListForm.RUNS: _runs,
    }[sized.form]
    return write(sized, lists)


def _constants(sized: SizedRoute, lists: Lists) -> dict[str, np.ndarray]:
    projection, values = sized.route.pathway.ends.synapse, sized.model.numbers.values
    return {
        name: sized.synapses.each(values.get((projection, name), np.zeros(())))[lists.synapses]
        for name in sized.route.constants
    }


def _in_every_lane(sized: SizedRoute, lists: Lists) -> Tables:
    """The lists as they are sorted. The synapses' places are still among the `ends`."""
    lanes = sized.split.lanes
    synapses = lists.synapses if sized.places is None else sized.places[lists.synapses]
    in_lane, lane = {**lists.ends, "synapse": synapses}, np.arange(lanes)[:, None]
    elements = {
        side: (lane * sized.model.sizes[group] + in_lane[side]).ravel()
        for side, group in sized.program.looked_up(sized.route).items()
    }
    counts = np.tile(lists.counts, lanes)
    constants = {name: np.tile(each, lanes) for name, each in _constants(sized, lists).items()}
    return Tables(counts, counts, np.zeros(0, np.int32), elements, constants)


def _plain(sized: SizedRoute, lists: Lists) -> Tables:
    tables = _in_every_lane(sized, lists)
    # Quads go first, which would change the order of two synapses between the same neurons.
    may_reorder = goes_in_quads(sized.route.pathway) and sized.synapses.targets_rise
    quads_first, in_quads = with_quads(tables.counts, list(tables.ends.values()) if may_reorder else [])
    return tables.picked(lambda column: column[quads_first])._replace(leading=in_quads)


def _padded(sized: SizedRoute, lists: Lists) -> Tables:
    """A source's lists, one a delay, are padded as one. With several, a batch may start anywhere."""
    delays = sized.delays
    counts = lists.counts.reshape(-1, len(delays)).copy()
    totals = counts.sum(axis=1)
    padding = -totals % BATCH if len(delays) == 1 else (BATCH - 1) * (totals > 0)
    counts[:, -1] += padding
    entries = np.arange(len(lists.synapses)) + (padding.cumsum() - padding).repeat(totals)
    spare = inbox_room(sized.targets) - WIDTH + np.arange(BATCH)
    ends = {"post": np.resize(spare, counts.sum())}
    ends["post"][entries] = lists.ends["post"]
    if len(delays) > 1:
        ends["delay"] = np.tile(delays, len(counts)).repeat(counts.ravel())
    constants = {name: np.zeros(counts.sum()) for name in sized.route.constants}
    for name, values in _constants(sized, lists).items():
        constants[name][entries] = values
    return Tables(counts.ravel(), lists.counts, np.zeros(0, np.int32), ends, constants)


def _bit_rows(sized: SizedRoute, lists: Lists) -> Tables:
    width, is_used = rounded_up(sized.targets, BIT_BLOCK), lists.counts > 0
    marked = np.zeros(np.count_nonzero(is_used) * width, bool)
    marked[np.arange(0, len(marked), width).repeat(lists.counts[is_used]) + lists.ends["post"]] = True
    words = np.packbits(marked.reshape(-1, 8, BLOCK_BYTES), axis=1, bitorder="little").ravel().view(np.int32)
    return Tables(is_used * (width // 32), np.zeros_like(lists.counts), words, {}, {})


def _gathered(sized: SizedRoute, lists: Lists) -> Tables:
    tables = _in_every_lane(sized, lists)
    counts, filled_up = tables.counts, rounded_up(tables.counts, BATCH)
    last_entries = counts.cumsum()[counts > 0] - 1
    copies = np.ones(counts.sum(), np.int8)
    copies[last_entries] += (filled_up - counts)[counts > 0]
    return tables.picked(lambda column: column.repeat(copies))._replace(counts=filled_up)


def _runs(sized: SizedRoute, lists: Lists) -> Tables:
    tables = _gathered(sized, lists)
    firsts_and_lasts = tables.words.reshape(-1, BATCH)[:, [0, -1]]
    return tables._replace(words=firsts_and_lasts.ravel())
