"""The spikes that are on their way, as Python sees them."""

from collections.abc import Mapping

import numpy as np

from .layout import Layout


class Rings:
    """Each group's ring of recent steps, in an engine's `cells`."""

    def __init__(self, cells: np.ndarray, layout: Layout) -> None:
        self._cells, self._layout = cells, layout

    def _ring(self, group: str) -> np.ndarray:
        """Over (tile, step mod depth, part, a count and then so many elements)."""
        place, parts = self._layout.groups[group], self._layout.parts
        cells = self._cells[:, place.queue : place.queue + place.depth * parts * place.entry]
        return cells.view(f"i{cells.itemsize}").reshape(len(cells), place.depth, parts, place.entry)

    def queued(self, group: str, tile: int, step: int) -> np.ndarray:
        """The elements of a tile that spiked at a recent step."""
        ring = self._ring(group)
        return np.concatenate([entry[1 : entry[0] + 1] for entry in ring[tile, step % ring.shape[1]]])

    def queue(self, group: str, tiles: int | slice, step: int, elements: np.ndarray) -> None:
        """Set what `queued` gives."""
        ring, share = self._ring(group), self._layout.groups[group].share
        for part in range(self._layout.parts):
            own = elements[elements // share == part]
            ring[tiles, step % ring.shape[1], part, : len(own) + 1] = np.append(len(own), own)

    def queue_earlier_spikes(self, in_flight: Mapping[str, np.ndarray]) -> None:
        """Before the first step, from each group's rows of (neuron, steps ago), in every lane."""
        for name, spikes in in_flight.items():
            lane_starts = np.arange(self._layout.per_tile)[:, None] * self._layout.groups[name].size
            for ago in range(1, self._layout.longest_delay(name) + 1):
                self.queue(name, slice(None), -ago, (lane_starts + spikes[spikes[:, 1] == ago, 0]).ravel())
