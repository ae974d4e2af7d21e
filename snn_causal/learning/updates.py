"""Moving the weights, and stopping the runs that go wrong."""

import sys
from typing import Any, NamedTuple

import numpy as np

from ..support.native import Dense, Read
from .returns import Method
from .tape import taped
from .weights import Weights, changes_from

DIVERGED = 1e6  # times the largest starting weight


class _Log(NamedTuple):
    """For each run: why it stopped, in which window, and the window at hand."""

    causes: Dense
    when: Dense
    clock: Dense


class Stops:
    """For each run, whether it has stopped, and why. A stopped run keeps its weights."""

    def __init__(self, runs: int, weights: list[Weights], window: float, clock: np.ndarray) -> None:
        self._causes = [
            "the reward is not a finite number",
            *(f"the weights of {some.name} diverged; lower the rate" for some in weights),
        ]
        self._window, self._ones = window, np.ones(runs)
        self.cause, self._when = np.zeros((2, runs), np.int64)  # causes count from 1
        self._log = _Log(self.cause, self._when, clock)
        self._problems = np.full(runs, "", object)

    @property
    def problems(self) -> np.ndarray:
        for run in np.flatnonzero((self.cause > 0) & (self._problems == "")):
            # A reward fails in its window, and a step at that window's end.
            time = (self._when[run] + (self.cause[run] > 1)) * self._window
            self._problems[run] = f"stopped at {time:g} s: {self._causes[self.cause[run] - 1]}"
        return self._problems

    def restore(self, problems: np.ndarray) -> None:
        """These are told already, so any cause will do."""
        self._problems, self.cause[:] = problems.astype(object), problems != ""

    def check_reward(self, reward: np.ndarray) -> None:
        _check(reward, self._ones, sys.float_info.max, self._log, 1)

    def check_step(self, number: int, change: np.ndarray, pace: np.ndarray, limit: float) -> None:
        """For the set of weights with this number."""
        _check(change, pace, limit, self._log, 2 + number)


class Updates:
    """Takes each window's step, in the runs that have not stopped."""

    def __init__(self, weights: list[Weights], stops: Stops) -> None:
        self._weights, self._stops = weights, stops
        self._limits = [_longest_step(some) for some in weights]
        self._shapes = [some.values.shape for some in weights]

    def require_same_shapes(self) -> None:
        """Users' code may replace a set's `values`, but only by an array like the first."""
        for some, shape in zip(self._weights, self._shapes, strict=True):
            if not isinstance(some.values, np.ndarray) or some.values.shape != shape:
                raise ValueError(f"the values of {some.name} were replaced; keep their shape, {shape}")

    def apply(self, method: Method, returned: Any, pace: np.ndarray) -> list[np.ndarray]:
        """Move the weights by pace × the changes that a method returned. Give those over (run, weight)."""
        self.require_same_shapes()
        changes = [one.reshape(len(pace), -1) for one in changes_from(method, returned, self._weights)]
        for number, (change, limit) in enumerate(zip(changes, self._limits, strict=True)):
            self._stops.check_step(number, change, pace, limit)
        for some, change in zip(self._weights, changes, strict=True):
            values, (low, high) = some.by_run(), some.bounds
            _move(values, change, pace, low, high, self._stops.cause)
            if not some.values.flags.c_contiguous:
                some.values[...] = values.reshape(some.values.shape)
        return changes


def _longest_step(weights: Weights) -> float:
    """A longer step is divergence: across the bounds, or else far beyond the starting weights."""
    width = weights.bounds[1] - weights.bounds[0]
    return width if np.isfinite(width) else DIVERGED * np.abs(weights.values).max(initial=0) or 1e30


@taped(values="run place", scale="run", causes="run", when="run", clock="run")
def _check(runs: range, values: Dense, scale: Read, limit: float, log: _Log, cause: int) -> None:
    """Stop the runs in which the size of `values`, times their `scale`, is not within the limit."""
    real = values.dtype.type
    for run in runs:
        factor, most, within = real(scale[run]), real(limit), 0
        for place in range(values.shape[1]):
            within += abs(values[run, place] * factor) <= most
        if within < values.shape[1] and not log.causes[run]:
            log.causes[run], log.when[run] = cause, log.clock[run]


@taped(values="run weight", change="run weight", pace="run", stopped="run")
def _move(
    runs: range, values: Dense, change: Dense, pace: Read, low: float, high: float, stopped: Dense
) -> None:
    real = values.dtype.type
    for run in runs:
        factor = change.dtype.type(pace[run])
        for place in range(0 if stopped[run] else values.shape[1]):
            moved = real(values[run, place] + change[run, place] * factor)
            values[run, place] = min(max(moved, real(low)), real(high))
