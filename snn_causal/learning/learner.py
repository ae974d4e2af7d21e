"""Runs that learn side by side: advance one window, then change the weights.

A network with episodes advances a whole episode at a time. What is said here of a window then holds for an
episode, whose windows take the place of the batch in what a rule sees. A step is one or the other.

The built-in task, rules and weights compute through compiled loops alone. So one window's calls can go on
a tape, which then plays many windows without Python. It pauses for a user's reward function or
`credit`. For a user's task, or a rule that overrides more, Python takes the same steps, a window at a time.
"""

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..build.model import Model
from ..model.network import Network
from ..simulation.run import Run
from ..support.checks import require_memory, shown, whole
from ..support.native import Dense, Read
from .formulas import calculate
from .observer import Observer
from .returns import array_from, arrays_from, wrong
from .rule import Rule
from .tape import Tape, is_tapeable, recording, taped
from .task import Task
from .updates import Stops, Updates
from .waiting import Waiting
from .weights import Weights, changes_from, weights_from
from .window import Window

Watcher = Callable[[Window, np.ndarray, list[np.ndarray]], None]
AHEAD_CELLS = 2**20  # lane-windows of stimuli and reward noise that one tape may need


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
        self._shape = (self.runs, whole("the task's batch", task.batch, 1))
        windows = Model(task.network).episode_windows
        if task.network.episode and task.batch > 1:
            raise ValueError(f"the task's batch is {task.batch}; with episodes, leave it at 1")
        elements = math.prod(self._shape) * _elements_of_a_lane(task)
        require_memory((160.0 + 40 * windows) * elements, "these runs", "lower runs")
        self.weights = weights_from(task.weights, task.weights(networks, runs), self.runs, task.network.size)
        if start is not None:
            _start_from(start, self.weights)
        for some in self.weights:
            if not ((some.values >= some.bounds[0]) & (some.values <= some.bounds[1])).all():
                raise ValueError(f"{some.name} starts with weights outside {some.bounds}; keep them within")
        prepared = [Model(self._prepared(network)) for network in networks]
        self.run = Run(prepared, duration, runs * self._shape[1], **running)
        reads = [*self.rule.reads, *(name for some in self.weights for name in some.reads)]
        self._observer = Observer(self.run, self._shape, reads)
        self.model, self.engine = self.run.model, self._observer.engine
        self.period, self.count = windows * self.model.window, self.run.windows // windows  # of the steps
        self.index = 0  # of the next step
        self.clock = np.zeros(self.runs, np.int64)  # each run's window, which on a tape goes ahead of `index`
        self.task.state = arrays_from(self.task.start, self.task.start(self.runs))
        self.rule.state = arrays_from(self.rule.start, self.rule.start(self.runs, self.model.size))
        self.waiting = Waiting(self.model.reward_lag, self.clock)
        self.stops = Stops(self.runs, self.weights, self.period, self.clock)
        self._updates = Updates(self.weights, self.stops)
        self.rate, self.decay = np.zeros(self.runs), math.inf
        self.sign = np.repeat([1.0 if n.goal == "maximize" else -1.0 for n in networks], runs)
        self._ones = np.ones(self.runs)
        self._taped = self._can_tape()

    def _can_tape(self) -> bool:
        """A tape keeps the arrays that it saw, so users' code must have had no hand on them."""
        task, rule, engine = self.task, self.rule, self.engine
        return (
            type(task) is Task
            and vars(task).keys() == {"network", "state"}
            and task.batch == 1
            and is_tapeable(rule.prepare, rule.feed, rule.moved, rule.changes)
            # A few very wide runs go faster a window at a time, when threads can share a lane.
            and len(engine.lane_blocks()) >= min(self._workers(1), engine.layout.tiles * engine.layout.parts)
        )

    def _workers(self, steps: int) -> int:
        return self.engine.workers(steps * self.model.episode_windows)

    @property
    def problems(self) -> np.ndarray:
        return self.stops.problems

    def _prepared(self, network: Network) -> Network:
        steps: list[tuple[Any, ...]] = [(some.prepare,) for some in self.weights]
        for method, *arguments in [*steps, (self.rule.prepare, self.weights, self.task.trials_differ)]:
            network = method(network, *arguments)
            if not isinstance(network, Network) or network.size != self.task.network.size:
                raise wrong(method, network, "a Network with the same neurons")
        return network

    def advance(self, most: int, watch: Watcher) -> int:
        """Learn for some windows, `most` at most, and say how many.

        `watch` gets each window, its reward, and each set of weights' direction over (run, weight). It too
        must be fit for a tape.
        """
        self.clock[:] = self.index - 1
        if self._taped and self.waiting.is_full:
            in_round = self.engine.round // self.model.episode_windows
            windows = max(min(most, in_round, AHEAD_CELLS // self.run.lanes), 1)
            with (tape := Tape()).record():
                watch(*self._step(range(self.index, self.index + windows)))
            windows = tape.play(windows, self.engine.lane_blocks(), self.stops.cause, self._workers)
            self.waiting.after_tape(windows)
        else:
            windows = 1
            try:
                watch(*self._step(range(self.index, self.index + 1)))
            except AttributeError, TypeError, ValueError:
                self._updates.require_same_shapes()  # the likelier cause, if it fails too
                raise
        self.index += windows
        return windows

    def _step(self, ahead: range) -> tuple[Window, np.ndarray, list[np.ndarray]]:
        """The first of these windows, in such a way that a tape can go on through the others."""
        task, rule, pace = self.task, self.rule, np.empty(self.runs)
        _open_window(self.clock, pace, self.rate, self.sign, self.period, self.decay)
        window = now = self._observe(pace, ahead)
        reward = arrived = self._reward(window, ahead)
        if (moved := rule.moved(window, self.weights)) is not None:
            return now, reward, self._updates.apply(rule.moved, moved, self._ones)
        if lag := self.model.reward_lag:
            due = self.waiting.exchange({**window.arrays(), "reward": reward}, self.index)
            if due is None:
                return now, reward, [np.zeros_like(some.by_run()) for some in self.weights]
            window = Window.of(self.index - lag, due)
            arrived = window.extra.pop("reward")
        expected = array_from(task.baseline, task.baseline(window, arrived), self._shape, "(run, batch)")
        window.advantage = calculate("reward - other", reward=arrived[..., None], other=expected[..., None])
        changes = changes_from(rule.changes, rule.changes(window, self.weights), self.weights)
        return now, reward, self._updates.apply(task.optimise, task.optimise(changes), pace)

    def _observe(self, pace: np.ndarray, ahead: range) -> Window:
        observer, showing = self._observer, arrays_from(self.task.show, self.task.show(self.index))
        span = self.model.episode_windows
        firsts = range(ahead.start * span, ahead.stop * span, span)
        labels = self._now(observer.simulation.labels(firsts)) if self.model.stimulus.count else None
        feed = observer.feed_from(self.task.show, {name: a for name, a in showing.items() if "." in name})
        by_run = None if labels is None else labels.reshape(self._shape)
        feed |= observer.feed_from(self.rule.feed, self.rule.feed(by_run, pace))
        for some in self.weights:
            feed |= observer.feed_from(some.feed, some.feed(showing))
        return Window.of(self.index, showing | observer.observe(feed, labels))

    def _reward(self, window: Window, ahead: range) -> np.ndarray:
        simulation = self._observer.simulation
        reward = self.task.reward(window, simulation.reward_groups)
        reward = array_from(self.task.reward, reward, self._shape, "(run, batch)", self._shape)
        reward = reward.astype(float, copy=False)
        if (noise := simulation.reward_noise(ahead)) is not None:
            terms = {"reward": reward.reshape(-1, 1, 1), "noise": self._now(noise)[..., None]}
            reward = calculate("reward + noise", **terms).reshape(self._shape)
        self.stops.check_reward(reward)
        return reward

    def _now(self, table: np.ndarray) -> np.ndarray:
        """Of values over (lane, window from `index` on), those of the window at hand, over (lane, 1)."""
        column = table[:, :1].copy()
        if recording():
            _column(column, table, self.clock, self.index)
        return column


@taped(clock="run", pace="run", rate="run", sign="run")
def _open_window(
    runs: range, clock: Dense, pace: Dense, rate: Dense, sign: Dense, window: float, decay: float
) -> None:
    """Count the window, and work out its pace: the rate as it has decayed, signed towards the goal."""
    for run in runs:
        clock[run] += 1
        pace[run] = rate[run] * sign[run] * (1 / (1 + clock[run] * window / decay))


@taped(column="run 1", table="run window", clock="run")
def _column(runs: range, column: Dense, table: Read, clock: Dense, first: int) -> None:
    for run in runs:
        column[run, 0] = table[run, clock[run] - first]


def _elements_of_a_lane(task: Task) -> int:
    """Its neurons, and the synapses that may change. All lanes share the others."""
    network = task.network
    named = network.learning.weights if type(task).weights is Task.weights else None
    changing = [p for p in network.projections if not named or p.name in named or p.plasticity or p.synapse]
    synapses = sum(len(network.synapses(projection).weight) for projection in changing)
    return sum(group.size for group in network.groups.values()) + synapses


def _start_from(start: Any, weights: list[Weights]) -> None:
    sizes = [some.values[0].size for some in weights]
    try:
        table = np.broadcast_to(np.asarray_chkfinite(start, float), (len(weights[0].values), sum(sizes)))
    except TypeError, ValueError:
        raise ValueError(
            f"start is {shown(start)}; give {sum(sizes)} weights,"
            f" or so many for each of {len(weights[0].values)} runs"
        ) from None
    for some, part in zip(weights, np.split(table, np.cumsum(sizes)[:-1], axis=1), strict=True):
        some.values[...] = part.reshape(some.values.shape)
