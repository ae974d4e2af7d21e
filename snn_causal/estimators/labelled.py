"""`estimate`: trials in, a labelled table of effects out."""

from dataclasses import asdict
from typing import Any

import numpy as np
import xarray as xr

from ..support.checks import flag
from ..support.provenance import versions
from ..trials.categories import cluster_codes
from ..trials.episodes import Episodes
from ..trials.horizons import horizons_of, times_of
from ..trials.outcomes import outcome_of
from ..trials.table import arrays_of, labels_of, stimulus_labels
from ..trials.units import in_drive_units
from .arrays import OF_TARGETS, estimate_arrays
from .methods import Options

MOST_STIMULI = MOST_TIMES = 1000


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
    horizon: Any = None,
    outcome: Any = "reward",
    per_spike: bool = False,
    by_stimulus: bool | None = None,
    by_time: bool | None = None,
    cluster: Any = None,
    threads: int | None = None,
) -> xr.Dataset:
    """Estimate each neuron's effect on the reward or another outcome, with a 95% interval and diagnostics.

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
    horizon : time or sequence of times, optional
        Sum the outcome from the window's start to this time, or to its episode's end if that is sooner. A
        list adds a dimension `horizon`. By default it is the window's end or, in episodes, the episode's.
        Where the trials don't know their windows' length, it counts windows.
    outcome : str or array_like
        The name of a variable of the trials, or values for each window, matched by label. One with a value
        for each neuron, as "spikes" has, or with several columns, adds a dimension `target`.
    per_spike : bool
        Divide by the net spikes: the effect on the neuron's own spike count to the same horizon.
    by_stimulus : bool, optional
        One estimate for each stimulus. By default, only for episodes.
    by_time : bool, optional
        One estimate for each time in the episode, as is the default for episodes.
    cluster : str or array_like, optional
        Groups of windows that are not independent, such as sessions: the name of a variable or coordinate
        of the trials, or a label for each window. By default it is the trials' `cluster`, or else their
        episodes. With none, errors are widened where neighbouring windows or whole replicates prove alike.
    threads : int, optional
        By default, all cores. It changes no number.

    Returns
    -------
    xarray.Dataset
        `effect`, `se`, `ci_low`, `ci_high`, the bandwidths, counts and diagnostics; with `per_spike`, also
        `net_spikes` and `net_spikes_se`. They lie over those of (stimulus, time, horizon, replicate, neuron,
        target) that apply, though what serves all targets lacks the last. The discontinuity's interval is
        bias-corrected, so it is not centred on `effect`. Where `effect` is NaN, `problem` says why.

    Examples
    --------
    >>> trials = sc.simulate(sc.presets.two_neuron(), duration=100, progress=False)
    >>> effects = sc.estimate(trials)
    >>> bool(effects.ci_low[0] > 0 > effects.ci_high[1])
    True
    >>> sc.estimate(trials, horizon=["20 ms", "100 ms"], outcome="spikes").effect.dims
    ('horizon', 'neuron', 'target')
    """
    arrays, neurons = arrays_of(trials), labels_of(trials, "neuron")
    window = float(trials.attrs["window"]) if "window" in trials.attrs else None
    horizons = None if horizon is None else horizons_of(horizon, window)
    name, values, targets = outcome_of(trials, outcome, arrays)
    arrays[name] = values
    bandwidth = in_drive_units("bandwidth", bandwidth, trials)
    options = Options(method, order, kernel, bandwidth, adjust, check, horizon, name, per_spike)
    if cluster is not None:
        arrays["cluster"] = cluster_codes(trials, cluster)
    if by_stimulus is None:
        by_stimulus = "episode" in arrays and "stimulus" in arrays
    stimuli = _stimuli(arrays) if flag("by_stimulus", by_stimulus) else None
    times = _times(arrays) if flag("by_time", "episode" in arrays if by_time is None else by_time) else None
    found = estimate_arrays(
        arrays,
        options,
        group=None if flag("pool", pool) else 1,
        neurons=neurons,
        lag=int(trials.attrs.get("lag", 0)),
        window=window,
        stimuli=stimuli,
        times=times,
        threads=threads,
    )
    labels = {
        "stimulus": None if stimuli is None else stimulus_labels(trials, stimuli),
        "time": None if times is None else times_of(times, window),
        "horizon": horizons.times if horizons and horizons.is_listed else None,
        "replicate": None if pool else labels_of(trials, "replicate"),
        "neuron": neurons,
        "target": targets,
    }
    return _dataset(found, {key: each for key, each in labels.items() if each is not None}, trials, options)


def _dataset(
    found: dict[str, np.ndarray], labels: dict[str, np.ndarray], trials: xr.Dataset, options: Options
) -> xr.Dataset:
    if "target" not in labels:  # text of a fixed width would take a hundred times a matrix's numbers
        found["problem"] = found["problem"].astype(str)
    variables = {}
    for name, values in found.items():
        dimensions = [each for each in labels if each != "target" or name in OF_TARGETS]
        variables[name] = dimensions, values.reshape([len(labels[each]) for each in dimensions])
    coords: dict[Any, Any] = dict(labels)
    for key in trials.coords:
        if key not in coords and trials.variables[key].dims == ("neuron",):
            coords[key] = trials.variables[key]
    # netCDF has neither booleans nor None.
    settings = {
        key: int(each) if isinstance(each, bool | np.bool_) else each for key, each in asdict(options).items()
    }
    settings["bandwidth"] = options.bandwidth or "auto"
    if not isinstance(options.horizon, float):  # several are a coordinate
        del settings["horizon"]
    return xr.Dataset(variables, coords, {**trials.attrs, **settings, "versions": versions()})


def _times(arrays: dict[str, np.ndarray]) -> np.ndarray:
    """The places that windows have in their episodes."""
    if "episode" not in arrays:
        raise ValueError("by_time is True, but the trials have no episodes; give as_trials an episode")
    count = Episodes.of(arrays["episode"]).place.max(initial=0, where=arrays["episode"] >= 0) + 1
    if count > MOST_TIMES:
        raise ValueError(
            f"by_time found an episode of {count:,} windows, and takes up to {MOST_TIMES:,};"
            " give by_time=False"
        )
    return np.arange(count)


def _stimuli(arrays: dict[str, np.ndarray]) -> np.ndarray:
    if "stimulus" not in arrays:
        raise ValueError("by_stimulus is True, but the trials have no stimulus; give as_trials one")
    labels = np.unique(arrays["stimulus"][~np.isnan(arrays["reward"])])
    if not 0 < len(labels) <= MOST_STIMULI:
        raise ValueError(
            f"by_stimulus found {len(labels)} stimuli with a reward; it takes 1 to {MOST_STIMULI}"
        )
    return labels
