"""Where tasks run: on this machine's threads, or on a Dask cluster. Both yield outcomes as they come."""

import threading
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from functools import partial
from typing import Any

from ..model.reward import Expression
from ..support.cancelling import Team
from ..support.checks import shown
from ..support.provenance import versions
from .measures import Outcome, Tick, compute
from .plan import Plan
from .tasks import Job

Finished = Generator[Outcome]
EXPECTED_THREADS = 64  # of a cluster, at least: some of its workers may still be in the queue
_brian2_runs = threading.Lock()  # Brian2's runtime keeps global state


def side_by_side(plan: Plan, tasks: list[Job], threads: int) -> bool:
    """Whether each thread takes tasks of its own. Otherwise they share one task at a time.

    Users' functions and Brian2 stay in the calling thread, and learning would only wait for the GIL.
    """
    values = [
        *plan.fixed.values(),
        *(value for axis in plan.axes for each in axis.members for value in each.values),
    ]
    rewards = (getattr(value, "reward", value) for value in values)
    functions = any(callable(reward) and not isinstance(reward, Expression) for reward in rewards)
    return 1 < threads <= len(tasks) and not (functions or plan.learning or plan.engine == "brian2")


def here(plan: Plan, tasks: list[Job], threads: int, advance: Tick) -> Finished:
    if not side_by_side(plan, tasks, threads):
        yield from (compute(plan, task, threads, advance) for task in tasks)
        return
    team, pool = Team(), ThreadPoolExecutor(threads)
    jobs = (partial(compute, plan, task, 1, advance) for task in tasks)
    try:
        for future in as_completed(pool.submit(team.run, job) for job in jobs):
            if outcome := future.result():
                yield outcome
    finally:
        team.stopped = True
        pool.shutdown(cancel_futures=True)


def cluster_threads(client: Any) -> int:
    """How many threads to cut tasks for."""
    if not all(hasattr(client, name) for name in ("map", "nthreads")):
        raise TypeError(f"client is {shown(client)}; give a dask.distributed.Client")
    return max(sum(client.nthreads().values()), EXPECTED_THREADS)


def on_cluster(plan: Plan, tasks: list[Job], client: Any, advance: Tick) -> Finished:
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
            yield outcome
            advance(running.pop(future).work)
            future.release()
    finally:
        for future in running:
            future.release()


def _call(job: Any) -> Outcome:
    return job()


def _remotely(plan: Plan, task: Job, expected: str) -> Outcome:
    if versions() != expected:
        raise ValueError(f"a worker has the versions {versions()}; install {expected} there, as here")
    with _brian2_runs if plan.engine == "brian2" else nullcontext():
        return compute(plan, task)
