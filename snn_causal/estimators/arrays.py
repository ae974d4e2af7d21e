"""Estimates from plain arrays, for callers that make many: no labels, and little overhead."""

from collections.abc import Mapping

import numpy as np

from ..support.checks import whole
from ..support.threads import in_parallel, thread_count
from ..trials.table import DIMENSIONS
from .baselines import baseline
from .covariates import Covariates
from .discontinuity import discontinuity
from .neighbours import Neighbours
from .options import Options
from .runs import Batch, Runs

VARIABLES = (
    *("effect", "se", "ci_low", "ci_high", "bandwidth_below", "bandwidth_above", "n_below", "n_above"),
    *("n_missing", "first_stage", "mass_points", "density_ratio", "density_z", "placebo_z", "co_crossing"),
    "problem",
)


def estimate_arrays(
    arrays: Mapping[str, np.ndarray],
    options: Options,
    *,
    group: int | None = None,
    neurons: np.ndarray | None = None,
    lag: int = 0,
    within: np.ndarray | None = None,
    threads: int | None = None,
) -> dict[str, np.ndarray]:
    """The variables of `estimate`, each over (run, neuron). `problem` holds Python strings.

    arrays   Named and shaped as in the trials table. `threshold` and `drive_problem` may also lie
             over (run, neuron).
    group    How many consecutive replicates are pooled into one run; by default, all.
    neurons  The labels that `connections` and the reasons use; by default 0, 1, ...
    lag      How many windows late the reward was recorded.
    within   Over (replicate, window): the windows to estimate from; by default, all.

    A run's numbers depend neither on the other runs nor on `threads`.
    """
    with np.errstate(all="ignore"):
        runs = _runs(arrays, options, group, neurons, lag, within)
        local = options.method == "discontinuity"
        covariates = Covariates(runs) if options.adjust else None
        neighbours = Neighbours(runs) if local and options.check and runs.shape[2] > 1 else None

    def work(batch: Batch) -> dict[str, np.ndarray]:
        with np.errstate(all="ignore"):  # what can't be estimated becomes NaN, and then gets its reason
            return (
                discontinuity(batch, options, covariates, neighbours) if local else baseline(batch, options)
            )

    parts = in_parallel(work, runs.batches(), thread_count(threads))
    shape = runs.shape[::2]
    found = {name: np.concatenate([part[name] for part in parts]).reshape(shape) for name in parts[0]}
    if within is not None:
        found["n_missing"] -= np.count_nonzero(~within.reshape(shape[0], -1), axis=1)[:, None]
    return {name: found.pop(name) if name in found else np.full(shape, np.nan) for name in VARIABLES} | found


def _runs(
    arrays: Mapping[str, np.ndarray],
    options: Options,
    group: int | None,
    neurons: np.ndarray | None,
    lag: int,
    within: np.ndarray | None,
) -> Runs:
    replicates, windows, count = arrays["drive"].shape
    if not arrays["drive"].size:
        raise ValueError(f"drive has shape {arrays['drive'].shape}; give at least one window and neuron")
    group = replicates if group is None else whole("group", group, 1, replicates)
    if replicates % group:
        raise ValueError(f"group is {group}; it must divide the {replicates} replicates")
    if options.method == "rstdp" and "eligibility" not in arrays:
        raise ValueError(
            "method 'rstdp' needs trials with an eligibility; simulate one with undelayed spiking input"
        )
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
    if within is not None:
        usable &= within.reshape(shape)
    return Runs(table, windows, np.arange(count) if neurons is None else neurons, usable, lag)
