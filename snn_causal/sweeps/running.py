"""`sweep`: check, resume, run what is left, and label the numbers."""

import os
import warnings
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import xarray as xr

from ..support.identity import name_of
from ..support.progress import progress_bar
from ..support.threads import thread_count
from .axes import key_of
from .plan import Plan
from .request import make_plan
from .shapes import shapes_of
from .store import Store
from .table import Table
from .tasks import tasks_for
from .workers import cluster_threads, here, on_cluster

Folder = str | os.PathLike[str] | None
EXPECTED_THREADS = 64  # of a cluster whose workers are still in the queue


def sweep(
    model: Any = "two_neuron",
    grid: Mapping[str, Any] | None = None,
    duration: Any = 100.0,
    replicates: int = 1,
    seed: int = 0,
    engine: str = "fused",
    *,
    settings: Mapping[str, Any] | None = None,
    estimate: Mapping[str, Any] | None = None,
    learn: Mapping[str, Any] | None = None,
    pool: bool = True,
    truth: bool = True,
    neurons: Any = None,
    out: Folder = None,
    client: Any = None,
    precision: Any = "float32",
    threads: int | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Simulate and estimate at every point of a grid. The result has one dimension an axis.

    model     A Network, a preset's name or a model file.
    grid      For each axis a list, or a range: {"from": 0.01, "to": 1, "count": 10, "scale": "log"}.
              An axis is any key of `Network.set`, a preset's argument, an option of `estimate`,
              "duration" or "model".
    settings  Of the model, at every point.
    estimate  Options of `sc.estimate`, at every point. `method` may be a list, and is always a
              dimension; by default it holds "discontinuity" and "observed".
    learn     Options of `sc.learn`, such as {"rule": "observed", "rate": 0.01}. Points then learn instead,
              and these options can be axes. `rule` may be a list, and is always a dimension.
    pool      With False, estimates and activity keep a `replicate` dimension. The truth is pooled.
    truth     With False, skip the replay, which costs about ten simulations.
    neurons   Keep only these. By default all, or a seeded sample where replay is costly.
    out       A folder. Work is stored there as it finishes, and is never done twice.
    client    A `dask.distributed.Client`. By default this machine's cores do the work.

    Every point uses `seed` and replicates 0 to n − 1, so it equals `simulate` and `estimate` there.
    Pick a method with `.sel({"method": "observed"})`: as a keyword, `method` means something else to xarray.
    """
    plan = make_plan(
        model,
        grid,
        duration,
        replicates,
        seed,
        engine,
        settings=settings,
        estimate=estimate,
        learn=learn,
        pool=pool,
        truth=truth,
        neurons=neurons,
        precision=precision,
    )
    return carry_out(plan, out, client, threads, progress)


def _named(value: Any) -> str:
    """Only a stored sweep insists on knowing what its reward reads."""
    try:
        return key_of(value)
    except TypeError:
        return name_of(value)


def resumed(plan: Plan, out: Folder) -> tuple[Table, Store | None]:
    """The checked plan's table, filled with what the folder holds."""
    table = Table(plan, shapes_of(plan))
    store = None if out is None else Store(out, plan)
    for block in store.blocks() if store else ():
        table.add(block)
    return table, store


def carry_out(plan: Plan, out: Folder, client: Any, threads: int | None, progress: bool) -> xr.Dataset:
    workers = thread_count(threads) if client is None else cluster_threads(client) or EXPECTED_THREADS
    table, store = resumed(plan, out)
    settings = plan.identity(_named)
    if sample := next((shape for shape in table.shapes if shape.sampled), None):
        count = len(sample.neurons)
        warnings.warn(f"replay is costly here, so this is a seeded sample of {count} neurons", stacklevel=3)
    tasks = tasks_for(table.shapes, table.done, workers)
    with progress_bar("sweeping", sum(task.work for task in tasks), progress) as advance:
        finished = (
            here(plan, tasks, workers, advance)
            if client is None
            else on_cluster(plan, tasks, client, advance)
        )
        with closing(finished):
            for outcome in finished:
                for block in outcome.blocks:
                    if store:
                        store.save(block)
                    table.add(block)
                table.fail(outcome.failures)
    if table.failures:
        reason = table.failures[min(table.failures)]
        if not any(done.any() for done in table.done.values()):
            raise ValueError(f"every point failed; the first: {reason}")
        count = len(table.failures)
        warnings.warn(f"{count:,} of {plan.points:,} points failed; the first: {reason}", stacklevel=3)
    results = table.dataset(settings)
    if store:
        store.publish(results)
    return results
