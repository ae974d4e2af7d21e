"""Which noise each tile draws, as the counters that Philox turns into numbers.

Lanes of one replicate have the same noise, as the points of a sweep do. So where a tile's replicates repeat,
it draws only for the first of its lanes, and the others read those numbers too.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...build.schedule import COMMON
from ..lanes import Lanes
from ..noise import counter_rows
from ..simd import WIDTH
from .storage import rounded_up

DRAWN = 1024  # counters at a time, where a part has fewer elements
MOST_BLOCKS = 16
MOST_STEPS = 4 * MOST_BLOCKS


class Extent(NamedTuple):
    """How much of one group's noise a part draws at a time."""

    period: int  # elements after which it repeats
    elements: int  # the part's, or if fewer will do, the whole lanes that reach a vector past the period
    blocks: int  # of four steps

    def step_places(self, plane: int) -> np.ndarray:
        """Where each step's numbers begin, if planes lie so many cells apart. Later steps repeat them."""
        block, word = np.divmod(np.arange(MOST_STEPS), 4)
        return word * plane + block % self.blocks * self.elements


@dataclass(frozen=True)
class TileNoise:
    """The noise of lanes that are dealt into tiles and parts. The fields are those of `Layout`."""

    lanes: Lanes
    fold: int
    per_tile: int
    tiles: int
    parts: int

    @cached_property
    def _lane_period(self) -> int:
        """After how many lanes the replicates repeat. A tile's count, if they don't or lanes are folded."""
        replicates = self.lanes.replicates
        distinct = len(np.unique(replicates))
        do_repeat = self.fold == 1 and np.array_equal(replicates[distinct:], replicates[:-distinct])
        return distinct if do_repeat else self.per_tile

    def extent(self, size: int, share: int) -> Extent:
        """For a group with `size` elements in a lane, and a `share` of all lanes' in a part."""
        size = max(size, 1)
        period = self._lane_period * size
        elements = share if self.parts > 1 else min(rounded_up(period + WIDTH, size), share)
        fitting = min(max(DRAWN // max(elements, 1), 1), MOST_BLOCKS)
        return Extent(period, elements, blocks=2 ** (fitting.bit_length() - 1))

    def common_places(self, size: int, vectors: int, width: int) -> np.ndarray:
        """Where the common noise of each element's lane lies, for each register of `width` elements.

        A register has two rows: each element's place, and then the first element's, repeated.
        """
        lane = np.minimum(np.arange(vectors * WIDTH) // max(size, 1), self.per_tile - 1)
        by_register = lane.reshape(-1, width)
        first_lane = by_register[:, :1].repeat(width, axis=1)
        whole_periods = first_lane - first_lane % self._lane_period
        return np.hstack([by_register - whole_periods, first_lane - whole_periods]).ravel()

    def counters(self, group: str, size: int, extent: Extent, order: np.ndarray | None) -> np.ndarray:
        """Over (tile, part, cell). `order` says which element lies at each place, if not its own.

        Every part draws the common noise for itself.
        """
        block, element = np.divmod(np.arange(extent.blocks * extent.elements)[None], extent.elements)
        tile, part = np.divmod(np.arange(self.tiles * self.parts)[:, None], self.parts)
        if self.parts > 1:
            lane = tile
            source = element + part * (0 if group == COMMON else extent.elements)
            source = source if order is None else order[source]
        else:
            lane, piece = np.divmod(tile * self.per_tile + element // size, self.fold)
            source = np.minimum(piece * size + element % size, self.lanes.sizes[group] - 1)
        replicate = self.lanes.replicates[lane.clip(max=self.lanes.count - 1)]
        return counter_rows(block, source, replicate).reshape(self.tiles, self.parts, -1)
