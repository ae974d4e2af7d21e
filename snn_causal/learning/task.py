"""What is learned: the stimulus, the reward and its baseline."""

import math
from typing import Any

import numpy as np

from ..model.assembly import schedule
from ..model.network import Network
from ..model.reward import SUMMARIES, reward_job
from ..model.units import as_quantity
from ..support.checks import choice
from ..support.native import Dense, Native, Read, Strided, Turn, as_places, fitted, share
from ..support.tape import Items, interpreted
from .rewards import compiled_reward
from .weights import Gains, Synaptic, Weights
from .window import Window


class Task:
    """By default, the network's own stimulus, reward and `learning`. A subclass can replace each.

    Each run shows `batch` stimuli at once. Keep what the task learns or counts (a read-out, the place in
    a data set) as arrays in `self.state`, which checkpoints store.
    """

    batch = 1
    state: dict[str, np.ndarray]

    def __init__(self, network: Network) -> None:
        self.network = network

    @property
    def trials_differ(self) -> bool:
        return bool(self.network.stimulus.count) or type(self).show is not Task.show

    @property
    def done(self) -> bool:
        """Whether to stop before the duration ends, as at the end of a data set."""
        return False

    def optimise(self, changes: list[np.ndarray]) -> list[np.ndarray]:
        """The rule's changes as they are to be applied, before the rate: the place for momentum."""
        return changes

    def weights(self, networks: list[Network], runs: int) -> list[Weights]:
        """What learns, for `runs` runs of each of the networks, which differ only in numbers."""
        network = networks[0]
        projections = {p.name: p for p in network.projections if not p.plasticity or p.plasticity.frozen}
        plan = schedule(network)
        layers = [
            layer.name
            for layer in network.layers
            if "w" in layer.values
            and "w" not in plan.written(plan.by_name[layer.name])
            and (layer.name, "w") not in network.stimulus_tables
        ]
        chosen = network.learning.weights or dict.fromkeys(projections if network.projections else layers)
        if not chosen and not network.projections:
            raise ValueError("the network has nothing to learn; give it a projection, or a constant gain w")
        weights: list[Weights] = []
        for name, pair in chosen.items():
            synaptic = choice("learning.weights: name", name, [*projections, *layers]) in projections
            dims = (
                network.weight_dims(projections[name]) if synaptic else network.groups[name].values["w"].dims
            )
            bounds: Any = pair and tuple(as_quantity(f"learning.weights.{name}", pair, dims).value.tolist())
            weights.append(
                Synaptic(projections[name], network, runs * len(networks), bounds)
                if synaptic
                else Gains(name, networks, runs, bounds)
            )
        return weights

    def start(self, runs: int) -> dict[str, np.ndarray]:
        """The first `state`."""
        shape = (runs, max(self.network.stimulus.count, 1))
        return {"baseline": np.zeros(shape), "seen": np.zeros(shape)}

    def show(self, index: int) -> dict[str, np.ndarray]:
        """What window `index` shows, over (run, batch, ...). A name like "layer.x" sets that parameter."""
        return {}

    def reward(self, window: Window, rewards: list[tuple[Any, slice]]) -> np.ndarray:
        """Over (run, batch). `rewards` are the networks' own, each with its stretch of lanes."""
        shape = window.spikes.shape[:2]
        summaries = {
            name: array.reshape(-1, 1, *array.shape[2:])
            for name, array in window.arrays().items()
            if name in SUMMARIES
        }
        result = np.empty((math.prod(shape), 1, 1))
        for reward, part in rewards:
            if compiled := compiled_reward(reward, self.network):
                names = {name: np.atleast_3d(summaries[name][part]) for name in reward.reads}
                compiled(Items(part.stop - part.start, part.start), names, result[part])
            else:
                arrays = {name: array[None, part, 0] for name, array in summaries.items()}
                job = reward_job(reward, arrays, result[None, part, 0, 0])
                interpreted(lambda later, job=job: job())  # type: ignore[misc]
        return result.reshape(shape)

    def baseline(self, window: Window, reward: np.ndarray) -> np.ndarray:
        """The expected reward: a running mean, for each stimulus, of the windows before this one."""
        mean, seen, expected = self.state["baseline"], self.state["seen"], np.empty(reward.shape)
        if not mean.shape == seen.shape == (len(reward), mean.shape[-1]):
            raise ValueError("the task's state has no baseline and seen over (run, stimulus)")
        if (labels := window.extra.get("stimulus")) is None:
            labels = np.zeros(reward.shape, np.intp)
        else:
            labels = as_places(fitted(labels, reward.shape), mean.shape[1])
        _running_mean(len(reward), reward, labels, mean, seen, self.network.learning.baseline, expected)
        return expected


@Native
def _running_mean(
    turn: Turn, reward: Read, labels: Read, mean: Strided, seen: Strided, memory: int, expected: Dense
) -> None:
    for run in share(turn):
        for showing in range(reward.shape[1]):
            place, value = (run, labels[run, showing]), reward[run, showing]
            seen[place] += 1
            expected[run, showing] = mean[place] if seen[place] > 1 else value
            mean[place] += (value - mean[place]) / min(seen[place], memory)
