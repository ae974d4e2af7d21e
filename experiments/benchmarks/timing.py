"""Timing on a machine whose speed drifts."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

ROUNDS = 7


def timed(job: Callable[[], Any]) -> float:
    """Seconds until the job's result is there. Freeing it is not timed."""
    started, _result = time.perf_counter(), job()
    return time.perf_counter() - started


def best_time(job: Callable[[], Any], repeats: int = 3) -> float:
    """The first call, which may compile, is not timed."""
    job()
    return min(timed(job) for _ in range(repeats))


def race(ours: Callable[[], Any], rivals: Mapping[str, Callable[[], float]]) -> tuple[dict[str, float], str]:
    """Each one's best seconds over rounds in which they take turns, and ours against the fastest's."""
    contenders = {"snn_causal": lambda: timed(ours), **rivals}
    times = np.array([[contender() for contender in contenders.values()] for _ in range(ROUNDS)])
    best, ratios = times.min(axis=0), times[:, 1:].min(axis=1) / times[:, 0]
    verdict = (
        f"{best[1:].min() / best[0]:.1f} times as fast ({ratios.min():.1f} to {ratios.max():.1f} by round)"
    )
    return dict(zip(contenders, best, strict=True)), verdict
