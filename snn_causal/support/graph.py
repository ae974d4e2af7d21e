"""Which neurons reach which."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

FEW_ON_LOOPS = 300
AT_ONCE = 2**18  # edges, so that work on a large graph takes little memory
THINNED = 16  # edges a node, which in a random graph join almost all that the rest do


class Graph:
    """Nodes 0 to `size` − 1, and `edges` over (edge, 2) from source to target. SciPy loads only if needed."""

    def __init__(self, edges: np.ndarray, size: int) -> None:
        self.edges, self.size = edges, size

    @cached_property
    def _matrix(self) -> Any:
        from scipy import sparse

        matrix = sparse.csr_array((np.ones(len(self.edges)), self.edges.T), (self.size, self.size))
        matrix.sum_duplicates()  # SciPy 1.13 keeps them, and its search for components may then never end
        return matrix

    @cached_property
    def components(self) -> np.ndarray:
        """A label for each node, which it shares with the nodes that it reaches and that reach it."""
        if not len(self.edges):
            return np.arange(self.size)
        if len(self.edges) < max(AT_ONCE, 2 * THINNED * self.size):
            return self._components()
        # What a few of the edges join is joined. The edges that are left lie between those sets.
        joined = Graph(self.edges[:: len(self.edges) // (THINNED * self.size)], self.size)._components()
        labelled = (joined[self.edges[block]] for block in self._blocks())
        between = np.concatenate([ends[ends[:, 0] != ends[:, 1]] for ends in labelled])
        return Graph(between, self.size)._components()[joined]

    def _components(self) -> np.ndarray:
        from scipy.sparse.csgraph import connected_components

        return connected_components(self._matrix, connection="strong")[1]

    def _blocks(self) -> list[slice]:
        return [slice(first, first + AT_ONCE) for first in range(0, len(self.edges), AT_ONCE)]

    @cached_property
    def on_cycle(self) -> np.ndarray:
        """For each node, whether it reaches itself."""
        cyclic = np.bincount(self.components)[self.components] > 1
        source, target = self.edges.T
        cyclic[source[source == target]] = True
        return cyclic

    def shortest_loops(self, lags: np.ndarray) -> np.ndarray:
        """For each node, the least sum of the edges' `lags` on a way back to it: at least 1, or infinity.

        Past `FEW_ON_LOOPS` nodes on loops it is a lower bound: the least lag out plus the least lag in.
        """
        result = np.full(self.size, np.inf)
        nodes = np.flatnonzero(self.on_cycle)
        if not len(nodes):
            return result
        if len(nodes) <= FEW_ON_LOOPS:
            ways = np.full((len(nodes), len(nodes)), np.inf)
            for source, target, lag in self._on_loops(lags):
                np.minimum.at(ways, (np.searchsorted(nodes, source), np.searchsorted(nodes, target)), lag)
            for via in range(len(nodes)):  # Floyd and Warshall's
                np.minimum(ways, ways[:, via, None] + ways[via], out=ways)
            result[nodes] = ways.diagonal()
            return np.maximum(result, 1)
        outward, inward, direct = np.full((3, self.size), np.inf)
        for source, target, lag in self._on_loops(lags):
            np.minimum.at(outward, source, lag)
            np.minimum.at(inward, target, lag)
            np.minimum.at(direct, source[source == target], lag[source == target])
        return np.maximum(np.minimum(outward + inward, direct), 1)

    def _on_loops(self, lags: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The sources, targets and lags of the edges that lie on a loop, some at a time."""
        for block in self._blocks():
            source, target = self.edges[block].T
            looping = self.components[source] == self.components[target]
            yield source[looping], target[looping], lags[block][looping].astype(float)

    def reach(self, node: int) -> np.ndarray:
        """The node, and all that it reaches."""
        if not len(self.edges) or self._matrix.indptr[node] == self._matrix.indptr[node + 1]:
            return np.array([node])
        from scipy.sparse.csgraph import breadth_first_order

        return breadth_first_order(self._matrix, node, return_predecessors=False)


def downstream(connections: np.ndarray | None, neurons: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Which set each of `neurons` reaches, and those distinct sets, as places among `neurons`.

    `connections` holds labels, and paths may pass through others than `neurons`. With none, all reach all.
    """
    if connections is None or not connections.size:
        return np.zeros(len(neurons), int), [np.arange(len(neurons) if connections is None else 0)]
    labels, nodes = np.unique(np.concatenate([neurons, connections.ravel()]), return_inverse=True)
    recorded = nodes[: len(neurons)]
    graph = Graph(nodes[len(neurons) :].reshape(-1, 2), len(labels))
    sets: dict[bytes, int] = {}
    of_component: dict[int, int] = {}
    for node, component in zip(recorded, graph.components[recorded], strict=True):
        if component not in of_component:  # the neurons of a cycle reach the same ones
            reached = np.zeros(graph.size, bool)
            reached[graph.reach(node)] = True
            reached[node] = graph.on_cycle[node]
            key = np.flatnonzero(reached[recorded]).astype(np.int32).tobytes()
            of_component[component] = sets.setdefault(key, len(sets))
    which = np.array([of_component[each] for each in graph.components[recorded]])
    return which, [np.frombuffer(key, np.int32) for key in sets]
