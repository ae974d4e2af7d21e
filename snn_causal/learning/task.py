"""What is learned: the stimulus, the reward and its baseline."""

import math
from functools import partial
from typing import Any

import numpy as np

from ..build.model import Model
from ..model.episodes import window_weights
from ..model.network import Network
from ..model.projection import Projection
from ..model.reward import EVERY_WINDOW, SUMMARIES, Expression, reads, reward_job, summary_and_phase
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
    rule and `optimise`. In a network with episodes it does so once an episode, and the batch is 1.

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
        """Whether windows have stimuli or times in an episode, on which a spike's effect may depend."""
        return bool(self.network.stimulus.count or self.network.episode) or type(self).show is not Task.show

    @property
    def done(self) -> bool:
        """Whether to stop before the duration ends, as at the end of a data set."""
        return False

    def optimise(self, changes: list[np.ndarray]) -> list[np.ndarray]:
        """Adjust the rule's changes before the rate applies: the place for momentum.

        Parameters
        ----------
        changes : list of numpy.ndarray
            The rule's direction for each set of weights, in the shape of its `values`.

        Returns
        -------
        list of numpy.ndarray
            The changes to apply, in the same shapes. By default they are the same.
        """
        return changes

    def weights(self, networks: list[Network], runs: int) -> list[Weights]:
        """Choose what learns. By default that is what the network's `Learning` names.

        Parameters
        ----------
        networks : list of Network
            The networks that learn side by side, which differ only in numbers. Outside a sweep there is
            one.
        runs : int
            The number of runs of each network.

        Returns
        -------
        list of Weights
            The sets of weights, each with values for all runs of all the networks.
        """
        network = networks[0]
        projections = {p.name: p for p in network.projections if _can_learn(p, network)}
        changing = Model(network).schedule.changing
        layers = [
            layer.name
            for layer in network.layers
            if "w" in layer.values
            and (layer.name, "w") not in changing
            and (layer.name, "w") not in network.stimulus_tables
        ]
        chosen = network.learning.weights or dict.fromkeys(projections if network.projections else layers)
        if not chosen and not any(each.changes_own_weights for each in network.projections):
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
        """Make the first `state`.

        Parameters
        ----------
        runs : int
            The number of runs that learn side by side.

        Returns
        -------
        dict of numpy.ndarray
            What the task learns or counts, by name. The default `baseline` needs the default entries.
        """
        shape = (runs, max(self.network.stimulus.count, 1))
        return {"baseline": np.zeros(shape), "seen": np.zeros(shape)}

    def show(self, index: int) -> dict[str, np.ndarray]:
        """Choose what a window shows to the network.

        Parameters
        ----------
        index : int
            The window's number, from 0.

        Returns
        -------
        dict of numpy.ndarray
            Arrays over (run, batch, ...), which reach `Weights.feed` and `window.extra`. A name like
            "layer.x" sets that parameter. By default there are none.
        """
        return {}

    def reward(self, window: Window, rewards: list[tuple[Any, slice]]) -> np.ndarray:
        """Work out a window's reward. By default it is the network's own.

        Parameters
        ----------
        window : Window
            The window that has just ended, as `Rule.credit` gets it, but with no `advantage` yet.
        rewards : list of (callable, slice)
            The networks' own rewards, each with the part of the flattened (run, batch) that it is for.

        Returns
        -------
        numpy.ndarray
            The reward, over (run, batch).
        """
        shape = window.spikes.shape[:2]
        summaries = {name: array for name, array in window.arrays().items() if name in SUMMARIES}
        if self.network.episode:
            read = {name for reward, _ in rewards for name in reads(reward)}
            shape, summaries = (shape[0], 1), _of_episode(sorted(read), summaries, self.network.phases)
        summaries = {name: array.reshape(-1, 1, *array.shape[2:]) for name, array in summaries.items()}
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
        """Work out the expected reward: by default, each stimulus's running mean over earlier windows.

        Parameters
        ----------
        window : Window
            The window that earned the reward, as `Rule.credit` gets it, but with no `advantage` yet.
        reward : numpy.ndarray
            Its reward, over (run, batch).

        Returns
        -------
        numpy.ndarray
            What to subtract from the reward to get the advantage, over (run, batch).
        """
        (mean, seen), expected = state_of(self, "baseline", "seen"), np.empty(reward.shape)
        labels, stimuli = np.atleast_2d(window.extra.get("stimulus", 0)), mean.shape[-1]
        foreign = "stimulus" in window.extra and not recording()  # a tape's are our own, and not there yet
        if foreign and not (labels.dtype.kind in "iu" and 0 <= labels.min() <= labels.max() < stimuli):
            raise wrong(self.show, labels, f"each stimulus as a whole number from 0 to {stimuli - 1}")
        _running_mean(expected, reward, labels, mean, seen, self.network.learning.baseline)
        return expected


def _of_episode(
    names: list[str], summaries: dict[str, np.ndarray], phases: dict[str, range]
) -> dict[str, np.ndarray]:
    """As `model.episodes.of_episodes`, for one episode a run and by calls that a tape can hold."""
    found, length = {}, summaries["spikes"].shape[1]
    for name in names:
        summary, phase = summary_and_phase(name)
        if summary not in summaries:
            continue  # evaluating the reward says what is missing
        values = summaries[summary]
        if phase == EVERY_WINDOW or summary == "stimulus":
            found[name] = values[:, None] if phase else values
        else:
            found[name] = np.empty((len(values), 1, *values.shape[2:]))
            total = found[name].reshape(len(values), -1)
            _weighted_sum(total, np.atleast_3d(values), window_weights(name, phases, length))
    return found


@taped(total="run element", values="run window element", weights="window")
def _weighted_sum(runs: range, total: Dense, values: Read, weights: Dense) -> None:
    for run in runs:
        for element in range(total.shape[1]):
            total[run, element] = 0
        for window in range(len(weights)):
            for element in range(total.shape[1] if weights[window] else 0):
                total[run, element] += weights[window] * values[run, window, element]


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


def _can_learn(projection: Projection, network: Network) -> bool:
    """Whether its weights act on neurons, and are left alone by its own model."""
    is_weighted = projection.synapse is None or projection.synapse.reads_weight
    return is_weighted and projection.target in network.slices and not projection.changes_own_weights
