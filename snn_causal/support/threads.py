"""Running independent jobs on this machine's cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

from .cancelling import Team, stop_if_cancelled
from .checks import whole
from .limits import usable_cores

Job = TypeVar("Job")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """The number asked for, or every core that this process may use."""
    return usable_cores() if threads is None else whole("threads", threads, 1, 4096)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own pools."""
    return ThreadPoolExecutor(threads)


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> list[Result]:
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
