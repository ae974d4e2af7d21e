"""The trials table, where simulators and estimators meet.

Trials are a plain `xarray.Dataset`:

    drive          (replicate, window, neuron)  peak of the reset-free drive; NaN where there is none
    threshold      (neuron)                     treated means drive > threshold; 0 for a margin
    spikes         (replicate, window, neuron)  spike count; NaN where it is missing
    trace          (replicate, window, neuron)  filtered spike train at the window's last step, in Hz
    peak_step      (replicate, window, neuron)  the step, from 1, at which the drive peaked; in long windows
    reward         (replicate, window)          what arrived in the window; NaN where it is missing
    episode        (replicate, window)          code shared by consecutive windows; -1 between episodes
    stimulus       (replicate, window)          whole-number label, or name
    cluster        (replicate, window)          whole-number code; windows that share one may be dependent
    common_noise   (replicate, window)          the shared noise's standardised sum over the window
    shared_spikes  (replicate, window)          shared events in the Poisson input
    eligibility    (replicate, window, neuron)  R-STDP eligibility, summed over input synapses
    bystander_margin (replicate, window, neuron)  drive less threshold of the neuron most like this one
                                                among those that were simulated but left out
    covariates     (replicate, window, covariate)
    connections    (connection, end)            source and target of each synapse, as `neuron` labels
    drive_problem  (neuron)                     why the source distrusts this drive (feedback, no
                                                usable margin), or empty

Only `drive`, `threshold` and `reward` are always there. `connections` may name neurons that were not
recorded. With no rows it says that no neuron reaches another; without it, all are taken to.
A `units` attribute of `drive`, `threshold` or `reward` names its unit. The coordinate `window_label` keeps
the numbers that labelled a user's rows, where they were not 0, 1, 2, ...
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from ..support.provenance import versions
from .gaps import stretch_codes, whole_episodes
from .units import Measured, converted, unit_of

PER_NEURON = ("replicate", "window", "neuron")
PER_WINDOW = ("replicate", "window")
DIMENSIONS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("drive", "spikes", "trace", "peak_step", "eligibility", "bystander_margin"), PER_NEURON),
    **dict.fromkeys(
        ("reward", "stimulus", "episode", "stretch", "cluster", "common_noise", "shared_spikes"), PER_WINDOW
    ),
    **dict.fromkeys(("threshold", "drive_problem"), ("neuron",)),
    "covariates": (*PER_WINDOW, "covariate"),
    "connections": ("connection", "end"),
}


def assemble(
    arrays: Mapping[str, np.ndarray], coords: Mapping[str, Any], settings: Mapping[str, Any]
) -> xr.Dataset:
    """Label arrays that already have the table's shapes. Nothing is copied."""
    counted = dict(zip(PER_NEURON, map(np.arange, arrays["drive"].shape), strict=True))
    units = {"trace": {"units": "Hz"}}
    return xr.Dataset(
        {name: (DIMENSIONS[name], values, units.get(name)) for name, values in arrays.items()},
        coords={**counted, **coords},
        attrs={**settings, "versions": versions()},
    )


def arrays_of(trials: xr.Dataset) -> dict[str, np.ndarray]:
    """The table's arrays in the table's shapes, also after `isel` or `transpose`.

    The threshold is in the drive's unit. Named stimuli become codes, which `stimulus_labels` turns back.
    Where rows are missing, `stretch` numbers the unbroken runs of rows, and broken episodes get −1.
    """
    if not isinstance(trials, xr.Dataset):
        raise TypeError(f"trials is a {type(trials).__name__}; give the result of simulate or as_trials")
    for name in ("drive", "threshold", "reward"):
        if name not in trials.variables:
            raise ValueError(f"trials have no {name}; make them with simulate or as_trials")
    arrays = {}
    for name, dimensions in DIMENSIONS.items():
        if name not in trials.variables:
            continue
        variable = trials.variables[name]
        if not set(variable.dims) <= set(dimensions):
            raise ValueError(f"trials' {name} lies over {variable.dims}; it must lie over {dimensions}")
        if variable.dims != dimensions:
            variable = variable.set_dims({each: trials.sizes.get(each, 1) for each in dimensions})
        arrays[name] = variable.values
    drive_unit, threshold_unit = unit_of(trials["drive"]), unit_of(trials["threshold"])
    if drive_unit and threshold_unit:
        arrays["threshold"] = converted(
            "threshold", Measured(arrays["threshold"], threshold_unit), drive_unit
        )
    if "stimulus" in arrays and arrays["stimulus"].dtype.kind in "OU":
        _, codes = np.unique(arrays["stimulus"], return_inverse=True)
        arrays["stimulus"] = codes.reshape(arrays["stimulus"].shape).astype(np.int32)
    if (stretches := stretch_codes(trials)).any():
        arrays["stretch"] = np.broadcast_to(stretches, arrays["reward"].shape)
    if "episode" in arrays:
        arrays["episode"] = whole_episodes(trials, arrays["episode"], stretches)
    return arrays


def stimulus_labels(trials: xr.Dataset, codes: np.ndarray) -> np.ndarray:
    """The user's own labels for stimuli that `arrays_of` gave as whole numbers.

    Parameters
    ----------
    trials : xarray.Dataset
        Trials with a stimulus.
    codes : numpy.ndarray
        Values of `arrays_of(trials)["stimulus"]`.

    Returns
    -------
    numpy.ndarray
        Their names, or the numbers themselves where the stimuli are numbered.

    Examples
    --------
    >>> trials = sc.as_trials(drive=[0.5, 1.5], reward=[0, 1], threshold=1, stimulus=["up", "down"])
    >>> stimulus_labels(trials, np.array([0, 1])).tolist()
    ['down', 'up']
    """
    stimulus = trials.variables["stimulus"]
    return np.unique(stimulus.values)[codes] if stimulus.dtype.kind in "OU" else codes


def labels_of(trials: xr.Dataset, dimension: str) -> np.ndarray:
    """The labels along a dimension, also where `isel` has left only one."""
    if dimension in trials.variables:
        return np.atleast_1d(trials.variables[dimension].values)
    return np.arange(trials.sizes.get(dimension, 1))
