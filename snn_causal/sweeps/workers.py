"""Where tasks run: on this machine's threads, or on a Dask cluster. Both yield outcomes as they come."""

import threading
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from functools import partial
from typing import Any

from ..model.reward import Expression
from ..support.checks import shown
from ..support.provenance import versions
from .measures import Outcome, Tick, compute
from .plan import Plan
from .tasks import Task

Finished = Generator[Outcome, None, None]
_brian2_runs = threading.Lock()  # Brian2's runtime keeps global state


class _Stopped(BaseException):
    """Ends a task whose sweep has ended. It is no Exception, so it is never taken for a point's failure."""


def side_by_side(plan: Plan, tasks: list[Task], threads: int) -> bool:
    """Whether each thread takes tasks of its own. Otherwise they share one task at a time.

    Users' functions and Brian2 stay in the calling thread, and learning would only wait for the GIL.
    """
    values = [*plan.fixed.values(), *(value for axis in plan.axes for value in axis.values)]
    rewards = (getattr(value, "reward", value) for value in values)
    functions = any(callable(reward) and not isinstance(reward, Expression) for reward in rewards)
    return 1 < threads <= len(tasks) and not (functions or plan.learning or plan.engine == "brian2")


def here(plan: Plan, tasks: list[Task], threads: int, advance: Tick) -> Finished:
    if not side_by_side(plan, tasks, threads):
        yield from (compute(plan, task, threads, advance) for task in tasks)
        return
    stopped, turn = threading.Event(), threading.Lock()

    def tick(work: float) -> None:
        if stopped.is_set():
            raise _Stopped
        with turn:
            advance(work)

    pool = ThreadPoolExecutor(threads)
    try:
        for future in as_completed(pool.submit(compute, plan, task, 1, tick) for task in tasks):
            yield future.result()
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


def cluster_threads(client: Any) -> int:
    if not all(hasattr(client, name) for name in ("map", "nthreads")):
        raise TypeError(f"client is {shown(client)}; give a dask.distributed.Client")
    return sum(client.nthreads().values())


def on_cluster(plan: Plan, tasks: list[Task], client: Any, advance: Tick) -> Finished:
    """Results come back here, so workers need no shared disk. Dask reruns a lost worker's tasks."""
    from distributed import KilledWorker, as_completed

    jobs = [partial(_remotely, plan, task, versions()) for task in tasks]
    running = dict(zip(client.map(_call, jobs, key="sweep", pure=False), tasks, strict=True))
    try:
        for future in as_completed(running, loop=client.loop):
            if future.cancelled():
                raise ConnectionError("the Dask scheduler went away or cancelled the sweep; run it again")
            try:
                outcome = future.result()
            except KilledWorker:
                reason = "each worker that ran this point died; give workers more memory, and run again"
                outcome = Outcome([], dict.fromkeys(running[future].shape.points.tolist(), reason))
            advance(running.pop(future).work)
            yield outcome
            future.release()
    finally:
        for future in running:
            future.release()


def _call(job: Any) -> Outcome:
    return job()


def _remotely(plan: Plan, task: Task, expected: str) -> Outcome:
    if versions() != expected:
        raise ValueError(f"a worker has the versions {versions()}; install {expected} there, as here")
    with _brian2_runs if plan.engine == "brian2" else nullcontext():
        return compute(plan, task)
