"""Paired replays: the same windows with and without a spike."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..build.model import Model
from ..engine import Key
from ..engine.noise import draws, stream
from ..support.checks import require_memory
from .batch import Batch, Summaries
from .comparison import Changes, Comparison, Pairs
from .question import Question
from .replay import Arm, Round, any_by_window, replay

REPLAYED_CELLS = 2**22  # lanes × windows × neurons of one arm in memory at a time
FADED = 1e-4  # of its largest size, at which a difference between two arms counts as gone
FIRST_LOOK = 12  # time constants of the trace after which arms are first compared
NEXT_LOOK = 4  # times as long as the last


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
        self._comparison = Comparison(batch, question, self._with_later_windows(windows), self.position)
        # A window is replayed for all lanes or for none, so they share one lottery.
        lottery = draws("uniform", batch.run.seed, stream("sample"), np.zeros(1, int), windows)
        self.sampled, self.sampled_near = lottery < shares.average, lottery < shares.near
        self.step = np.floor(batch.draws("uniform", "step", windows)[..., None] * float(model.steps)) + 1

    def _with_later_windows(self, windows: range) -> Summaries:
        """The summaries, carried on undisturbed for as far as the last replays will run."""
        later, batch = range(windows.stop, windows.stop + self.lengths[-1] - 1), self.batch
        if not later:
            return {name: self.base[name] for name in self.names}
        cells = batch.lanes.count * len(later) * batch.model.size
        require_memory(64.0 * cells * batch.run.threads, "one replay to the horizon", "shorten the horizon")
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
                yield self._comparison.changes(effect, together, Pairs.where(used), treated, control)
            else:
                for pairs, *arms in self._long_arms(together, used, spiked, (held, forced)):
                    yield self._comparison.changes(effect, together, pairs, *arms)

    def selection(self, lane: np.ndarray, window: np.ndarray) -> tuple[Any, Any]:
        """These windows' stimuli and places in their episodes; 0 where the answer is not split by them."""
        stimuli, times = self.question.selections
        stimulus = self.base["stimulus"][lane, window] if stimuli > 1 else 0
        return stimulus, self.position[window] if times > 1 else 0

    def _near(self, drive: np.ndarray, neurons: np.ndarray) -> np.ndarray:
        low, high = (self.band[:, side, neurons, None] for side in range(2))
        by_member = drive.swapaxes(1, 2)  # with only a few members last, NumPy's inner loops would be short
        near = np.greater(by_member, low, order="C") & np.less(by_member, high, order="C")
        return (near & self.sampled_near.swapaxes(1, 2)).swapaxes(1, 2).copy()

    def _long_arms(
        self, together: Round, used: np.ndarray, spiked: np.ndarray, treatment: tuple[Any, Any]
    ) -> Iterator[tuple[Pairs, Arm, Arm]]:
        """Pairs with their treated and control arms. Those that still differ run again, for longer."""
        batch, used, state = self.batch, used.copy(), _state_to_compare(self.batch.model, self.question)
        for most in _looks(batch.model, self.question.longest) if state else [self.question.longest]:
            lengths, watched = np.minimum(self.lengths, most), state if most < self.question.longest else []
            names: list[str | Key] = [*self.names, *watched]
            width = batch.lanes.count * batch.model.size * (1 + len(watched) // len(batch.model.slices))
            piece_of = (any_by_window(used) * lengths).cumsum() // max(REPLAYED_CELLS // width, 1)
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
