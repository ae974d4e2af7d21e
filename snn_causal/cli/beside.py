"""What `snn-causal run` computes: estimates, with the truth and the baselines beside them."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..estimators import estimate
from ..model.network import Network
from ..simulation import true_effect
from ..simulation.question import BESIDE_ESTIMATES, Question
from ..simulation.record import labelled_trials, record, recordable
from ..simulation.run import Run
from ..simulation.sample import NOT_SAMPLED, affordable_neurons
from ..support.checks import require_memory
from ..support.progress import progress_bar

FIRST_SHARE = 0.2  # of the replicates, with which a sample's truth is tried first
PRECISE = 0.25  # the truth's standard error over the estimates', up to which that will do
ROW_BYTES = 2000  # of the table, while it is written as CSV or JSON


class RunSettings(NamedTuple):
    """The first arguments of `simulate` and `true_effect`."""

    network: Network
    duration: Any
    replicates: int
    seed: int
    engine: str


class Findings(NamedTuple):
    """The results of one run. `table` has the other results' variables, over the same labels."""

    trials: xr.Dataset
    effects: xr.Dataset
    truth: xr.Dataset
    table: xr.Dataset


def findings(settings: RunSettings, neurons: Any, asked: dict[str, Any], threads: int | None) -> Findings:
    """Simulate, estimate and replay. `asked` holds the options that say which effect is meant."""
    run = Run([recordable(settings.network)], *settings[1:], threads=threads)
    Question(run.model, **asked)  # refuses bad options before the work
    sample = affordable_neurons(run.model, run.seed) if neurons is None else None
    with progress_bar("simulating", run.lanes * run.windows, True) as advance:
        trials = labelled_trials(run, record(run, neurons, advance, sample), run.neurons(neurons))
    effects = estimate(trials, **asked, threads=threads)
    if sample is None:
        truth = true_effect(*settings, neurons=neurons, **asked, threads=threads)
    else:
        truth = _truth_of_sample(settings, effects.sel(neuron=sample), asked, threads)
    table = effects.assign(_aligned(truth, effects))
    table["rate"] = "neuron", trials.spikes.values.mean(axis=(0, 1)) / trials.attrs["window"]
    for method in ("observed", *["rstdp"] * ("eligibility" in trials)):
        baseline = estimate(trials, method, **asked, threads=threads)
        table[method], table[f"{method}_se"] = baseline.effect, baseline.se
    return Findings(trials, effects, truth, table)


def _truth_of_sample(
    settings: RunSettings, effects: xr.Dataset, asked: dict[str, Any], threads: int | None
) -> xr.Dataset:
    """Paired replays are mostly far more precise than estimates. Where so, a few replicates are enough."""
    few = max(math.ceil(FIRST_SHARE * settings.replicates), 2)
    options = {"neurons": effects.neuron.values, **asked, "threads": threads}
    if 2 * few <= settings.replicates:
        truth = true_effect(*settings._replace(replicates=few), **options)
        lacking = truth.at_threshold_se.isnull() & effects.effect.notnull()
        too_wide = truth.at_threshold_se > PRECISE * effects.se
        if not (lacking | too_wide).any():
            return truth
    return true_effect(*settings, **options)


def _aligned(truth: xr.Dataset, effects: xr.Dataset) -> dict[Any, xr.Variable]:
    """The truth's variables at the estimates' labels. A neuron that was not replayed has a reason."""
    blanks = {"problem": NOT_SAMPLED, "n_at_threshold": 0, "n_average": 0}
    labels = {name: effects[name].values for name in truth.dims}
    aligned = truth.drop_vars("layer").assign(problem=truth.problem.astype(object).variable)
    aligned = aligned.reindex(labels, fill_value=blanks)
    return {BESIDE_ESTIMATES.get(str(name), name): array.variable for name, array in aligned.items()}


def rows_of(table: xr.Dataset) -> pd.DataFrame:
    """A row for each estimate."""
    remedy = "ask for fewer horizons, or choose some with --neurons"
    require_memory(ROW_BYTES * table.effect.size, "the table", remedy)
    return table.to_dataframe(dim_order=table.effect.dims).reset_index()


def clarity(table: xr.Dataset) -> xr.DataArray:
    """For each estimate, how many standard errors its truth lies from zero; −1 where either is missing.

    It picks what to show of many estimates, and does not look at how near the truth they came. A neuron's
    effect on itself ranks below the others, since it is always large.
    """
    with np.errstate(all="ignore"):
        score = abs(table.at_threshold) / np.hypot(table.se, table.at_threshold_se.fillna(0))
    if "target" in table.dims:
        score = score.where(table.neuron != table.target, -0.5)
    known = table.effect.notnull() & table.at_threshold.notnull()
    return score.fillna(0).where(known, -1).transpose(*table.effect.dims)
