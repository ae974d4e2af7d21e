"""Moving the weights, and stopping the runs that go wrong."""

import sys

import numpy as np

from ..support.native import LATER, Dense, Native, Read, Turn, as_real, fitted, share
from .weights import Weights

DIVERGED = 1e6  # times the largest starting weight


class Stops:
    """For each run, whether it has stopped, and why. A stopped run keeps its weights."""

    def __init__(self, runs: int, weights: list[Weights], window: float) -> None:
        self._causes = [
            "the reward is not a finite number",
            *(f"the weights of {some.name} diverged; lower the rate" for some in weights),
        ]
        self._window = window
        self.cause, self._index = np.zeros((2, runs), np.int64)  # causes count from 1
        self._problems = np.full(runs, "", object)

    @property
    def problems(self) -> np.ndarray:
        for run in np.flatnonzero((self.cause > 0) & (self._problems == "")):
            time = self._index[run] * self._window
            self._problems[run] = f"stopped at {time:g} s: {self._causes[self.cause[run] - 1]}"
        return self._problems

    def restore(self, problems: np.ndarray) -> None:
        """These are told already, so any cause will do."""
        self._problems, self.cause[:] = problems.astype(object), problems != ""

    def check_reward(self, reward: np.ndarray, index: int) -> None:
        _check(
            len(reward), reward, np.ones(len(reward)), sys.float_info.max, self.cause, self._index, 1, index
        )

    def check_step(self, number: int, change: np.ndarray, pace: np.ndarray, limit: float, index: int) -> None:
        """For the set of weights with this number."""
        _check(len(change), change, pace, limit, self.cause, self._index, 2 + number, index)


class Updates:
    def __init__(self, weights: list[Weights], stops: Stops) -> None:
        self._weights, self._stops = weights, stops
        self._limits = [_longest_step(some) for some in weights]

    def apply(self, changes: list[np.ndarray], pace: np.ndarray, index: int) -> None:
        """Move each set of weights by its change, over (run, weight), times the run's pace."""
        for number, (change, limit) in enumerate(zip(changes, self._limits, strict=True)):
            self._stops.check_step(number, change, pace, limit, index)
        for some, change in zip(self._weights, changes, strict=True):
            _move(len(pace), values := some.by_run(), change, pace, *some.bounds, self._stops.cause)
            if not some.values.flags.c_contiguous:
                some.values[...] = values.reshape(some.values.shape)


def as_change(change: np.ndarray, weights: Weights) -> np.ndarray:
    """What a rule gave, over (run, weight)."""
    return np.ascontiguousarray(fitted(as_real(change), weights.values.shape)).reshape(
        len(weights.values), -1
    )


def _longest_step(weights: Weights) -> float:
    """A longer step is divergence: across the bounds, or else far beyond the starting weights."""
    width = weights.bounds[1] - weights.bounds[0]
    return width if np.isfinite(width) else DIVERGED * np.abs(weights.values).max(initial=0) or 1e30


@Native
def _check(
    turn: Turn, values: Dense, scale: Read, limit: float, causes: Dense, when: Dense, cause: int, index: int
) -> None:
    """Stop the runs in which the size of `values`, times their `scale`, is not within the limit."""
    real = values.dtype.type
    for run in share(turn):
        factor, most, within = real(scale[run]), real(limit), 0
        for place in range(values.shape[1]):
            within += abs(values[run, place] * factor) <= most
        if within < values.shape[1] and not causes[run]:
            causes[run], when[run] = cause, index + turn[LATER]


@Native
def _move(
    turn: Turn, values: Dense, change: Dense, pace: Read, low: float, high: float, stopped: Dense
) -> None:
    real = values.dtype.type
    for run in share(turn):
        factor = change.dtype.type(pace[run])
        for place in range(0 if stopped[run] else values.shape[1]):
            moved = real(values[run, place] + change[run, place] * factor)
            values[run, place] = min(max(moved, real(low)), real(high))
