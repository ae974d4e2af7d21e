"""Showing images to a network that does not learn."""

from collections.abc import Callable
from typing import Any

import numpy as np

import snn_causal as sc

Shown = dict[str, np.ndarray]
MOST_SHOWINGS = 500  # at once
MOST_SYNAPSES = 45_000_000  # over those showings, since `sc.learn` wants free memory for each


class _Viewing(sc.Task):
    def __init__(
        self,
        network: sc.Network,
        count: int,
        feed: Callable[[np.ndarray], Shown],
        read: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        super().__init__(network)
        self.count, self.feed, self.read, self.answers = count, feed, read, []
        synapses = sum(len(network.synapses(projection).weight) for projection in network.projections)
        at_once = int(np.clip(MOST_SYNAPSES // max(synapses, 1), 1, MOST_SHOWINGS))
        self.windows = -(-count // at_once)
        self.batch = -(-count // self.windows)

    def weights(self, networks: list[sc.Network], runs: int) -> list[sc.Weights]:
        return []

    def show(self, index: int) -> Shown:
        picks = (index * self.batch + np.arange(self.batch)) % self.count
        return {name: values[None] for name, values in self.feed(picks).items()}

    def reward(self, window: Any, rewards: Any) -> np.ndarray:
        self.answers.append(np.array(self.read(window.spikes[0])))
        return np.zeros((1, self.batch))


class Frozen(sc.Rule):
    """Changes nothing."""

    def moved(self, window: Any, weights: list[sc.Weights]) -> list[np.ndarray]:
        return [np.zeros_like(some.values) for some in weights]


def responses(
    network: sc.Network,
    count: int,
    feed: Callable[[np.ndarray], Shown],
    read: Callable[[np.ndarray], np.ndarray],
    seed: int,
    threads: int | None,
) -> np.ndarray:
    """What `read` makes of the spike counts in `count` showings. `feed` sets those with given numbers."""
    task = _Viewing(network, count, feed, read)
    sc.learn(
        task, Frozen(), task.windows * network.window, seed=seed, rate=0, threads=threads, progress=False
    )
    return np.concatenate(task.answers)[:count]
