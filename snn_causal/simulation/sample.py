"""Choosing a few neurons where replaying them all would take too long."""

import numpy as np

from ..build.model import Model

AFFORDABLE = 10_000  # neurons that the replays of all chosen neurons may reach between them
FEWEST = 8
NOT_SAMPLED = (
    "replay is costly here, and this neuron is not in the sample; to replay it, choose it in neurons"
)


def affordable_count(model: Model) -> int:
    """How many neurons may each have replays of their own without being asked for."""
    return max(AFFORDABLE // model.size, FEWEST)


def affordable_neurons(model: Model, seed: int) -> np.ndarray | None:
    """A seeded sample of the network's neurons, or None where all can be replayed.

    Each neuron that reaches others needs replays of its own, of the whole network.
    """
    source, target = model.graph.edges.T
    senders = np.count_nonzero(np.bincount(source[source != target]))
    count = affordable_count(model)
    if senders <= count:
        return None
    return np.sort(np.random.default_rng(seed).choice(model.size, count, replace=False))
