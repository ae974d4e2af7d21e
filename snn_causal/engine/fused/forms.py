"""The form that a route's lists take, and how large they can be.

A route has a list of synapses for each triggering element, part and delay. All forms give the same results to
the bit. `PADDED`, `GATHERED` and `RUNS` fill each list up to whole batches. One loop can then take all the
batches that are due, and the processor need not guess where each list ends.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from ...build.model import Model
from ..simd import WIDTH
from .compiler.program import Program
from .compiler.route import Route
from .quads import goes_in_quads
from .sorting import Split, delays_of
from .storage import rounded_up

BATCH = 8  # synapses whose places are all looked up at once; a gathered vector is this wide
BLOCK_BYTES = 32  # a row of bits holds whole blocks. Bit k of byte j stands for a block's target 32 k + j
BIT_BLOCK = 8 * BLOCK_BYTES  # targets
WORTH_BITS = 0.06  # the share of bits set, from which they are about as fast as entries and as small
TOO_DENSE_FOR_BATCHES = 0.6  # and that from which quads do better than batches
WORTH_GATHERING = 6  # synapses in a mean list
CACHED = 8192  # cells of an inbox that fit the first cache
MOST_ENTRIES = 2**31  # of a route


class ListForm(IntEnum):
    PLAIN = 0
    # The next two are for routes that only fill inboxes.
    # Filled up with synapses onto spare cells. With several delays, each entry has its own, and a spike takes
    # in one go all its lists that arrive within the stretch.
    PADDED = 1
    BITS = 2  # a row with a bit for each target, where synapses are many and alike
    # The last two are for other routes. They are filled up with repeats of the last entry.
    GATHERED = 3  # a batch's values are gathered into vectors
    RUNS = 4  # likewise, but the synapses' own already lie side by side


def may_be_gathered(route: Route) -> bool:
    """Whether a spike's synapses can go as vectors, if no two of them join the same neurons."""
    return route.stage == "spikes" and route.pathway.event != "rewarded" and goes_in_quads(route.pathway)


def may_be_in_runs(route: Route, program: Program) -> bool:
    """Whether a gathered list's synapses lie side by side, if all have one delay."""
    return route.pathway.event == "pre" and "synapse" in program.looked_up(route)


def inbox_room(share: int) -> int:
    """The cells of a part's inbox: whole blocks for its elements, and then a vector of spare ones."""
    return rounded_up(share, BIT_BLOCK) + WIDTH


@dataclass(frozen=True)
class SizedRoute:
    """A route among a model's synapses, in a tile that is split in a given way."""

    route: Route
    model: Model
    program: Program
    split: Split
    places: np.ndarray | None  # of each synapse in its rows, if that is not its number

    @property
    def synapses(self) -> Any:
        return self.model.synapses[self.route.pathway.ends.synapse]

    @property
    def count(self) -> int:
        """Of one lane's synapses."""
        return len(self.synapses.target)

    @property
    def delays(self) -> np.ndarray:
        return delays_of(self.model, self.route)

    @property
    def targets(self) -> int:
        """Of one part, in all its lanes."""
        return self.split.shares[self.route.pathway.ends.post]

    @cached_property
    def most_lists(self) -> int:
        """How many lists of one lane can hold synapses."""
        route = self.route
        if route.pathway.event == "pre":
            triggers = int(np.count_nonzero(np.diff(self.synapses.starts)))
        else:
            triggers = self.model.sizes[route.pathway.trigger]
        return triggers * (self.split.parts if route.hears_other_parts else 1) * len(self.delays)

    @cached_property
    def form(self) -> ListForm:
        route = self.route
        if not self.count or route.stage != "spikes":
            return ListForm.PLAIN
        length, lanes = self.count / self.most_lists, self.split.lanes
        is_dense = route.pathway.event == "pre" and length > TOO_DENSE_FOR_BATCHES * self.targets / lanes
        if self.program.only_fills_inboxes(route):
            is_worth_bits = length > WORTH_BITS * rounded_up(self.targets, BIT_BLOCK) and not route.constants
            if lanes == 1 and is_worth_bits and self.synapses.targets_rise:
                return ListForm.BITS
            return ListForm.PLAIN if lanes > 1 or is_dense or route.reads_time else ListForm.PADDED
        if (
            is_dense
            or length < WORTH_GATHERING
            or not (may_be_gathered(route) and self.synapses.targets_rise)
        ):
            return ListForm.PLAIN
        is_in_runs = may_be_in_runs(route, self.program) and len(self.delays) == 1
        return ListForm.RUNS if is_in_runs else ListForm.GATHERED

    @property
    def most_entries(self) -> int:
        if self.form == ListForm.BITS:
            return 0
        filled_up = 0 if self.form == ListForm.PLAIN else self.most_lists
        if self.form == ListForm.PADDED:  # a source's lists count as one
            filled_up //= len(self.delays)
        return rounded_up(self.split.lanes * (self.count + (BATCH - 1) * min(filled_up, self.count)), WIDTH)

    @property
    def columns(self) -> dict[str, int]:
        """The small numbers that each entry holds, each with the count of values that it must tell apart."""
        owner, looked_up = self.route.owner, self.program.looked_up(self.route)
        neurons = {side: group for side, group in looked_up.items() if side != "synapse"}
        columns = {side: self.split.lanes * self.model.sizes[group] for side, group in neurons.items()}
        if owner in neurons:
            columns[owner] = inbox_room(self.split.shares[neurons[owner]])
        if self.form == ListForm.PADDED and len(self.delays) > 1:
            columns["delay"] = self.delays[-1] + 1
        return columns

    @property
    def piece(self) -> int:
        """So many entries of each padded list in turn meet a piece of a large inbox that stays in the cache.

        That changes the order of the additions, so it is only for synapses that are alike.
        """
        are_alike = self.form == ListForm.PADDED and not self.route.constants and len(self.delays) == 1
        if not are_alike or self.targets <= 2 * CACHED:
            return MOST_ENTRIES
        return rounded_up(int(self.count / self.most_lists * CACHED / self.targets) + 1, BATCH)
