"""`estimate`: trials in, a labelled table of effects out."""

from dataclasses import asdict
from typing import Any

import numpy as np
import xarray as xr

from ..support.provenance import versions
from ..trials.categories import cluster_codes
from ..trials.table import arrays_of, labels_of, stimulus_labels
from ..trials.units import in_drive_units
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
    cluster: Any = None,
    threads: int | None = None,
) -> xr.Dataset:
    """Estimate each neuron's effect on the reward, with a 95% interval and diagnostics.

    Parameters
    ----------
    trials : xarray.Dataset
        From `simulate`, `attach` or `as_trials`.
    method : {"discontinuity", "observed", "rstdp"}
        The jump in reward where the drive crosses the threshold; mean reward with a spike less mean reward
        without; or R-STDP's mean update in reward units. The last two are confounded by shared input.
    order : {0, 1, 2}
        Of the polynomial on each side of the threshold.
    kernel : {"triangular", "uniform", "epanechnikov"}
        How a window's weight falls with its distance from the threshold.
    bandwidth : float or (float, float), optional
        How far from the threshold windows count, or (below, above), where one may be `inf`. By default it
        is chosen to minimise the mean squared error.
    adjust : bool
        Remove the variance that is explained by covariates which the neuron cannot have caused.
    pool : bool
        One estimate from all replicates or, if false, one from each.
    check : bool
        If false, skip the checks and return any fit that can be computed.
    by_stimulus : bool
        One estimate for each stimulus.
    cluster : str or array_like, optional
        Groups of windows that are not independent, such as sessions: the name of a variable or coordinate
        of the trials, or a label for each window. By default it is the trials' `cluster`. With none, errors
        are widened where neighbouring windows or whole replicates prove alike.
    threads : int, optional
        By default, all cores. It changes no number.

    Returns
    -------
    xarray.Dataset
        Over `neuron`: `effect`, `se`, `ci_low`, `ci_high`, the bandwidths, counts and diagnostics. The
        discontinuity's interval is bias-corrected, so it is not centred on `effect`. Where `effect` is NaN,
        `problem` says why.

    Examples
    --------
    >>> trials = sc.simulate(sc.presets.two_neuron(), duration=100, progress=False)
    >>> effects = sc.estimate(trials)
    >>> bool(effects.ci_low[0] > 0 > effects.ci_high[1])
    True
    """
    arrays, neurons = arrays_of(trials), labels_of(trials, "neuron")
    options = Options(method, order, kernel, in_drive_units("bandwidth", bandwidth, trials), adjust, check)
    if cluster is not None:
        arrays["cluster"] = cluster_codes(trials, cluster)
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
    if by_stimulus:
        coords["stimulus"] = stimulus_labels(trials, coords["stimulus"])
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
