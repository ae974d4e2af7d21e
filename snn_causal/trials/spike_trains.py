"""Spike times as the objects of Neo and pynapple, which are optional."""

from importlib import import_module
from typing import Any

import numpy as np
import xarray as xr

from ..support.checks import whole
from .table import labels_of


def _trains(trials: xr.Dataset, replicate: int) -> dict[int, np.ndarray]:
    if not isinstance(trials, xr.Dataset) or "spike_time" not in trials:
        raise ValueError("the trials have no spike times; simulate them with spike_times=True")
    replicates = labels_of(trials, "replicate")
    if whole("replicate", replicate) not in replicates:
        raise ValueError(
            f"replicate is {replicate}; the trials have {replicates.min()} to {replicates.max()}"
        )
    own = trials.spike_replicate.values == replicate
    neurons, times = trials.spike_neuron.values[own], trials.spike_time.values[own]
    order = np.argsort(neurons, kind="stable")
    kept = labels_of(trials, "neuron")
    starts, stops = (np.searchsorted(neurons[order], kept, side) for side in ("left", "right"))  # type: ignore[call-overload]
    return {
        int(neuron): times[order[start:stop]] for neuron, start, stop in zip(kept, starts, stops, strict=True)
    }


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError:
        raise ModuleNotFoundError(f"{name} is not installed; install it, or the extra [trains]") from None


def to_neo(trials: xr.Dataset, replicate: int = 0) -> list[Any]:
    """One replicate's spikes as Neo spike trains.

    Parameters
    ----------
    trials : xarray.Dataset
        From `simulate(..., spike_times=True)`.
    replicate : int
        Its label.

    Returns
    -------
    list of neo.SpikeTrain
        One a neuron, annotated with its `neuron` and `layer`.

    Examples
    --------
    >>> trials = sc.simulate(sc.presets.two_neuron(), duration=1, spike_times=True, progress=False)
    >>> [train.annotations["neuron"] for train in sc.to_neo(trials)]
    [0, 1]
    """
    trains, neo = _trains(trials, replicate), _library("neo")
    return [
        neo.SpikeTrain(times, t_stop=trials.attrs["duration"], units="s", neuron=neuron, layer=str(layer))
        for (neuron, times), layer in zip(trains.items(), np.atleast_1d(trials.layer), strict=True)
    ]


def to_pynapple(trials: xr.Dataset, replicate: int = 0) -> Any:
    """One replicate's spikes as a pynapple group.

    Parameters
    ----------
    trials : xarray.Dataset
        From `simulate(..., spike_times=True)`.
    replicate : int
        Its label.

    Returns
    -------
    pynapple.TsGroup
        By neuron, with `layer` as metadata.

    Examples
    --------
    >>> trials = sc.simulate(sc.presets.two_neuron(), duration=1, spike_times=True, progress=False)
    >>> len(sc.to_pynapple(trials))
    2
    """
    trains, nap = _trains(trials, replicate), _library("pynapple")
    span = nap.IntervalSet(0, trials.attrs["duration"])
    layers = dict(zip(trains, np.atleast_1d(trials.layer), strict=True))
    series = {neuron: nap.Ts(trains[neuron], time_support=span) for neuron in sorted(trains)}
    return nap.TsGroup(series, time_support=span, metadata={"layer": [str(layers[each]) for each in series]})
