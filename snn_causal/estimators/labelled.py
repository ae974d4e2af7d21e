"""`estimate`: trials in, a labelled table of effects out."""

from dataclasses import asdict
from typing import Any

import numpy as np
import xarray as xr

from ..support.provenance import versions
from ..trials.table import arrays_of, labels_of
from .arrays import estimate_arrays
from .methods import Options
from .options import flag

MOST_STIMULI = 1000


def estimate(
    trials: xr.Dataset,
    method: str = "discontinuity",
    order: int = 1,
    kernel: str = "triangular",
    bandwidth: float | tuple[float | None, float | None] | None = None,
    adjust: bool = False,
    pool: bool = True,
    check: bool = True,
    *,
    by_stimulus: bool = False,
    threads: int | None = None,
) -> xr.Dataset:
    """Each neuron's effect on the reward, with a 95% interval and diagnostics.

    method       "discontinuity": the jump in reward where the drive crosses the threshold.
                 "observed": mean reward with a spike less mean reward without.
                 "rstdp": R-STDP's mean update in reward units. These two use all windows.
    order        Of the polynomial on each side: 0, 1 or 2.
    kernel       "triangular", "uniform" or "epanechnikov".
    bandwidth    A number, or (below, above), where one may be `inf`. By default it is MSE-optimal.
    adjust       Remove the variance explained by covariates that the neuron cannot have caused.
    pool         One estimate from all replicates, or with False, one from each.
    check        With False, skip the diagnostics and return any fit that can be computed.
    by_stimulus  One estimate for each stimulus.

    `effect` and `se` are the conventional fit's. The discontinuity's interval is robust and
    bias-corrected, so it is not centred on `effect`. Where `effect` is NaN, `problem` says why.
    """
    options = Options(method, order, kernel, bandwidth, adjust, check)
    arrays, neurons = arrays_of(trials), labels_of(trials, "neuron")
    coords: dict[str, Any] = {}
    if flag("by_stimulus", by_stimulus):
        coords["stimulus"] = _stimuli(arrays)
    if not flag("pool", pool):
        coords["replicate"] = labels_of(trials, "replicate")
    coords["neuron"] = neurons
    dimensions, shape = tuple(coords), [len(labels) for labels in coords.values()]
    found = estimate_arrays(
        arrays,
        options,
        group=None if pool else 1,
        neurons=neurons,
        lag=int(trials.attrs.get("lag", 0)),
        stimuli=coords.get("stimulus"),
        threads=threads,
    )
    found = {name: values.reshape(shape) for name, values in found.items()}
    found["problem"] = found["problem"].astype(str)
    for name in trials.coords:
        if name not in coords and trials.variables[name].dims == ("neuron",):
            coords[str(name)] = trials.variables[name]
    # netCDF has neither booleans nor None.
    settings = asdict(options) | {
        "adjust": int(adjust),
        "check": int(check),
        "bandwidth": options.bandwidth or "auto",
    }
    return xr.Dataset(
        {name: (dimensions, values) for name, values in found.items()},
        coords,
        {**trials.attrs, **settings, "versions": versions()},
    )


def _stimuli(arrays: dict[str, np.ndarray]) -> np.ndarray:
    if "stimulus" not in arrays:
        raise ValueError("by_stimulus is True, but the trials have no stimulus; give as_trials one")
    labels = np.unique(arrays["stimulus"][~np.isnan(arrays["reward"])])
    if not 0 < len(labels) <= MOST_STIMULI:
        raise ValueError(
            f"by_stimulus found {len(labels)} stimuli with a reward; it takes 1 to {MOST_STIMULI}"
        )
    return labels
