"""`sweep`: check, resume, run what is left, and label the numbers."""

import logging
import os
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import xarray as xr

from ..support.progress import progress_bar
from ..support.threads import thread_count
from .axes import key_of
from .identity import name_of
from .plan import Plan
from .request import make_plan
from .shapes import shapes_of
from .store import Store
from .table import Table
from .tasks import tasks_for
from .workers import cluster_threads, here, on_cluster

Folder = str | os.PathLike[str] | None
EXPECTED_THREADS = 64  # of a cluster whose workers are still in the queue
_log = logging.getLogger("snn_causal")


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
    truth     With False, skip the replay, which costs about four simulations.
    neurons   Keep only these. By default all, or a seeded sample where replay is costly.
    out       A folder. Work is stored there as it finishes, and is never done twice.
    client    A `dask.distributed.Client`. By default this machine's cores do the work.

    Every point uses `seed` and replicates 0 to n − 1, so it equals `simulate` and `estimate` there.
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
        _log.warning(
            "replay is costly in this network, so a seeded sample of %d neurons is used", len(sample.neurons)
        )
    tasks = tasks_for(table.shapes, table.done, workers)
    finished = here(plan, tasks, workers) if client is None else on_cluster(plan, tasks, client)
    with closing(finished), progress_bar("sweeping", sum(task.work for task in tasks), progress) as advance:
        for task, outcome in finished:
            for block in outcome.blocks:
                if store:
                    store.save(block)
                table.add(block)
            table.fail(outcome.failures)
            advance(task.work)
    if table.failures:
        reason = table.failures[min(table.failures)]
        if not any(done.any() for done in table.done.values()):
            raise ValueError(f"every point failed; the first: {reason}")
        _log.warning("%d of %d points failed; the first: %s", len(table.failures), plan.points, reason)
    results = table.dataset(settings)
    if store:
        store.publish(results)
    return results
