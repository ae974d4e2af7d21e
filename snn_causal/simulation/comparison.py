"""What differs between two arms: an outcome in each, window by window, summed to the horizons."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..model.reward import Expression, block_windows, evaluate_reward
from ..support.native import Dense, Native, Read
from ..support.threads import in_parallel
from .batch import Batch, Summaries, finite
from .question import Question
from .replay import Arm, Round

BLOCKS_A_JOB = 16  # of the reward's; threads queue for the interpreter between jobs that are too short


class Pairs(NamedTuple):
    """Where the two arms are compared."""

    lane: Read
    window: Read  # among those of the chunk
    member: Read  # of the round

    @classmethod
    def where(cls, used: np.ndarray) -> Pairs:
        return cls(*np.unravel_index(np.flatnonzero(used), used.shape))

    def some(self, which: Any) -> Pairs:
        return Pairs(*(index[which] for index in self))


class Changes(NamedTuple):
    """What the spike changed in some pairs of arms, summed to each horizon."""

    effect: str
    pairs: Pairs
    outcome: np.ndarray  # over (pair, horizon, target or 1)
    net_spikes: np.ndarray | None  # over (pair, horizon), where they are asked for


class Comparison:
    """Of replays that start in one chunk, whose windows have a `position` in their episodes.

    `base` holds the undisturbed summaries, for as far as the replays run.
    """

    def __init__(self, batch: Batch, question: Question, base: Summaries, position: np.ndarray) -> None:
        self.batch, self.question, self.position = batch, question, position
        self.base = {name: np.require(values, requirements=["C", "W"]) for name, values in base.items()}

    def changes(self, effect: str, together: Round, pairs: Pairs, treated: Arm, control: Arm) -> Changes:
        question, count, windows = self.question, len(pairs.lane), int(treated.length.max())
        outcome = np.empty((count, len(question.horizons), question.targets))
        net_spikes = np.empty((count, len(question.horizons))) if question.per_spike else None
        last = np.minimum(question.horizons, windows) - 1

        def fill(job: tuple[Any, slice]) -> None:
            reward, part = job
            some = pairs.some(part)

            def summed_change(name: str) -> np.ndarray:
                courses = [
                    self._course(name, reward, together, some, arm, windows) for arm in (treated, control)
                ]
                change = np.subtract(*courses, dtype=float)
                return change if question.longest == 1 else change.cumsum(axis=1)[:, last]

            outcome[part] = finite(summed_change(question.outcome))
            if net_spikes is not None:
                own = together.neurons[some.member]
                net_spikes[part] = summed_change("spikes")[np.arange(len(own)), :, own]

        in_parallel(fill, self._blocks(pairs, windows), self.batch.reward_threads)
        return Changes(effect, pairs, outcome, net_spikes)

    def _blocks(self, pairs: Pairs, windows: int) -> Iterator[tuple[Any, slice]]:
        """Stretches of the pairs, each with its reward.

        Both arms' rewards see blocks of one shape, so no change gives a difference of exactly 0. A function's
        rounding may depend on its block, so its blocks hold one lane's windows.
        """
        model = self.batch.model
        size = max(BLOCKS_A_JOB * block_windows(model.size) // max(windows, model.episode_windows), 1)
        for reward, lanes in self.batch.reward_groups:
            is_text = isinstance(reward, Expression)
            edges = [lanes.start, lanes.stop] if is_text else range(lanes.start, lanes.stop + 1)
            for begin, end in pairwise(np.searchsorted(pairs.lane, edges)):
                yield from ((reward, slice(at, min(at + size, end))) for at in range(begin, end, size))

    def _course(self, name: str, reward: Any, together: Round, pairs: Pairs, arm: Arm, windows: int) -> Any:
        """An outcome in one arm, over (pair, so many windows from the spike's on, target or 1)."""
        model, count = self.batch.model, len(pairs.lane)
        if name != "reward":
            return self._composed(name, together, pairs, arm, np.zeros(1, int), windows)
        position = self.position[pairs.window] if model.phases else np.zeros(1, int)
        read = model.episode_windows if model.phases else windows
        summaries = {}
        for summary in self.base:
            values = self._composed(summary, together, pairs, arm, position, read)
            summaries[summary] = values.reshape(1, count * read, *self.base[summary].shape[2:])
        rewards = evaluate_reward(reward, self.batch.reward_inputs(summaries)).reshape(count, -1)
        if model.phases:  # it arrives in the episode's last window
            rewards = rewards * (position[:, None] + np.arange(windows) == model.episode_windows - 1)
        return rewards[..., None]

    def _composed(
        self, name: str, together: Round, pairs: Pairs, arm: Arm, earlier: np.ndarray, windows: int
    ) -> np.ndarray:
        """A summary over (pair, window, neuron or 1), from so many windows `earlier` than each pair's on."""
        base = np.atleast_3d(self.base[name])
        values = np.empty((len(pairs.lane), windows, base.shape[2]), base.dtype)
        replayed = arm.summaries.get(name, base)  # no spike changes a summary of the inputs
        reach = together.reach if name in arm.summaries else together.reach[:, :0]
        _compose.bind(values, pairs, earlier, base, replayed, arm.first, arm.length, reach).run()
        return values


def _compose_windows(
    places: range, values: Dense, pairs: Pairs, earlier: Read, base: Dense,
    replayed: Read, first: Read, length: Read, reach: Read,
) -> None:  # fmt: skip
    """Each window as it was, but for the neurons that the pair's member reaches, where it was replayed.

    One replay serves all the members of a round, and each must see only its own part of it.
    """
    for pair in places:
        lane, window, member = pairs.lane[pair], pairs.window[pair], pairs.member[pair]
        for row in range(values.shape[1]):
            offset = row - earlier[pair]
            undisturbed = base[lane, min(window + offset, base.shape[1] - 1)]
            for neuron in range(values.shape[2]):
                values[pair, row, neuron] = undisturbed[neuron]
            for place in range(reach.shape[1] if 0 <= offset < length[window] else 0):
                neuron = reach[member, place]
                values[pair, row, neuron] = replayed[lane, first[window] + offset, neuron]


_compose = Native(
    _compose_windows,
    dict.fromkeys(("lane", "window", "member", "earlier"), "pair") | {"values": "pair row neuron"},
)
