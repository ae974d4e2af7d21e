"""The arrays by which spikes find their synapses, with all of a tile's routes laid end to end."""

from typing import Any, NamedTuple

import numpy as np

from ...build.model import Model
from ...support.memory import aligned
from ..simd import WIDTH
from .compiler.program import Program
from .forms import BATCH, BIT_BLOCK, ListForm, SizedRoute
from .sorting import Split, lists_of, orders_by_part
from .storage import Shelf
from .tables import tables_of

MOST_NARROW = 2**16  # elements that 16 bits tell apart
DUE_WORDS, BATCH_WORDS = 4, 2  # that note one list as due, and one spike or batch
ENOUGH_NOTES = 1024  # of spikes or batches, from which they are taken before the stretch's others are noted


class RoutePlace(NamedTuple):
    """Sizes, and offsets into the `Routing`'s arrays."""

    form: Any
    delay_count: Any
    delays: Any
    edges: Any  # for each list, where its quads begin and where its singles or padding do; then the next list
    entries: Any  # how many there is room for
    constants: Any  # each constant's value for every entry, one constant after another
    piece: Any  # the most entries that are taken of a padded list at a time
    words: Any  # the rows of bits; or for each entry the place of its synapse; or `RUN_WORDS` a batch
    pre: Any = 0  # for each entry its element on this side, if the statements need it; see `Route.owner`
    post: Any = 0
    delay: Any = 0  # and its delay, in a padded list with several
    shared: Any = 0  # in the layout's `numbers`: the constants that all synapses share


def room_for(most: Any) -> Any:
    """The records that a queue needs, if so many can be added at once just before it has `ENOUGH_NOTES`."""
    return most + (ENOUGH_NOTES + WIDTH)


class Routing:
    """All routes' tables for one tile.

    `ends` holds the entries' neurons, in 16 bits where they fit, and `lists` all other indices. Those
    include the `orders` of synapses that lie by part.
    """

    def __init__(self, model: Model, program: Program, split: Split, dtype: Any) -> None:
        self.orders = orders_by_part(model, program, split)
        places = {name: order.argsort() for name, order in self.orders.items()}
        routes = [
            SizedRoute(r, model, program, split, places.get(r.pathway.ends.synapse)) for r in program.routes
        ]
        self._lists = Shelf()
        self._ends_used = self._constants_used = 0
        self.due_words = DUE_WORDS  # that are enough to note all that one step's spikes reach by one route
        # These two are the large ones, so they are filled in place. Room that stays unused takes no memory.
        most = max((values for sized in routes for values in sized.columns.values()), default=0)
        ends = sum(sized.most_entries * len(sized.columns) for sized in routes)
        self.ends = aligned((ends,), np.uint16 if most <= MOST_NARROW else np.uint32, np.empty)
        constants = sum(sized.most_entries * len(sized.route.constants) for sized in routes)
        self.constants = aligned((constants,), dtype, np.empty)
        self.places = [self._place(sized) for sized in routes]
        self.order_starts = {name: self._lists.add(order) for name, order in self.orders.items()}
        self._lists.add(np.zeros(WIDTH, np.int32))  # to fetch ahead, the kernel reads as far as there is room
        self.lists = self._lists.joined(np.int32)

    def _place(self, sized: SizedRoute) -> RoutePlace:
        route, entries = sized.route, sized.most_entries
        sides = {side: self._ends_used + entries * n for n, side in enumerate(sized.columns)}
        constants = {name: self._constants_used + entries * n for n, name in enumerate(route.constants)}
        pieces, filled = [], 0
        for lists in lists_of(sized.model, route, sized.split):
            tables = tables_of(sized, lists)
            for side, values in tables.ends.items():
                self.ends[sides[side] + filled :][: len(values)] = values
            for name, values in tables.constants.items():
                self.constants[constants[name] + filled :][: len(values)] = values
            filled += tables.counts.sum()
            pieces.append((tables.counts, tables.leading, tables.words))
        counts, leading, words = zip(*pieces, strict=True)
        place = RoutePlace(
            form=sized.form,
            delay_count=len(sized.delays),
            delays=self._lists.add(sized.delays),
            edges=self._lists.add(_edges(np.concatenate(counts), np.concatenate(leading))),
            entries=entries,
            constants=self._constants_used,
            piece=sized.piece,
            words=self._lists.add(*words),
            **sides,
        )
        self._ends_used += entries * len(sides)
        self._constants_used += entries * len(constants)
        if route.stage == "spikes":
            self.due_words = max(self.due_words, _due_words(sized, counts))
        return place


def _due_words(sized: SizedRoute, counts: tuple[np.ndarray, ...]) -> int:
    """Every element may spike at once. The kernel writes and reads a little past the last note."""
    triggers = sized.model.sizes[sized.route.pathway.trigger]
    if sized.form == ListForm.PADDED:
        words = room_for(triggers) * BATCH_WORDS
    else:
        askers = triggers if sized.route.pathway.event == "rewarded" else 1
        words = sum(map(np.count_nonzero, counts)) * askers * DUE_WORDS
    if sized.form == ListForm.BITS:
        words += BIT_BLOCK // 4  # a byte for each target of a block
    elif sized.form != ListForm.PLAIN:
        longest = max(each.max(initial=0) for each in counts) * len(sized.delays)
        words += room_for(longest // BATCH + 1) * BATCH_WORDS
    return int(words) + 3 * WIDTH * BATCH_WORDS


def _edges(counts: np.ndarray, leading: np.ndarray) -> np.ndarray:
    edges = np.zeros(2 * len(counts) + 1, np.int32)
    edges[2::2] = counts.cumsum()
    edges[1::2] = edges[:-1:2] + leading
    return edges
