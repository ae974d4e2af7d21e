"""`sweep`: check, resume, run what is left, and label the numbers."""

import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import xarray as xr

from ..estimators.options import flag
from ..support.cancelling import cancellable, holding_ctrl_c
from ..support.checks import require_memory
from ..support.identity import name_of
from ..support.progress import progress_bar
from ..support.threads import thread_count
from .axes import key_of
from .dataset import dataset
from .origins import present_origin
from .plan import Plan
from .request import make_plan
from .shapes import shapes_of
from .store import Draw, Store
from .table import Results
from .tasks import tasks_for
from .workers import cluster_threads, here, on_cluster

Folder = str | os.PathLike[str] | None


class Execution(NamedTuple):
    """How a plan is carried out. The fields are those of `sweep`; `draw` adds a picture to the folder."""

    out: Folder
    client: Any
    threads: int | None
    progress: bool
    refresh: bool
    draw: Draw | None = None


def sweep(
    model: Any = "two_neuron",
    grid: Mapping[str, Any] | None = None,
    duration: Any = 100.0,
    replicates: int = 1,
    seed: int = 0,
    engine: str = "fused",
    *,
    together: Sequence[Any] = (),
    settings: Mapping[str, Any] | None = None,
    estimate: Mapping[str, Any] | None = None,
    learn: Mapping[str, Any] | None = None,
    pool: bool = True,
    truth: bool = True,
    neurons: Any = None,
    out: Folder = None,
    refresh: bool = False,
    client: Any = None,
    precision: Any = "float32",
    threads: int | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Simulate and estimate, or learn, at every point of a grid of settings.

    Every point uses `seed` and replicates 0 to n − 1, so it equals `simulate` and `estimate` there.

    Parameters
    ----------
    model : Network, str or path
        A network, a preset's name or a model file.
    grid : dict, optional
        For each axis a list, or a range: ``{"from": 0.01, "to": 1, "count": 10, "scale": "log"}``.
        An axis is any key of `Network.set`, a preset's argument, an option of `estimate`, "duration" or
        "model". The axes "model", "reward" and "rule" also take a dictionary of values by label.
    duration : float or str
        Of each replicate, in seconds or as text such as "500 ms".
    replicates : int
        Independent runs at each point.
    seed : int
        Of the noise. The axis or setting "model.seed" draws a preset's random weights.
    engine : {"fused", "brian2"}
        As in `simulate`.
    together : list of str, or list of such lists
        Axes that move in step instead of being crossed. The first names their dimension.
    settings : dict, optional
        Of the model, at every point.
    estimate : dict, optional
        Options of `estimate`, at every point. `method` may be a list, and is always a dimension; by
        default it holds "discontinuity" and "observed". `horizon`, `outcome`, `per_spike`, `by_stimulus` and
        `by_time` hold for the truth too.
    learn : dict, optional
        Options of `learn`, such as ``{"rule": "observed", "rate": 0.01}``. Points then learn instead,
        and these options can be axes. `rule` may be a list, and is always a dimension.
    pool : bool
        With False, estimates and activity keep a `replicate` dimension. The truth is always pooled.
    truth : bool
        With False, skip the replay, which costs about ten simulations.
    neurons : int, list of int or str, optional
        Keep only these neurons, or this layer. By default all get estimates, and where replay is costly a
        seeded sample gets the truth.
    out : path, optional
        A folder. Work is stored there as it finishes, and is never done twice.
    refresh : bool
        With True, compute again the stored numbers whose method has changed since they were made.
        By default they are kept, and `outdated` marks them.
    client : dask.distributed.Client, optional
        By default this machine's cores do the work.
    precision : {"float32", "float64"}
        As in `simulate`.
    threads : int, optional
        By default, every core that this process may use. It changes no result.
    progress : bool
        Whether long work shows a bar.

    Returns
    -------
    xarray.Dataset
        One dimension an axis, and then those of `estimate`. It has the variables of `estimate` and
        `true_effect`, the neurons' activity, and the versions that made each point. Pick a method with
        ``.sel({"method": "observed"})``: as a keyword, `method` means something else to xarray.

    Examples
    --------
    >>> import snn_causal as sc
    >>> results = sc.sweep("two_neuron", {"correlation": [0.0, 0.5, 0.9]}, duration=50)
    >>> (results.effect - results.at_threshold).dims
    ('correlation', 'method', 'neuron')
    """
    plan = make_plan(
        model,
        grid,
        duration,
        replicates,
        seed,
        engine,
        together=together,
        settings=settings,
        estimate=estimate,
        learn=learn,
        pool=pool,
        truth=truth,
        neurons=neurons,
        precision=precision,
    )
    return carry_out(plan, Execution(out, client, threads, progress, flag("refresh", refresh)))


def _named(value: Any) -> str:
    """Only a stored sweep insists on knowing what its reward reads."""
    try:
        return key_of(value)
    except TypeError:
        return name_of(value)


def resumed(plan: Plan, out: Folder, refresh: bool) -> tuple[Results, Store | None]:
    """The checked plan's table, filled with what the folder holds; with `refresh`, only what is current."""
    shapes = shapes_of(plan)
    store = None if out is None else Store(out, plan)
    table = Results(store.plan if store else plan, shapes)
    if store:
        remedy = "take fewer points, choose some neurons, or keep the results in memory by giving no out"
        require_memory(table.bytes + table.csv_bytes, "the results and their CSV table", remedy)
    for block, origins in store.blocks() if store else ():
        table.add(block, origins, refresh)
    return table, store


def carry_out(plan: Plan, execution: Execution) -> xr.Dataset:
    """Run the points that the folder lacks, and publish the results there."""
    client = execution.client
    workers = thread_count(execution.threads) if client is None else cluster_threads(client)
    with cancellable():
        table, store = resumed(plan, execution.out, execution.refresh)
        settings = table.plan.identity(_named)
        if table.samples:
            count = len(table.samples[0])
            warnings.warn(
                f"replay is costly here, so the truth is for a seeded sample of {count} neurons", stacklevel=3
            )
        _complete(table, store, workers, execution)
        _report_flaws(table)
        results = dataset(table, settings)
        if store:
            store.publish(results, execution.draw)
    return results


def _complete(table: Results, store: Store | None, workers: int, execution: Execution) -> None:
    """Compute what the table lacks, and store each task as it finishes."""
    plan, client = table.plan, execution.client
    tasks = tasks_for(table.shapes, table.done, workers, on_cluster=client is not None)
    with progress_bar("sweeping", sum(task.work for task in tasks), execution.progress) as advance:
        finished = (
            here(plan, tasks, workers, advance)
            if client is None
            else on_cluster(plan, tasks, client, advance)
        )
        with closing(finished):
            for outcome in finished:
                with holding_ctrl_c():
                    for block in outcome.blocks:
                        if store:
                            store.save(block)
                        table.add(block, dict.fromkeys(block.measures, present_origin()))
                table.fail(outcome.failures)


def _report_flaws(table: Results) -> None:
    """Warn of failed and outdated points. If none has numbers, that is an error."""
    points = table.plan.points
    if table.failures:
        reason = table.failures[min(table.failures)]
        if not any(done.any() for done in table.done.values()):
            raise ValueError(f"every point failed; the first: {reason}")
        warnings.warn(
            f"{len(table.failures):,} of {points:,} points failed; the first: {reason}", stacklevel=4
        )
    if count := table.outdated_points:
        warnings.warn(
            f"{count:,} of {points:,} points were stored by a release with another estimator or simulation,"
            " and `outdated` marks them; to compute them again, give refresh=True or --refresh",
            stacklevel=4,
        )
