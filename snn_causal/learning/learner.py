"""Runs that learn side by side: advance one window, then change the weights."""

import copy
from collections import deque
from typing import Any

import numpy as np

from ..engine import Key
from ..engine.fused import FusedEngine
from ..model.network import Network
from ..simulation.batch import Batch
from ..simulation.run import Run
from ..support.checks import choice, require_memory, shown
from .rule import Rule
from .task import Task
from .weights import Weights
from .window import Window

DIVERGED = 1e6  # times the largest starting weight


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
        self.problems = np.full(self.runs, "", object)
        self.rate = np.zeros(self.runs)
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
        self._limits = [_longest_step(some) for some in self.weights]

    def _prepared(self, network: Network) -> Network:
        for some in self.weights:
            network = some.prepare(network)
        return self.rule.prepare(network, self.weights, self.task.trials_differ)

    def _observe(self, pace: np.ndarray) -> Window:
        batch, windows = self.batch, range(self.index, self.index + 1)
        shown_now = self.task.show(self.index)
        labels = batch.labels(windows).reshape(self._shape) if self.network.stimulus.count else None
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
        made = batch.advance(
            windows, names, feed=feed, tap={_key(name): array for name, array in tap.items()}
        )
        arrays = {name: array.reshape(*self._shape, *array.shape[2:]) for name, array in (made | tap).items()}
        margin = (arrays.pop("drive") - self._threshold) * self._per_span
        spiked = (arrays["spikes"] > 0).astype(margin.dtype)
        return Window.of(self.index, {**shown_now, **arrays, "margin": margin, "spiked": spiked})

    def _by_lane(self, name: str, values: np.ndarray) -> np.ndarray:
        if _key(name) not in self.batch.lanes.schedule.variables:
            choice("parameter", name, sorted(map(".".join, self.batch.lanes.schedule.variables)))
        if values.shape[:2] != self._shape:
            values = np.broadcast_to(values, (*self._shape, values.shape[-1]))
        return values.reshape(self.run.lanes, 1, -1)

    def step(self, slowing: float = 1.0) -> tuple[Window, np.ndarray, list[np.ndarray]]:
        """Run one window and learn. Give the window, its reward, and each set of weights' direction."""
        pace = self.rate * self.sign * slowing
        window = now = self._observe(pace)
        reward = np.array(self.task.reward(window, self.batch.reward_groups), float)
        if reward.shape != self._shape:
            raise ValueError(f"the task's reward has shape {reward.shape}; give (run, batch) = {self._shape}")
        self.batch.add_reward_noise(reward.reshape(-1, 1), range(self.index, self.index + 1))
        self._stop(~np.isfinite(reward).all(axis=1), "the reward is not a finite number")
        self.index += 1
        if (moved := self.rule.moved(window, self.weights)) is not None:
            self._apply(moved)
            return now, reward, moved
        arrived = reward
        if lag := self.network.reward_lag:
            self.waiting.append({**{name: a.copy() for name, a in window.arrays().items()}, "reward": reward})
            if len(self.waiting) <= lag:
                return now, reward, [np.zeros_like(some.values) for some in self.weights]
            window = Window.of(self.index - 1 - lag, self.waiting.popleft())
            arrived = window.extra.pop("reward")
        window.advantage = (arrived - self.task.baseline(window, arrived))[..., None]
        changes = self.task.optimise(self.rule.changes(window, self.weights))
        self._apply(
            [change * pace.astype(change.dtype).reshape(-1, *[1] * (change.ndim - 1)) for change in changes]
        )
        return now, reward, changes

    def _apply(self, steps: list[np.ndarray]) -> None:
        for some, step, room in zip(self.weights, steps, self._limits, strict=True):
            if not max(step.max(initial=0), -step.min(initial=0)) <= room:
                wild = ~(np.abs(step.reshape(self.runs, -1)) <= room).all(axis=1)
                self._stop(wild, f"the weights of {some.name} diverged; lower the rate")
        for some, step in zip(self.weights, steps, strict=True):
            if any(self.problems):
                step[self.problems != ""] = 0
            some.values += step
            if some.bounds != (-np.inf, np.inf):
                np.minimum(np.maximum(some.values, some.bounds[0]), some.bounds[1], out=some.values)

    def _stop(self, runs: np.ndarray, cause: str) -> None:
        if runs.any():
            self.problems[runs & (self.problems == "")] = (
                f"stopped at {self.index * self.network.window:g} s: {cause}"
            )


def _longest_step(weights: Weights) -> float:
    """A longer step is divergence: across the bounds, or else far beyond the starting weights."""
    width = weights.bounds[1] - weights.bounds[0]
    return width if np.isfinite(width) else DIVERGED * np.abs(weights.values).max(initial=0) or 1e30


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
