"""Running independent jobs on this machine's cores."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from .checks import whole

Job = TypeVar("Job")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """The number asked for, or every core that this process may use."""
    if threads is not None:
        return whole("threads", threads, 1, 4096)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own pools."""
    return ThreadPoolExecutor(threads)


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> list[Result]:
    """`work` on each job, in order."""
    jobs = list(jobs)
    if threads == 1 or len(jobs) <= 1:
        return [work(job) for job in jobs]
    results: list[Any] = [None] * len(jobs)
    pending = iter(range(len(jobs)))

    def drain() -> None:
        try:
            for place in pending:
                results[place] = work(jobs[place])
        finally:
            deque(pending, maxlen=0)  # after a failure or Ctrl-C, no further job starts

    helpers = [_pool(threads - 1, os.getpid()).submit(drain) for _ in range(min(threads, len(jobs)) - 1)]
    try:
        drain()  # the caller works too, since waking a thread takes as long as a small job
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return results


@contextmanager
def deferred_interrupt(enabled: bool = True) -> Iterator[list[int]]:
    """Note a first Ctrl-C in the yielded list, and raise it only when the block ends."""
    noted: list[int] = []
    if not enabled or threading.current_thread() is not threading.main_thread():
        yield noted
        return

    def note(number: int, _: Any) -> None:
        noted.append(number)
        signal.signal(signal.SIGINT, usual)

    usual = signal.signal(signal.SIGINT, note)
    try:
        yield noted
    finally:
        signal.signal(signal.SIGINT, usual)
    if noted:
        raise KeyboardInterrupt
