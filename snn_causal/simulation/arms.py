"""Paired replays: the same windows with and without a spike, and what then differs."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..build.model import Model
from ..engine import Key
from ..engine.noise import draws, stream
from ..model.reward import Expression, block_windows, evaluate_reward
from ..support.threads import in_parallel
from .batch import VARIABLES, Batch, Summaries, finite
from .question import Question
from .replay import Arm, Round, replay

REPLAYED_CELLS = 2**22  # lanes × windows × neurons of one arm in memory at a time
FADED = 1e-4  # of its largest size, at which a difference between two arms counts as gone
FIRST_LOOK = 12  # time constants of the trace after which arms are first compared
NEXT_LOOK = 4  # times as long as the last


class Pairs(NamedTuple):
    """Where the two arms are compared."""

    lane: np.ndarray
    window: np.ndarray  # among those of the chunk
    member: np.ndarray  # of the round

    @classmethod
    def where(cls, used: np.ndarray) -> "Pairs":
        return cls(*np.unravel_index(np.flatnonzero(used), used.shape))

    def some(self, which: Any) -> "Pairs":
        return Pairs(*(index[which] for index in self))


class Changes(NamedTuple):
    """What the spike changed in some pairs of arms, summed to each horizon."""

    effect: str
    pairs: Pairs
    outcome: np.ndarray  # over (pair, horizon, target or 1)
    net_spikes: np.ndarray | None  # over (pair, horizon), where they are asked for


class Shares(NamedTuple):
    """The shares of the windows that are replayed."""

    near: float  # of those within the band
    average: float


class Chunk:
    """Windows that have just run, and can be replayed. `band` is over (lane, low and high, neuron)."""

    def __init__(
        self, batch: Batch, windows: range, band: np.ndarray, shares: Shares, question: Question
    ) -> None:
        self.batch, self.band, self.question, model = batch, band, question, batch.model
        self.names = batch.rewarded or ["spikes"] if question.outcome == "reward" else [question.outcome]
        self.names = list(dict.fromkeys([*self.names, *["spikes"] * question.per_spike]))
        self.base = batch.advance(windows, {"drive", "spikes", "peak_step", *self.names}, keep=True)
        self.position = np.arange(windows.start, windows.stop) % model.episode_windows  # in the episode
        self.lengths = question.lengths(self.position)
        self._onward = self._with_later_windows(windows)
        # A window is replayed for all lanes or for none, so they share one lottery.
        lottery = draws("uniform", batch.run.seed, stream("sample"), np.zeros(1, int), windows)
        self.sampled, self.sampled_near = lottery < shares.average, lottery < shares.near
        self.step = np.floor(batch.draws("uniform", "step", windows)[..., None] * float(model.steps)) + 1

    def _with_later_windows(self, windows: range) -> Summaries:
        """The summaries, carried on undisturbed for as far as the last replays will run."""
        later, batch = range(windows.stop, windows.stop + self.lengths[-1] - 1), self.batch
        if not later:
            return self.base
        is_last = np.arange(len(windows))[None] == len(windows) - 1
        arm = replay(batch, is_last, self.names, np.zeros(0, int), held=0, lengths=len(later) + 1)
        made = {name: values[:, 1:] for name, values in arm.summaries.items()}
        made |= {"stimulus": batch.labels(later)} if "stimulus" in self.names else {}
        return {name: np.concatenate([self.base[name], made[name]], axis=1) for name in self.names}

    def changes(self, together: Round, echoing: np.ndarray) -> Iterator[Changes]:
        """For both effects. `echoing` says which members' spikes can come back within the window."""
        base, neurons, steps = self.base, together.neurons, self.batch.model.steps
        spiked = base["spikes"].take(neurons, axis=2) > 0
        drive, peak = (base[name].take(neurons, axis=2) for name in ("drive", "peak_step"))
        # After a spike with an echo, only the control arm knows the drive. With no spike, the base is it.
        unknown = spiked & echoing & self.sampled_near
        needed = unknown
        if is_short := self.question.longest == 1:
            needed = unknown | (spiked & (self.sampled | self._near(drive, neurons)))
        control = replay(self.batch, needed, ["drive", "peak_step", *self.names], neurons, held=steps)
        lane, window, member = unknown.nonzero()
        for values, name in ((drive, "drive"), (peak, "peak_step")):
            values[unknown] = control.summaries[name][lane, control.first[window], neurons[member]]
        treatments: dict[str, tuple[Any, Any, Any]] = {
            "at_threshold": (self._near(drive, neurons), peak, peak),
            "average": (np.broadcast_to(self.sampled, spiked.shape), steps, self.step),
        }
        for effect, (used, held, forced) in treatments.items():
            if is_short:
                treated = replay(self.batch, used, self.names, neurons, held, forced)
                yield self._compared(effect, together, Pairs.where(used), treated, control)
            else:
                for pairs, *arms in self._long_arms(together, used, spiked, (held, forced)):
                    yield self._compared(effect, together, pairs, *arms)

    def _near(self, drive: np.ndarray, neurons: np.ndarray) -> np.ndarray:
        return (drive > self.band[:, :1, neurons]) & (drive < self.band[:, 1:, neurons]) & self.sampled_near

    def _long_arms(
        self, together: Round, used: np.ndarray, spiked: np.ndarray, treatment: tuple[Any, Any]
    ) -> Iterator[tuple[Pairs, Arm, Arm]]:
        """Pairs with their treated and control arms. Those that still differ run again, for longer."""
        batch, used, state = self.batch, used.copy(), _state_to_compare(self.batch.model, self.question)
        for most in _looks(batch.model, self.question.longest) if state else [self.question.longest]:
            lengths, watched = np.minimum(self.lengths, most), state if most < self.question.longest else []
            names: list[str | Key] = [*self.names, *watched]
            width = batch.lanes.count * batch.model.size * (1 + len(watched) // len(batch.model.slices))
            piece_of = (used.any(axis=(0, 2)) * lengths).cumsum() // max(REPLAYED_CELLS // width, 1)
            for piece in np.unique(piece_of):
                needed = used & (piece_of == piece)[:, None]
                treated = replay(batch, needed, names, together.neurons, *treatment, lengths)
                disturbed = needed if watched else needed & spiked
                control = replay(batch, disturbed, names, together.neurons, batch.model.steps, 0, lengths)
                pairs = Pairs.where(needed)
                if watched:
                    pairs = pairs.some(self._agree(together, pairs, treated, control, watched))
                used[pairs] = False
                yield pairs, treated, control

    def _agree(self, together: Round, pairs: Pairs, treated: Arm, control: Arm, state: list[Key]) -> Any:
        """For each pair, whether its arms have come to the same state, in all that the member reaches."""
        picked, slices = np.flatnonzero(treated.length), self.batch.model.slices
        firsts, lasts = treated.first[picked], (treated.first + treated.length - 1)[picked]
        apart = np.zeros((self.batch.lanes.count, len(treated.length), self.batch.model.size), bool)
        for key in state if len(picked) else ():
            gap = np.abs(treated.summaries[key] - control.summaries[key])
            left = ~(gap[:, lasts] <= FADED * np.maximum.reduceat(gap, firsts, axis=1))
            if key[0] not in slices:
                left = left.any(axis=2, keepdims=True)
            apart[:, picked, slices.get(key[0], slice(None))] |= left
        return ~apart[pairs.lane[:, None], pairs.window[:, None], together.reach[pairs.member]].any(axis=1)

    def _compared(self, effect: str, together: Round, pairs: Pairs, treated: Arm, control: Arm) -> Changes:
        question, count = self.question, len(pairs.lane)
        outcome = np.empty((count, len(question.horizons), question.targets))
        net_spikes = np.empty((count, len(question.horizons))) if question.per_spike else None
        offsets = np.arange(treated.length.max())
        last = np.minimum(question.horizons, len(offsets)) - 1

        def fill(job: tuple[Any, slice]) -> None:
            reward, part = job
            some = pairs.some(part)

            def summed_change(name: str) -> np.ndarray:
                courses = [
                    self._course(name, reward, together, some, arm, offsets) for arm in (treated, control)
                ]
                change = np.subtract(*courses, dtype=float)
                change[offsets >= treated.length[some.window, None]] = 0
                return change.cumsum(axis=1)[:, last]

            outcome[part] = finite(summed_change(question.outcome))
            if net_spikes is not None:
                own = together.neurons[some.member]
                net_spikes[part] = summed_change("spikes")[np.arange(len(own)), :, own]

        in_parallel(fill, self._blocks(pairs, len(offsets)), self.batch.reward_threads)
        return Changes(effect, pairs, outcome, net_spikes)

    def _blocks(self, pairs: Pairs, windows: int) -> Iterator[tuple[Any, slice]]:
        """Stretches of the pairs, each with its reward.

        Both arms' rewards see blocks of one shape, so no change gives a difference of exactly 0. A function's
        rounding may depend on its block, so its blocks hold one lane's windows.
        """
        model = self.batch.model
        size = max(4 * block_windows(model.size) // max(windows, model.episode_windows), 1)
        for reward, lanes in self.batch.reward_groups:
            is_text = isinstance(reward, Expression)
            edges = [lanes.start, lanes.stop] if is_text else range(lanes.start, lanes.stop + 1)
            for begin, end in pairwise(np.searchsorted(pairs.lane, edges)):
                yield from ((reward, slice(at, min(at + size, end))) for at in range(begin, end, size))

    def _course(
        self, name: str, reward: Any, together: Round, pairs: Pairs, arm: Arm, offsets: np.ndarray
    ) -> np.ndarray:
        """An outcome in one arm, over (pair, window from the spike's on, target or 1)."""
        if name != "reward":
            return self._composed(name, together, pairs, arm, offsets[None])
        model, position = self.batch.model, self.position[pairs.window, None]
        read = np.arange(model.episode_windows) - position if model.phases else offsets[None]
        summaries = {}
        for summary in self.names:
            values = self._composed(summary, together, pairs, arm, read)
            summaries[summary] = values.reshape(1, -1, *values.shape[2:])
        rewards = evaluate_reward(reward, self.batch.reward_inputs(summaries)).reshape(len(position), -1)
        if model.phases:  # it arrives in the episode's last window
            rewards = rewards * (position + offsets == model.episode_windows - 1)
        return rewards[..., None]

    def _composed(self, name: str, together: Round, pairs: Pairs, arm: Arm, offsets: np.ndarray) -> Any:
        """A summary over (pair, offset from its window, ...): as it was, but for what the member reaches."""
        lane, window, member, offsets = np.broadcast_arrays(*(index[:, None] for index in pairs), offsets)
        onward = self._onward[name]
        values = onward[lane, np.minimum(window + offsets, onward.shape[1] - 1)]
        if name not in VARIABLES:
            return values
        changed = np.nonzero((offsets >= 0) & (offsets < arm.length[window]))
        place = lane[changed], (arm.first[window] + offsets)[changed]
        if len(together.neurons) == 1:
            values[changed] = arm.summaries[name][place]
        else:
            reach = together.reach[member[changed]]
            rows, replayed = ([index[:, None] for index in each] for each in (changed, place))
            values[*rows, reach] = arm.summaries[name][*replayed, reach]
        return values


def _looks(model: Model, longest: int) -> Iterator[int]:
    """After how many windows the arms are compared, and last the horizon. A look must be likely to save."""
    windows = int(np.ceil(FIRST_LOOK * model.trace_tau / model.window))
    while 2 * windows < longest:
        yield windows
        windows *= NEXT_LOOK
    yield longest


def _state_to_compare(model: Model, question: Question) -> list[Key]:
    """The variables in which arms must agree to stop early; none where that would not settle the matter.

    Synapses' variables are too many to watch, the trace must outlast a spike that is still on its way, and
    an episode's reward needs all its windows.
    """
    schedule = model.schedule
    state = sorted(key for key in schedule.changing if schedule.variables[key].role in ("own", "weight"))
    delays = (model.delay_steps(pathway).max(initial=0) * model.dt for pathway in schedule.pathways)
    if question.longest == 1 or model.phases or any(group in model.synapses for group, _ in state):
        return []
    return state if max(delays, default=0) < 4 * model.trace_tau else []
