"""Estimates from plain arrays, for callers that make many: no labels, and little overhead."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..support.checks import choice, require_memory, whole
from ..support.threads import in_parallel, thread_count
from ..trials.episodes import Episodes
from ..trials.horizons import horizons_of
from ..trials.table import DIMENSIONS
from .methods import METHODS, Options
from .outcomes import Outcomes
from .runs import Runs, UnitBatch

VARIABLES = (
    *("effect", "se", "ci_low", "ci_high", "bandwidth_below", "bandwidth_above", "n_below", "n_above"),
    *("n_missing", "design_effect", "first_stage", "mass_points", "density_ratio", "density_z"),
    *("placebo_z", "co_crossing", "problem"),
)
OF_TARGETS = ("effect", "se", "ci_low", "ci_high", "design_effect", "problem")  # the others serve all targets


def estimate_arrays(
    arrays: Mapping[str, np.ndarray],
    options: Options,
    *,
    group: int | None = None,
    neurons: np.ndarray | None = None,
    lag: int = 0,
    window: float | None = None,
    stimuli: np.ndarray | None = None,
    times: np.ndarray | None = None,
    threads: int | None = None,
) -> dict[str, np.ndarray]:
    """Estimate as `snn_causal.estimate` does, from and to plain arrays.

    Parameters
    ----------
    arrays : mapping
        Named and shaped as in the trials table. `threshold` and `drive_problem` may also lie over
        (run, neuron). Any other array over (replicate, window) or (replicate, window, target) may be
        the options' `outcome`.
    options : Options
        The estimator and its settings.
    group : int, optional
        How many consecutive replicates are pooled into one run. By default, all.
    neurons : array, optional
        The labels that `connections` and the reasons use. By default 0, 1, ...
    lag : int
        How many windows late the reward was recorded.
    window : float, optional
        The windows' length in seconds. Without it, the options' `horizon` counts windows.
    stimuli : array, optional
        Labels in `arrays["stimulus"]`, each of which gets an estimate of its own.
    times : array of int, optional
        Places in the episodes of `arrays["episode"]`, counted in windows from 0, each of which gets an
        estimate of its own.
    threads : int, optional
        By default, all cores.

    Returns
    -------
    dict of arrays
        The variables of `estimate` over (stimulus, time, horizon, run, neuron, target). The first two are
        there if they are given, `horizon` if it is a list, and `target` if the outcome has a third axis
        and the variable is one of `OF_TARGETS`. `problem` holds Python strings. A run's numbers depend
        neither on the other runs nor on `threads`.
    """
    with np.errstate(all="ignore"):
        runs = runs_of(arrays, options, group, neurons, lag, window)
        estimator = METHODS[options.method].prepare(runs, options)
    if times is not None and not runs.outcomes.episodes:
        raise ValueError("times are given, but the arrays have no episode; add one, or leave them out")
    selected = [len(labels) for labels in (stimuli, times) if labels is not None]
    shape = (math.prod(selected), len(runs.outcomes.spans), *runs.shape[::2])
    cells = math.prod(shape) * runs.outcomes.targets
    require_memory(8 * len(OF_TARGETS) * cells, "the estimates", "ask for fewer horizons, targets or neurons")
    found: dict[str, np.ndarray] = {}

    def array(name: str, dtype: Any) -> np.ndarray:
        """Over (selection, horizon, run, neuron, target or 1). Of two threads that make it, one wins."""
        if name not in found:
            found.setdefault(
                name, np.empty((*shape, runs.outcomes.targets if name in OF_TARGETS else 1), dtype)
            )
        return found[name]

    def work(batch: UnitBatch) -> None:
        with np.errstate(all="ignore"):  # what can't be estimated becomes NaN, and then gets its reason
            part = estimator(batch)
        for name, values in part.items():
            by_unit = np.moveaxis(array(name, values.dtype)[batch.selection], 0, 2)
            by_unit[batch.units] = values[:, None, None] if values.ndim == 1 else values

    chosen = (None if labels is None else np.asarray(labels) for labels in (stimuli, times))
    in_parallel(work, runs.batches(*chosen), thread_count(threads))
    for name in set(VARIABLES).difference(found):
        array(name, float).fill(np.nan)
    kept = (*selected, *shape[1 if isinstance(options.horizon, tuple) else 2 :])
    with_targets = (*kept, *arrays[options.outcome].shape[2:])
    names = [*VARIABLES, *sorted(found.keys() - set(VARIABLES))]
    return {name: found[name].reshape(with_targets if name in OF_TARGETS else kept) for name in names}


def runs_of(
    arrays: Mapping[str, np.ndarray],
    options: Options,
    group: int | None,
    neurons: np.ndarray | None,
    lag: int,
    window: float | None,
) -> Runs:
    """The windows and outcomes that an estimate uses. The parameters are those of `estimate_arrays`."""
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
    outcome = arrays[choice("outcome", options.outcome, arrays)]
    if outcome.shape[:2] != (replicates, windows) or outcome.ndim > 3 or outcome.dtype.kind not in "biuf":
        raise ValueError(f"outcome {options.outcome!r} is not a number for each window; choose another")
    episodes = None
    if "episode" in table:
        episodes = Episodes(*(rows.reshape(shape) for rows in Episodes.of(arrays["episode"])))
    if options.horizon is not None:
        spans = horizons_of(options.horizon, window).windows
    else:
        spans = np.array([windows if episodes else 1])
    _refuse_infinite(options.outcome, outcome)
    gaps = Episodes.of(arrays["stretch"]).stop if "stretch" in table else None
    outcomes = Outcomes(outcome.reshape(*shape, -1), spans, windows, episodes, _wanted(table, options), gaps)
    if episodes:
        table.setdefault("cluster", episodes.start % shape[1])
    _leave_out_unknown_spikes(table, outcomes, options.per_spike)
    for name in table.keys() & {"drive", "spikes"}:  # `take` would otherwise copy them for every batch
        table[name] = np.ascontiguousarray(table[name])
    return Runs(table, windows, np.arange(count) if neurons is None else neurons, outcomes, lag)


def _refuse_infinite(name: str, values: np.ndarray) -> None:
    if values.dtype.kind == "f" and np.isinf(values).any():
        raise ValueError(f"{name} holds an infinite value; give finite numbers, or NaN for a missing one")


def _wanted(table: dict[str, np.ndarray], options: Options) -> np.ndarray:
    """Over (run, window): whether it has the covariates and labels that an estimate needs."""
    wanted = np.ones(table["drive"].shape[:2], bool)
    if options.adjust and "covariates" in table:
        _refuse_infinite("covariates", table["covariates"])
        wanted &= ~np.isnan(table["covariates"]).any(axis=2)
    for name in table.keys() & {"cluster", "episode"}:
        wanted &= table[name] >= 0
    if table.keys() & {"cluster", "stimulus"} and "reward" in table:
        unrewarded = np.isnan(table["reward"])  # which is how trials mark a window that lacks such a label
        wanted &= ~unrewarded | unrewarded.all(axis=1, keepdims=True)
    return wanted


def _leave_out_unknown_spikes(table: dict[str, np.ndarray], outcomes: Outcomes, per_spike: bool) -> None:
    """Make the spikes int16, and a neuron's drive NaN wherever its estimate needs a missing count."""
    spikes = table.get("spikes")
    if spikes is not None and spikes.dtype != np.int16:
        unknown = np.isnan(spikes)
        table["spikes"] = np.clip(np.ceil(np.nan_to_num(1.0 * spikes)), 0, 2**15 - 1).astype(np.int16)
    elif spikes is None and per_spike:
        unknown = np.isnan(table["drive"])  # crossings stand for the spikes
    else:
        return
    if per_spike:
        unknown = ~outcomes.complete(unknown)
    table["drive"] = np.where(unknown, np.nan, table["drive"])
