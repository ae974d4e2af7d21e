"""Timing on a machine whose speed drifts."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

ROUNDS = 4


def timed(job: Callable[[], Any]) -> float:
    """Seconds until the job's result is there. Freeing it is not timed."""
    started, _result = time.perf_counter(), job()
    return time.perf_counter() - started


def best_time(job: Callable[[], Any], repeats: int = 3) -> float:
    """The first call, which may compile, is not timed."""
    job()
    return min(timed(job) for _ in range(repeats))


def best_in_turn(jobs: Sequence[Callable[[], Any]], rounds: int = 8) -> np.ndarray:
    """Each job's best seconds. They take turns, so that a slow spell of the machine meets them all."""
    return np.min([[timed(job) for job in jobs] for _ in range(rounds)], axis=0)


def race(ours: Callable[[], Any], rivals: Mapping[str, Callable[[], float]]) -> tuple[dict[str, float], str]:
    """Each one's best seconds over rounds in which they take turns, and ours against the fastest rival's.

    A turn is two runs. The first may find the caches and the memory cold.
    """
    contenders = {"snn_causal": lambda: timed(ours), **rivals}
    times = np.array([[[run(), run()] for run in contenders.values()] for _ in range(ROUNDS)])

    def ratio(seconds: np.ndarray) -> np.ndarray:
        return seconds[..., 1:].min(axis=-1) / seconds[..., 0]

    best, by_round = times.min(axis=(0, 2)), ratio(times.min(axis=2))
    verdict = f"{ratio(best):.1f} times as fast ({by_round.min():.1f} to {by_round.max():.1f} by round)"
    return dict(zip(contenders, best, strict=True)), verdict
