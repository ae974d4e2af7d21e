"""Lanes that run together, seen as window summaries over (lane, window, neuron)."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from ..build.model import Model
from ..build.schedule import COMMON, Group
from ..engine import Key, Lanes, start
from ..engine.arithmetic import fold, given
from ..engine.noise import draws, stream
from ..model.episodes import of_episodes
from ..model.reward import (
    BLOCK_CELLS,
    SUMMARIES,
    Expression,
    block_windows,
    evaluate_reward,
    reads,
    summaries_read,
)
from ..support.native import Call
from ..support.threads import in_parallel
from .run import Run

Summaries = dict[str, np.ndarray]
VARIABLES = {
    "drive": "peak_drive",
    "spikes": "spike_count",
    "trace": "spike_trace",
    "peak_step": "peak_step",
    "eligibility": "eligibility",
}
MEASURED = (*VARIABLES, "common_noise", "shared_spikes")  # the summaries that the engine fills
DRAWN_AHEAD = 64  # windows, since learning asks for one at a time
REWARD_CELLS = 2**18  # one thread's piece of the reward's work


def finite(rewards: np.ndarray) -> np.ndarray:
    """Leaving out windows by what happened in them would bias every estimate, so none may lack a reward."""
    if not np.isfinite(rewards).all():
        raise ValueError("the reward is NaN or infinite in some windows; check its logarithms and divisions")
    return rewards


def window_summaries(model: Model) -> list[str]:
    """The summaries with one value a window that this network has."""
    return [
        "common_noise",
        *["stimulus"] * bool(model.stimulus.count),
        *["shared_spikes"] * bool(model.inputs),
    ]


class Batch:
    """Some of a run's lanes in one engine, with their stimuli and rewards."""

    def __init__(self, run: Run, lanes: range, threads: int) -> None:
        self.run, self.model, self.span = run, run.model, slice(lanes.start, lanes.stop)
        self.models = [run.models[lane // run.replicates] for lane in lanes]
        self.lanes = Lanes(self.models, np.array(lanes) % run.replicates, run.seed, run.dtype)
        self.engine = start(run.engine, self.lanes, threads)
        self.threads = threads
        self.kept = range(0)  # the windows that can be replayed
        self._drawn: dict[str, tuple[range, np.ndarray]] = {}
        rewards = {id(model.reward): model.reward for model in self.models}.values()
        self._names_read = {name for reward in rewards for name in reads(reward)}
        asked = {name for reward in rewards for name in summaries_read(reward)}
        self.rewarded = [name for name in ("trace", "spikes", *window_summaries(self.model)) if name in asked]

    def draws(self, kind: str, name: str, windows: range) -> np.ndarray:
        """One random number for each (lane, window), from the stream of this name."""
        ready, values = self._drawn.get(name, (range(0), np.zeros(0)))
        if windows.start not in ready or windows[-1] not in ready:
            ready = range(windows.start, max(windows.stop, windows.start + DRAWN_AHEAD))
            values = draws(kind, self.run.seed, stream(name), self.lanes.replicates, ready)[..., 0]
            self._drawn[name] = ready, values
        return values[:, windows.start - ready.start : windows.stop - ready.start]

    def labels(self, windows: range) -> np.ndarray:
        """Which stimulus is shown, over (lane, window)."""
        stimulus = self.model.stimulus
        showings = np.arange(windows.start, windows.stop, windows.step) // (
            stimulus.hold * self.model.episode_windows
        )
        if (sequence := stimulus.sequence) is not None:
            return np.broadcast_to(sequence[showings % len(sequence)], (self.lanes.count, len(windows)))
        uniform = self.draws("uniform", "stimulus", range(showings[0], showings[-1] + 1))[
            :, showings - showings[0]
        ]
        return (uniform.astype(float) * stimulus.count).astype(np.intp)

    def stimulus_feed(self, windows: range | np.ndarray) -> dict[Key, np.ndarray]:
        """The parameters that the stimulus sets in these windows, which may come in any order."""
        if not self.model.stimulus.count:
            return {}
        numbers = np.asarray(windows)
        labels = self.labels(range(numbers.min(), numbers.max() + 1))[:, numbers - numbers.min()]
        rows = self.model.stimulus_rows(labels, numbers)
        return {key: table.take(rows, axis=0) for key, table in self.model.stimulus_tables.items()}

    def by_layer(self, variable: str, array: np.ndarray) -> dict[Key, np.ndarray]:
        """Views of an array over the network's neurons, for the layers that have the variable."""
        known = self.lanes.schedule.variables
        slices = self.model.slices.items()
        return {(name, variable): array[..., part] for name, part in slices if (name, variable) in known}

    def blank(self, name: str, windows: int) -> np.ndarray:
        dtype = spike_dtype(self.model) if name in ("spikes", "peak_step") else self.run.dtype
        return np.zeros((self.lanes.count, windows, self.model.size)[: 2 + (name in VARIABLES)], dtype)

    def taps(self, summaries: Summaries) -> dict[Key, np.ndarray]:
        """The engine's variables that fill these arrays."""
        tap: dict[Key, np.ndarray] = {}
        for name, array in summaries.items():
            if name in VARIABLES:
                tap |= self.by_layer(VARIABLES[name], array)
            elif name == "common_noise":
                tap[COMMON, "common_sum"] = array[..., None]
        return tap

    def filling(self, summaries: Summaries) -> tuple[dict[Key, np.ndarray], list[Call]]:
        """The `taps` with those for `shared_spikes`, and the calls that then average it over the inputs."""
        tap, inputs, averaging = self.taps(summaries), self.model.inputs, list[Call]()
        if (mean := summaries.get("shared_spikes")) is not None:
            ends = np.cumsum(list(inputs.values()))
            counts = np.empty((*mean.shape, ends[-1]), self.run.dtype)
            for (source, size), end in zip(inputs.items(), ends, strict=True):
                tap[source, "shared_count"] = counts[..., end - size : end]
            averaged = fold("mean", given("counts", ends[-1]))
            averaged.array({"counts": counts}, len(mean), averaging.append, mean[..., None])
        return tap, averaging

    def advance(
        self,
        windows: range,
        names: Collection[str],
        into: Mapping[str, np.ndarray] | None = None,
        keep: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> Summaries:
        """Run the next windows, and give the named summaries. Those in `into` are written there.

        With `keep`, these windows can then be replayed.
        """
        self.kept = windows if keep else range(0)
        made = dict(into or {})
        made |= {
            name: self.blank(name, len(windows)) for name in names if name in MEASURED and name not in made
        }
        if self.model.stimulus.count and "stimulus" not in made:
            made["stimulus"] = self.labels(windows)
        (tap, averaging), feed = self.filling(made), self.stimulus_feed(windows)
        self.engine.advance(len(windows), tap, feed, keep=keep, progress=progress)
        for call in averaging:
            call.run()
        return made

    @cached_property
    def reward_groups(self) -> list[tuple[Any, slice]]:
        """Each reward, with a stretch of lanes that share it."""
        groups, first = [], 0
        for reward, members in groupby(model.reward for model in self.models):
            groups.append((reward, slice(first, first := first + len(list(members)))))
        return groups

    @cached_property
    def reward_threads(self) -> int:
        """Users' functions run in the calling thread, since they may not be safe in others."""
        return self.threads if all(isinstance(r, Expression) for r, _ in self.reward_groups) else 1

    @cached_property
    def _reward_noise(self) -> np.ndarray:
        return np.array([[model.reward_noise] for model in self.models])

    def reward_noise(self, episodes: range) -> np.ndarray | None:
        """Over (lane, episode), if any lane has it. Without episodes, each window is one."""
        if not self._reward_noise.any():
            return None
        return self._reward_noise * self.draws("normal", "reward", episodes)

    def reward_inputs(self, summaries: Summaries) -> Summaries:
        """What the rewards read, over (lane, episode, ...), from the summaries of whole episodes."""
        names = dict.fromkeys([*SUMMARIES, *sorted(self._names_read)])
        return of_episodes(names, summaries, self.model.phases, self.model.episode_windows)

    def rewards(self, summaries: Summaries, windows: range, out: np.ndarray) -> None:
        """Put each reward, with its noise, in the window of `out` in which it arrives."""
        span = self.model.episode_windows
        episodes, out = range(windows.start // span, windows.stop // span), out[:, span - 1 :: span]
        available = self.reward_inputs(summaries)
        height = max(REWARD_CELLS // (len(windows) * self.model.size), 1)
        length = block_windows(self.model.size) * (REWARD_CELLS // BLOCK_CELLS)
        jobs = [
            (reward, (slice(lane, min(lane + height, lanes.stop)), slice(window, window + length)))
            for reward, lanes in self.reward_groups
            for lane in range(lanes.start, lanes.stop, height)
            for window in range(0, len(episodes), length)
        ]

        def fill(job: tuple[Any, tuple[slice, slice]]) -> None:
            reward, part = job
            finite(
                evaluate_reward(reward, {name: array[part] for name, array in available.items()}, out[part])
            )

        in_parallel(fill, jobs, self.reward_threads)
        if (noise := self.reward_noise(episodes)) is not None:
            out += noise

    def per_neuron(self, of_layer: Callable[[Group], Any]) -> np.ndarray:
        """A value that each layer gives over (lane, element), over (lane, neuron)."""
        values = np.empty((self.lanes.count, self.model.size))
        for name, part in self.model.slices.items():
            values[:, part] = of_layer(self.lanes.schedule.by_name[name])
        return values

    def spans(self) -> np.ndarray:
        """Each neuron's distance from its reset to its threshold, over (lane, neuron)."""
        after_reset = self.per_neuron(
            lambda layer: self.lanes.at_start(layer, layer.drive.level, after_reset=True)
        )
        return np.abs(after_reset - self.thresholds())

    def thresholds(self) -> np.ndarray:
        """As the engine rounds them, so that a drive exceeds its threshold exactly at a spike."""
        bars = self.per_neuron(lambda layer: self.lanes.at_start(layer, layer.drive.bar)).astype(
            self.run.dtype
        )
        inclusive = self.per_neuron(lambda layer: layer.drive.inclusive)
        return np.where(inclusive, np.nextafter(bars, bars.dtype.type(-np.inf)), bars).astype(float)


def spike_dtype(model: Model) -> np.dtype:
    return np.dtype(np.int16 if model.steps < 2**15 else np.int32)
