"""Which neurons reach which."""

from typing import Any

import numpy as np

from .network import Network


def connections(network: Network) -> np.ndarray:
    """The (source, target) of each synapse between neurons that can carry anything."""
    edges = [np.zeros((0, 2), np.int32)]
    for projection in network.projections:
        if projection.source in network.slices:
            synapses = network.synapses(projection)
            starts = [network.slices[name].start for name in (projection.source, projection.target)]
            edges.append(np.column_stack([synapses.source, synapses.target]) + np.array(starts, np.int32))
    return np.concatenate(edges)


class Graph:
    def __init__(self, network: Network) -> None:
        self.size = network.size
        self.edges = connections(network)
        self._matrix: Any = None
        if len(self.edges):
            from scipy import sparse

            self._matrix = sparse.csr_array((np.ones(len(self.edges)), self.edges.T), (self.size, self.size))

    def on_cycle(self) -> np.ndarray:
        """For each neuron, whether its spike can come back to it."""
        if self._matrix is None:
            return np.zeros(self.size, bool)
        from scipy.sparse.csgraph import connected_components

        labels = connected_components(self._matrix, connection="strong")[1]
        return (np.bincount(labels)[labels] > 1) | (self._matrix.diagonal() > 0)

    def reach(self, neuron: int) -> np.ndarray:
        """The neuron, and all that its spikes can change."""
        if self._matrix is None or self._matrix.indptr[neuron] == self._matrix.indptr[neuron + 1]:
            return np.array([neuron])
        from scipy.sparse.csgraph import breadth_first_order

        return breadth_first_order(self._matrix, neuron, return_predecessors=False)
