"""Runs that learn side by side: advance one window, then change the weights.

The built-in task, rules and weights compute through native functions alone. So one window's calls can go on
a tape, which then plays many windows without Python. It pauses for a user's reward function or
`credit`. For a user's task, or a rule that overrides more, Python takes the same steps, a window at a time.
"""

import copy
import math
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine import Key
from ..engine.arithmetic import arithmetic
from ..engine.fused import FusedEngine
from ..model.network import Network
from ..simulation.batch import Batch
from ..simulation.run import Run
from ..support.checks import choice, require_memory, shown
from ..support.native import LATER, REALS, Dense, Native, Read, Turn, as_real, fitted, share
from ..support.tape import Items, Tape, is_tapeable
from .rule import Rule
from .task import Task
from .updates import Stops, Updates, as_change
from .weights import Weights
from .window import Window

Watcher = Callable[[Window, np.ndarray, list[np.ndarray]], None]
AHEAD_CELLS = 2**20  # lane-windows of stimuli and reward noise that one tape may need


def _key(name: str) -> Key:
    owner, _, variable = name.partition(".")
    return owner, variable


class Learner:
    """`runs` runs of each network. The networks differ only in numbers; lanes go (network, run, batch)."""

    def __init__(
        self,
        task: Task,
        networks: list[Network],
        rule: Rule,
        runs: int,
        start: Any,
        duration: Any,
        **running: Any,
    ) -> None:
        self.task, self.rule, self.runs = copy.copy(task), copy.deepcopy(rule), runs * len(networks)
        width = sum(group.size for group in task.network.groups.values())
        width += sum(len(task.network.synapses(p).weight) for p in task.network.projections)
        require_memory(200.0 * self.runs * task.batch * width, "these runs", "lower runs")
        self.weights = task.weights(networks, runs)
        if start is not None:
            _start_from(start, self.weights)
        for some in self.weights:
            if some.values.dtype not in REALS or len(some.values) != self.runs:
                raise TypeError(
                    f"{some.name} needs values in float32 or float64, for each of {self.runs} runs"
                )
            if not ((some.values >= some.bounds[0]) & (some.values <= some.bounds[1])).all():
                raise ValueError(f"{some.name} starts with weights outside {some.bounds}; keep them within")
        self.run = Run(
            [self._prepared(network) for network in networks], duration, runs * task.batch, **running
        )
        self.batch = Batch(self.run, range(self.run.lanes), self.run.threads)
        self.engine: FusedEngine = self.batch.engine  # type: ignore[assignment]
        self.network, self.index = self.run.network, 0
        self.task.state, self.rule.state = (
            self.task.start(self.runs),
            self.rule.start(self.runs, self.network.size),
        )
        self.waiting: deque[dict[str, np.ndarray]] = deque()  # windows whose reward has not arrived
        self.stops = Stops(self.runs, self.weights, self.network.window)
        self._updates = Updates(self.weights, self.stops)
        self.rate, self.decay = np.zeros(self.runs), math.inf
        self.sign = np.repeat([1.0 if n.goal == "maximize" else -1.0 for n in networks], runs)
        self._shape = (self.runs, task.batch)
        self._threshold = self.batch.thresholds().astype(self.run.dtype).reshape(*self._shape, -1)
        spans = self.batch.spans().reshape(self._threshold.shape)
        self._per_span = (1 / np.where(spans > 0, spans, 1)).astype(self.run.dtype)
        self._reads = [*self.rule.reads, *(name for some in self.weights for name in some.reads)]
        known = [".".join(key) for key in self.engine.program.state_keys]
        self._sizes = {
            name: self.batch.lanes.sizes[_key(choice("variable", name, known))[0]] for name in self._reads
        }
        self._ones = np.ones(self.runs)
        self._taped = self._can_tape()

    def _can_tape(self) -> bool:
        """A tape keeps the arrays that it saw, so users' code must have had no hand on them."""
        task, rule, engine = self.task, self.rule, self.engine
        return (
            type(task) is Task
            and vars(task).keys() == {"network", "state"}
            and is_tapeable(rule.prepare, rule.feed, rule.moved, rule.changes)
            and not self.network.reward_lag
            # A few very wide runs go faster a window at a time, when threads can share a lane.
            and len(engine.lane_blocks()) >= min(engine.workers(1), engine.layout.tiles)
        )

    @property
    def problems(self) -> np.ndarray:
        return self.stops.problems

    def _prepared(self, network: Network) -> Network:
        for some in self.weights:
            network = some.prepare(network)
        return self.rule.prepare(network, self.weights, self.task.trials_differ)

    def advance(self, most: int, watch: Watcher) -> int:
        """Learn for some windows, `most` at most, and say how many.

        `watch` gets each window, its reward, and each set of weights' direction over (run, weight). It too
        must be fit for a tape.
        """
        if self._taped:
            windows = min(most, self.engine.round, max(AHEAD_CELLS // self.run.lanes, 1))
            with (tape := Tape()).record():
                watch(*self._step(range(self.index, self.index + windows)))
            windows = tape.play(windows, self.engine.lane_blocks(), self.stops.cause, self.engine.workers)
        else:
            windows = 1
            watch(*self._step(range(self.index, self.index + 1)))
        self.index += windows
        self.engine.step = self.index * self.network.steps
        return windows

    def _step(self, ahead: range) -> tuple[Window, np.ndarray, list[np.ndarray]]:
        """The first of these windows, in such a way that a tape can go on through the others."""
        pace = np.empty(self.runs)
        _pace(self.runs, self.rate, self.sign, self.index, self.network.window, self.decay, pace)
        window = now = self._observe(pace, ahead)
        reward = arrived = self._reward(window, ahead)
        if (moved := self.rule.moved(window, self.weights)) is not None:
            return now, reward, self._apply(moved, self._ones)
        if lag := self.network.reward_lag:
            self.waiting.append({**window.copy().arrays(), "reward": reward.copy()})
            if len(self.waiting) <= lag:
                return now, reward, [np.zeros_like(some.by_run()) for some in self.weights]
            window = Window.of(self.index - lag, self.waiting.popleft())
            arrived = window.extra.pop("reward")
        expected = fitted(np.asarray(self.task.baseline(window, arrived), float), self._shape)
        pair = {"reward": arrived[..., None], "expected": expected[..., None]}
        window.advantage = arithmetic("reward - expected")(Items(self.runs), pair)
        return now, reward, self._apply(self.task.optimise(self.rule.changes(window, self.weights)), pace)

    def _observe(self, pace: np.ndarray, ahead: range) -> Window:
        batch, shown_now = self.batch, self.task.show(self.index)
        into = {"stimulus": _now(batch.labels(ahead))} if self.network.stimulus.count else {}
        labels = into["stimulus"].reshape(self._shape) if into else None
        fed = {name: values for name, values in shown_now.items() if "." in name} | self.rule.feed(
            labels, pace
        )
        for some in self.weights:
            fed |= some.feed(shown_now)
        feed = {_key(name): self._by_lane(name, values) for name, values in fed.items()}
        tap = {
            name: np.empty((self.run.lanes, 1, size), self.run.dtype) for name, size in self._sizes.items()
        }
        names = ["drive", "spikes", "trace", *batch.rewarded]
        made = batch.advance(ahead[:1], names, into, feed, {_key(name): array for name, array in tap.items()})
        arrays = {name: array.reshape(*self._shape, *array.shape[2:]) for name, array in (made | tap).items()}
        margin, spiked = arrays.pop("drive"), np.empty_like(self._threshold)
        cells = (
            array.reshape(-1) for array in (margin, self._threshold, self._per_span, arrays["spikes"], spiked)
        )
        _margins(Items(margin.size, times=margin[0].size), *cells)
        return Window.of(self.index, {**shown_now, **arrays, "margin": margin, "spiked": spiked})

    def _by_lane(self, name: str, values: np.ndarray) -> np.ndarray:
        if _key(name) not in self.batch.lanes.schedule.variables:
            choice("parameter", name, sorted(map(".".join, self.batch.lanes.schedule.variables)))
        return fitted(as_real(values), (*self._shape, values.shape[-1])).reshape(self.run.lanes, 1, -1)

    def _reward(self, window: Window, ahead: range) -> np.ndarray:
        reward = np.require(self.task.reward(window, self.batch.reward_groups), float, ["C", "W"])
        if reward.shape != self._shape:
            raise ValueError(f"the task's reward has shape {reward.shape}; give (run, batch) = {self._shape}")
        if (noise := self.batch.reward_noise(ahead)) is not None:
            pair = {"reward": reward.reshape(-1, 1, 1), "noise": _now(noise)[..., None]}
            reward = arithmetic("reward + noise")(self.batch.items, pair).reshape(self._shape)
        self.stops.check_reward(reward, self.index)
        return reward

    def _apply(self, changes: list[np.ndarray], pace: np.ndarray) -> list[np.ndarray]:
        changes = [as_change(change, some) for change, some in zip(changes, self.weights, strict=True)]
        self._updates.apply(changes, pace, self.index + 1)
        return changes


@Native
def _pace(turn: Turn, rate: Dense, sign: Dense, index: int, window: float, decay: float, pace: Dense) -> None:
    slowing = 1 / (1 + (index + turn[LATER]) * window / decay)
    for run in share(turn):
        pace[run] = rate[run] * sign[run] * slowing


@Native
def _margins(
    turn: Turn, drive: Dense, threshold: Dense, per_span: Dense, spikes: Dense, spiked: Dense
) -> None:
    """Turn the drives into margins, and fill `spiked`."""
    for cell in share(turn):
        place = np.uint64(cell)  # unsigned, so that LLVM makes vectors
        drive[place] = (drive[place] - threshold[place]) * per_span[place]
        spiked[place] = spikes[place] > 0


@Native
def _column(turn: Turn, table: Read, column: Dense) -> None:
    for lane in share(turn):
        column[lane, 0] = table[lane, turn[LATER]]


def _now(table: np.ndarray) -> np.ndarray:
    """Of values over (lane, window ahead), those of the window at hand."""
    _column(len(table), table, column := np.empty((len(table), 1), table.dtype))
    return column


def _start_from(start: Any, weights: list[Weights]) -> None:
    sizes = [some.values[0].size for some in weights]
    try:
        table = np.broadcast_to(np.asarray_chkfinite(start, float), (len(weights[0].values), sum(sizes)))
    except (TypeError, ValueError):
        raise ValueError(
            f"start is {shown(start)}; give {sum(sizes)} weights,"
            f" or so many for each of {len(weights[0].values)} runs"
        ) from None
    for some, part in zip(weights, np.split(table, np.cumsum(sizes)[:-1], axis=1), strict=True):
        some.values[...] = part.reshape(some.values.shape)
