"""Choosing a few neurons where replaying them all would take too long."""

import numpy as np

from ..model.graph import Graph
from ..model.network import Network

AFFORDABLE = 10_000  # neurons that the replays of all chosen neurons may reach between them
FEWEST = 8


def affordable_neurons(network: Network, seed: int) -> np.ndarray | None:
    """A seeded sample of the network's neurons, or None where all can be replayed.

    Each neuron that reaches others needs replays of its own, of the whole network.
    """
    senders = len(np.unique(Graph(network).edges[:, 0]))
    count = max(AFFORDABLE // network.size, FEWEST)
    if senders <= count:
        return None
    return np.sort(np.random.default_rng(seed).choice(network.size, count, replace=False))
