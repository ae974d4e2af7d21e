"""Choosing a few neurons where replaying them all would take too long."""

import numpy as np

from ..model.graph import Graph
from ..model.network import Network

AFFORDABLE = 10_000  # neurons that the replays of all chosen neurons may reach between them
FEWEST = 8


def affordable_count(network: Network) -> int:
    """How many neurons may each have replays of their own without being asked for."""
    return max(AFFORDABLE // network.size, FEWEST)


def affordable_neurons(network: Network, seed: int) -> np.ndarray | None:
    """A seeded sample of the network's neurons, or None where all can be replayed.

    Each neuron that reaches others needs replays of its own, of the whole network.
    """
    senders = len(np.unique(Graph(network).edges[:, 0]))
    count = affordable_count(network)
    if senders <= count:
        return None
    return np.sort(np.random.default_rng(seed).choice(network.size, count, replace=False))
