"""Running independent jobs on this machine's cores."""

import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

from .cancelling import Team, stop_if_cancelled
from .checks import whole
from .limits import usable_cores

JUDGED_AFTER = 0.03  # seconds of work in company
WORTH_COMPANY = 1.1  # cores that its threads must have had between them meanwhile
SHORTEST_PAUSE, LONGEST_PAUSE = 0.1, 2.0  # seconds with one thread, before all are tried again


def thread_count(threads: int | None) -> int:
    """The number asked for, or every core that this process may use."""
    return usable_cores() if threads is None else whole("threads", threads, 1, 4096)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own pools."""
    return ThreadPoolExecutor(threads)


def in_parallel[Job, Result](
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int
) -> list[Result]:
    """`work` on each job, in order. After a failure or Ctrl-C, the others end at `stop_if_cancelled`."""
    jobs = list(jobs)
    if threads == 1 or len(jobs) <= 1:
        return [work(job) for job in jobs]
    results: list[Any] = [None] * len(jobs)
    pending = iter(range(len(jobs)))

    def drain() -> None:
        for place in pending:
            stop_if_cancelled()
            results[place] = work(jobs[place])

    team, pool = Team(), _pool(threads - 1, os.getpid())
    helpers = [pool.submit(team.run, drain) for _ in range(min(threads, len(jobs)) - 1)]
    try:
        team.run(drain)  # the caller works too, since waking a thread takes as long as a small job
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return results


class _Crowding:
    """Whether threads that share a job get more processor time than one would.

    They offer their cores to other programs. On a full machine they may get little back, and one that works
    alone is then faster.
    """

    def __init__(self) -> None:
        self._elapsed = self._used = 0.0  # seconds since the last verdict
        self._alone_until, self._pause = 0.0, SHORTEST_PAUSE

    def allowed(self, threads: int) -> int:
        return 1 if time.perf_counter() < self._alone_until else threads

    def note(self, elapsed: float, used: float) -> None:
        self._elapsed += elapsed
        self._used += used
        if self._elapsed < JUDGED_AFTER:
            return
        if self._used < WORTH_COMPANY * self._elapsed:
            self._alone_until = time.perf_counter() + self._pause
            self._pause = min(4 * self._pause, LONGEST_PAUSE)
        else:
            self._pause = SHORTEST_PAUSE
        self._elapsed = self._used = 0.0


_crowding = _Crowding()


def in_company(job: Callable[[], None], threads: int, prepare: Callable[[int], None]) -> None:
    """Run one job on up to so many threads at once, where they share its work and any one can finish it.

    `prepare` is first told how many there will be: one for a while, after other programs took the cores.
    """

    def processor_time(_: int) -> float:
        started = time.thread_time()
        job()
        return time.thread_time() - started

    threads, started = _crowding.allowed(threads), time.perf_counter()
    prepare(threads)
    used = sum(in_parallel(processor_time, range(threads), threads))
    if threads > 1:
        _crowding.note(time.perf_counter() - started, used)
