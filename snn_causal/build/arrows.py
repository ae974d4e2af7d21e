"""The graph of whose spike can change whose, from a schedule's influences and the synapses."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..model.listing import BySource, SourceBlock
from ..support.graph import Graph
from .schedule import Influence, Schedule


class Arrows:
    """The `graph`, and the stretches of its edges `by_influence`.

    Its nodes are the neurons, then the inputs that a spike can change, and then a relay for each influence in
    which every neuron of one side reaches every synapse.
    """

    def __init__(
        self,
        schedule: Schedule,
        slices: Mapping[str, slice],
        sizes: Mapping[str, int],
        synapses: Mapping[str, BySource],
    ) -> None:
        self._schedule, self._sizes, self._synapses = schedule, sizes, synapses
        self._first = {name: part.start for name, part in slices.items()}
        self._count = neurons = max(part.stop for part in slices.values())
        reached = [getattr(each.ends, each.affected) for each in schedule.influences]
        for group in schedule.groups:
            if group.kind == "input" and group.name in reached:
                self._first[group.name] = self._count
                self._count += sizes[group.name]
        influences = [each for each in schedule.influences if getattr(each.ends, each.cause) in self._first]
        most = sum(sizes[each.ends.synapse] + sizes.get(each.ends.rewarded, 0) for each in influences)
        edges, filled = np.empty((most, 2), np.int32), 0
        self.by_influence: list[tuple[Influence, slice]] = []
        for influence in influences:
            start = filled
            for pair in self._pairs(influence):
                source, target = np.broadcast_arrays(*pair)
                own = slice(filled, filled := filled + len(source))
                edges[own, 0], edges[own, 1] = source, target
            self.by_influence.append((influence, slice(start, filled)))
        edges = edges[:filled]
        edges.flags.writeable = False  # the results of several runs may hold them
        self.graph = Graph(edges, max(neurons, int(edges.max(initial=0)) + 1))

    def _pairs(self, influence: Influence) -> Iterator[tuple[Any, Any]]:
        """The sources and targets of an influence's edges, some at a time."""
        sides, synapses = (influence.cause, influence.affected), self._synapses[influence.ends.synapse]
        if set(sides) == {"pre", "post"}:
            for block in synapses.blocks():
                yield self._nodes(influence, sides[0], block), self._nodes(influence, sides[1], block)
            return
        causes, affected = (np.unique(self._nodes(influence, side, synapses.whole)) for side in sides)
        if influence.cause == influence.affected:
            yield affected, affected
        else:
            relay, self._count = self._count, self._count + 1
            yield from ((causes, relay), (relay, affected))

    def _nodes(self, influence: Influence, side: str, block: SourceBlock) -> np.ndarray:
        """The node on one side of each synapse of a block."""
        group, synapses = getattr(influence.ends, side), self._synapses[influence.ends.synapse]
        if side == "rewarded":
            return self._first[group] + np.arange(self._sizes[group])
        indices = synapses.sources(block) if side == "pre" else synapses.target[block.synapses]
        while group not in self._first:  # synapses pass what they get on to their own target
            ends = self._schedule.by_name[group].ends
            assert ends
            group, indices = ends.post, self._synapses[group].target[indices]
        return self._first[group] + indices
