"""`bias_variance`: how far estimates fall from a known truth, and why."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from ..support.checks import choice, number, shown, whole
from ..support.progress import progress_bar
from ..support.provenance import versions
from ..trials.table import DIMENSIONS, arrays_of, labels_of
from ..trials.units import in_drive_units
from .arrays import estimate_arrays
from .methods import Options


def bias_variance(
    trials: xr.Dataset,
    truth: Any,
    bandwidths: Sequence[float] | np.ndarray | None = None,
    orders: Sequence[int] = (0, 1),
    windows: Sequence[int] | np.ndarray | None = None,
    *,
    kernel: str = "triangular",
    adjust: bool = False,
    against: str = "at_threshold",
    threads: int | None = None,
) -> xr.Dataset:
    """Split the discontinuity's squared error over replicates: mse = bias_squared + variance.

    Parameters
    ----------
    trials : xarray.Dataset
        With many replicates; 50 serve well.
    truth : xarray.Dataset or array_like
        The result of `true_effect`, or one number a neuron.
    bandwidths : sequence of float, optional
        By default, ten from 0.01 to 1. The automatic bandwidth is always tried too.
    orders : sequence of int
        Of the local polynomial.
    windows : sequence of int, optional
        How many of each replicate's first windows to use. By default, all.
    kernel, adjust, threads
        As for `estimate`.
    against : {"at_threshold", "average"}
        Which variable of `truth` is the target.

    Returns
    -------
    xarray.Dataset
        `mean`, `bias`, `bias_squared`, `variance`, `mse`, `coverage` and `n_estimates` over (order, windows,
        bandwidth, neuron). The same names with `auto_` before them are for the automatic bandwidth, whose
        median is `auto_bandwidth`. No check withholds an estimate here; replicates with too few windows for
        a fit are left out, and `n_estimates` counts the rest.

    Examples
    --------
    >>> runs = sc.simulate(sc.presets.two_neuron(), duration=20, replicates=10, progress=False)
    >>> sc.bias_variance(runs, [5.53, -3.61], bandwidths=[0.1, 0.3]).mse.dims
    ('order', 'windows', 'bandwidth', 'neuron')
    """
    arrays, neurons = arrays_of(trials), labels_of(trials, "neuron")
    replicates, length, _ = arrays["drive"].shape
    if replicates < 2:
        raise ValueError(
            f"trials have {replicates} replicate; a variance needs at least 2, and 50 serve well"
        )
    target = _target(truth, against, neurons)
    bandwidths = in_drive_units("bandwidths", bandwidths, trials)
    widths = [
        number("bandwidths", each) for each in _listed("bandwidths", bandwidths, np.geomspace(0.01, 1, 10))
    ]
    degrees = [whole("orders", each, 0, 2) for each in _listed("orders", orders, (0, 1))]
    lengths = [whole("windows", each, 1, length) for each in _listed("windows", windows, [length])]
    cases = [
        (Options(order=order, kernel=kernel, bandwidth=width, adjust=adjust, check=False), count)
        for order, count, width in product(degrees, lengths, [*widths, None])
    ]
    summaries = []
    with progress_bar("Estimating", len(cases)) as advance:
        for options, count in cases:
            first = {
                name: each[:, :count] if "window" in DIMENSIONS[name] else each
                for name, each in arrays.items()
            }
            lag = int(trials.attrs.get("lag", 0))
            found = estimate_arrays(first, options, group=1, neurons=neurons, lag=lag, threads=threads)
            summaries.append(_summary(found, target))
            advance(1)
    variables: dict[str, Any] = {"truth": ("neuron", target)}
    for name in summaries[0]:
        values = np.reshape(
            [each[name] for each in summaries], (len(degrees), len(lengths), -1, len(neurons))
        )
        variables[f"auto_{name}"] = (("order", "windows", "neuron"), values[:, :, -1])
        if name != "bandwidth":
            variables[name] = (("order", "windows", "bandwidth", "neuron"), values[:, :, :-1])
    return xr.Dataset(
        variables,
        {"order": degrees, "windows": lengths, "bandwidth": widths, "neuron": neurons},
        {**trials.attrs, "kernel": kernel, "adjust": int(adjust), "against": against, "versions": versions()},
    )


def _listed(field: str, values: Any, default: Any) -> list[Any]:
    listed = np.ravel(default if values is None else values).tolist()
    if not listed or len(set(listed)) < len(listed):
        raise ValueError(f"{field} is {shown(values)}; give one or more distinct values")
    return listed


def _target(truth: Any, against: str, neurons: np.ndarray) -> np.ndarray:
    choice("against", against, ("at_threshold", "average"))
    if isinstance(truth, xr.Dataset):
        truth = truth[choice("against", against, map(str, truth.data_vars))]
    if isinstance(truth, xr.DataArray) and "neuron" in truth.indexes:
        truth = truth.reindex(neuron=neurons)
    target = np.atleast_1d(np.asarray(truth, np.float64))
    if target.shape != neurons.shape:
        raise ValueError(
            f"truth has shape {target.shape}; give one number for each of {len(neurons)} neurons"
        )
    return target


def _summary(found: dict[str, np.ndarray], target: np.ndarray) -> dict[str, np.ndarray]:
    """Statistics over the replicates that gave an estimate; NaN where fewer than two did."""
    given = np.isfinite(found["effect"])
    count = given.sum(axis=0)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.where(given, values, 0).sum(axis=0) / np.where(count > 1, count, np.nan)

    centre = mean(found["effect"])
    bias, variance = centre - target, mean((found["effect"] - centre) ** 2)
    covered = (found["ci_low"] <= target) & (target <= found["ci_high"])
    return {
        "mean": centre,
        "bias": bias,
        "bias_squared": bias**2,
        "variance": variance,
        "mse": bias**2 + variance,
        "coverage": np.where(np.isnan(target), np.nan, mean(covered)),
        "n_estimates": count,
        "bandwidth": np.median(found["bandwidth_above"], axis=0),
    }
