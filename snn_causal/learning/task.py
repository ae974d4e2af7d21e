"""What is learned: the stimulus, the reward and its baseline."""

import math
from functools import partial
from typing import Any

import numpy as np

from ..build.model import Model
from ..model.network import Network
from ..model.reward import SUMMARIES, Expression, reward_job
from ..model.units import as_quantity
from ..support.checks import choice
from ..support.native import Dense, Read, Strided
from .formulas import compiled_reward
from .returns import state_of, wrong
from .tape import interpreted, recording, submit, taped
from .weights import Gains, Synaptic, Weights
from .window import Window


class Task:
    """What is learned: the stimuli, the weights, the reward and its baseline.

    By default these are the network's own. A subclass can replace each, and is given to `learn` in place of
    the network. In each window `learn` calls `show`, runs the network, and calls `reward`, `baseline`, the
    rule and `optimise`.

    Parameters
    ----------
    network : Network
        The network that learns.

    Attributes
    ----------
    batch : int
        How many stimuli each run shows at once, with the same weights.
    state : dict of numpy.ndarray
        What the task learns or counts (a read-out, the place in a data set), beginning with what `start`
        returns. Checkpoints store it.

    Examples
    --------
    >>> class FirstAgainstSecond(sc.Task):
    ...     def reward(self, window, rewards):
    ...         return window.spikes[..., 0] - window.spikes[..., 1]
    >>> curves = sc.learn(FirstAgainstSecond(sc.presets.two_neuron()), duration=5)
    """

    batch = 1
    state: dict[str, np.ndarray]

    def __init__(self, network: Network) -> None:
        self.network = network

    @property
    def trials_differ(self) -> bool:
        """Whether windows have stimuli, on which a spike's effect may depend."""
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
        projections = {p.name: p for p in network.projections if not p.changes_own_weights}
        changing = Model(network).schedule.changing
        layers = [
            layer.name
            for layer in network.layers
            if "w" in layer.values
            and (layer.name, "w") not in changing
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
            compiled = None
            if isinstance(reward, Expression):
                names = {n: np.atleast_3d(summaries[n][part]) for n in reward.reads if n in summaries}
                widths = [(name, array.shape[2]) for name, array in names.items()]
                compiled = compiled_reward(reward, self.network.stimulus.count, *widths)
            if compiled is not None:
                own_lanes = partial(submit, first_lane=part.start)
                compiled.array(names, part.stop - part.start, own_lanes, result[part])
            else:
                arrays = {name: array[None, part, 0] for name, array in summaries.items()}
                interpreted(reward_job(reward, arrays, result[None, part, 0, 0]))
        return result.reshape(shape)

    def baseline(self, window: Window, reward: np.ndarray) -> np.ndarray:
        """The expected reward: a running mean, for each stimulus, of the windows before this one."""
        (mean, seen), expected = state_of(self, "baseline", "seen"), np.empty(reward.shape)
        labels, stimuli = np.atleast_2d(window.extra.get("stimulus", 0)), mean.shape[-1]
        foreign = "stimulus" in window.extra and not recording()  # a tape's are our own, and not there yet
        if foreign and not (labels.dtype.kind in "iu" and 0 <= labels.min() <= labels.max() < stimuli):
            raise wrong(self.show, labels, f"each stimulus as a whole number from 0 to {stimuli - 1}")
        _running_mean(expected, reward, labels, mean, seen, self.network.learning.baseline)
        return expected


@taped(
    expected="run batch", reward="run batch", labels="run batch", baseline="run stimulus", seen="run stimulus"
)
def _running_mean(
    runs: range, expected: Dense, reward: Read, labels: Read, baseline: Strided, seen: Strided, memory: int
) -> None:
    for run in runs:
        for showing in range(reward.shape[1]):
            place, value = (run, labels[run, showing]), reward[run, showing]
            seen[place] += 1
            expected[run, showing] = baseline[place] if seen[place] > 1 else value
            baseline[place] += (value - baseline[place]) / min(seen[place], memory)
