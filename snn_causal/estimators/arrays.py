"""Estimates from plain arrays, for callers that make many: no labels, and little overhead."""

from collections.abc import Mapping

import numpy as np

from ..support.checks import whole
from ..support.threads import in_parallel, thread_count
from ..trials.table import DIMENSIONS
from .methods import METHODS, Options
from .runs import Runs, UnitBatch

VARIABLES = (
    *("effect", "se", "ci_low", "ci_high", "bandwidth_below", "bandwidth_above", "n_below", "n_above"),
    *("n_missing", "design_effect", "first_stage", "mass_points", "density_ratio", "density_z"),
    *("placebo_z", "co_crossing", "problem"),
)


def estimate_arrays(
    arrays: Mapping[str, np.ndarray],
    options: Options,
    *,
    group: int | None = None,
    neurons: np.ndarray | None = None,
    lag: int = 0,
    stimuli: np.ndarray | None = None,
    threads: int | None = None,
) -> dict[str, np.ndarray]:
    """Estimate as `snn_causal.estimate` does, from and to plain arrays.

    Parameters
    ----------
    arrays : mapping
        Named and shaped as in the trials table. `threshold` and `drive_problem` may also lie over
        (run, neuron).
    options : Options
        The estimator and its settings.
    group : int, optional
        How many consecutive replicates are pooled into one run. By default, all.
    neurons : array, optional
        The labels that `connections` and the reasons use. By default 0, 1, ...
    lag : int
        How many windows late the reward was recorded.
    stimuli : array, optional
        Labels in `arrays["stimulus"]`, each of which gets an estimate of its own.
    threads : int, optional
        By default, all cores.

    Returns
    -------
    dict of arrays
        The variables of `estimate` over (run, neuron), or over (stimulus, run, neuron). `problem` holds
        Python strings. A run's numbers depend neither on the other runs nor on `threads`.
    """
    with np.errstate(all="ignore"):
        runs = _runs(arrays, options, group, neurons, lag)
        estimator = METHODS[options.method].prepare(runs, options)

    def work(batch: UnitBatch) -> dict[str, np.ndarray]:
        with np.errstate(all="ignore"):  # what can't be estimated becomes NaN, and then gets its reason
            return estimator(batch)

    batches = list(runs.batches(stimuli))
    parts = in_parallel(work, batches, thread_count(threads))
    shape = (1 if stimuli is None else len(stimuli), *runs.shape[::2])
    found = {name: np.full(shape, np.nan) for name in VARIABLES}
    found |= {name: np.empty(shape, values.dtype) for name, values in parts[0].items()}
    for batch, part in zip(batches, parts, strict=True):
        for name, values in part.items():
            found[name][batch.selection][batch.units] = values
    return {name: values[0] if stimuli is None else values for name, values in found.items()}


def _runs(
    arrays: Mapping[str, np.ndarray],
    options: Options,
    group: int | None,
    neurons: np.ndarray | None,
    lag: int,
) -> Runs:
    replicates, windows, count = arrays["drive"].shape
    if not arrays["drive"].size:
        raise ValueError(f"drive has shape {arrays['drive'].shape}; give at least one window and neuron")
    group = replicates if group is None else whole("group", group, 1, replicates)
    if replicates % group:
        raise ValueError(f"group is {group}; it must divide the {replicates} replicates")
    shape = (replicates // group, group * windows)
    table = {
        name: values.reshape(shape + values.shape[2:]) if "window" in DIMENSIONS[name] else values
        for name, values in arrays.items()
        if name in DIMENSIONS
    }
    if table["drive"].dtype != np.float32:
        table["drive"] = table["drive"].astype(np.float64, copy=False)
    if "spikes" in table and table["spikes"].dtype != np.int16:
        table["drive"] = np.where(np.isnan(table["spikes"]), np.nan, table["drive"])
        table["spikes"] = (table["spikes"] > 0).astype(np.int16)
    adjusted = options.adjust and "covariates" in table
    for name in ("reward", "covariates") if adjusted else ("reward",):
        if np.isinf(table[name]).any():
            raise ValueError(f"{name} holds an infinite value; give finite numbers, or NaN for a missing one")
    usable = ~np.isnan(table["reward"], order="C")
    if adjusted:
        usable &= ~np.isnan(table["covariates"]).any(axis=2)
    if "cluster" in table:
        usable &= table["cluster"] >= 0
    return Runs(table, windows, np.arange(count) if neurons is None else neurons, usable, lag)
