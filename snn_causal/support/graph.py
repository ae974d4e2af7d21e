"""Which neurons reach which."""

from functools import cached_property
from typing import Any

import numpy as np

FEW_ON_LOOPS = 300


class Graph:
    """Nodes 0 to `size` − 1, and `edges` over (edge, 2) from source to target. SciPy loads only if needed."""

    def __init__(self, edges: np.ndarray, size: int) -> None:
        self.edges, self.size = edges, size

    @cached_property
    def _matrix(self) -> Any:
        from scipy import sparse

        return sparse.csr_array((np.ones(len(self.edges)), self.edges.T), (self.size, self.size))

    @cached_property
    def components(self) -> np.ndarray:
        """A label for each node, which it shares with the nodes that it reaches and that reach it."""
        if not len(self.edges):
            return np.arange(self.size)
        from scipy.sparse.csgraph import connected_components

        return connected_components(self._matrix, connection="strong")[1]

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
        source, target = self.edges.T
        looping = self.components[source] == self.components[target]
        source, target, lags = source[looping], target[looping], lags[looping].astype(float)
        if len(nodes) <= FEW_ON_LOOPS:
            ways = np.full((len(nodes), len(nodes)), np.inf)
            np.minimum.at(ways, (np.searchsorted(nodes, source), np.searchsorted(nodes, target)), lags)
            for via in range(len(nodes)):  # Floyd and Warshall's
                np.minimum(ways, ways[:, via, None] + ways[via], out=ways)
            result[nodes] = ways.diagonal()
            return np.maximum(result, 1)
        outward, inward, direct = np.full((3, self.size), np.inf)
        np.minimum.at(outward, source, lags)
        np.minimum.at(inward, target, lags)
        np.minimum.at(direct, source[source == target], lags[source == target])
        return np.maximum(np.minimum(outward + inward, direct), 1)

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
