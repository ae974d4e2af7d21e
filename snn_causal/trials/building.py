"""Trials from a user's own arrays."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..support.checks import shown, whole
from .categories import coded, indicators, text_among
from .episodes import delivered, episode_codes, spread_labels
from .horizons import window_length
from .layout import Alignment, LabelledAxis, axes_of
from .table import assemble
from .units import Measured, converted, measured, stacked


def as_trials(
    *,
    drive: Any,
    reward: Any,
    threshold: Any,
    spikes: Any = None,
    covariates: Any = None,
    stimulus: Any = None,
    cluster: Any = None,
    episode: Any = None,
    window: Any = None,
    lag: int = 0,
) -> xr.Dataset:
    """Make trials from arrays with one row a window, in time order.

    pandas and xarray inputs and dicts are matched to `drive` by their labels, and plain arrays by position.
    Units of Brian2, quantities, pint or a `units` attribute are converted to the drive's, or refused.
    NaN, None and masked values mean missing.

    Parameters
    ----------
    drive : array_like or dict
        The peak of the reset-free drive, over (window,), (window, neuron) or (replicate, window, neuron).
        A DataFrame's or dict's columns, or a DataArray's coordinate, name the neurons.
    reward : array_like
        Over (window,), or (replicate, window).
    threshold : float, array_like or dict
        One number, or one a neuron. Treated means drive > threshold. It has a unit, as in "-50 mV",
        if the drive has one.
    spikes : array_like or dict, optional
        Shaped as `drive`: booleans, 0/1 or counts.
    covariates : array_like or dict, optional
        Columns that no neuron can have caused, for `adjust=True`. A column may hold text labels.
    stimulus : array_like, optional
        A whole number or a name for each window.
    cluster : array_like, optional
        Any label for each window, such as its session's name. Windows that share one need not be
        independent. A window with no label is missing.
    episode : array_like, optional
        Any label for each window, shared by the consecutive windows of one trial of a task. Their numbers
        may differ. If the rows of every episode hold just one reward, repeated or given once with the rest
        missing, it is stored in the episode's last row, and 0 in the others. Otherwise each row's reward is
        what arrived in it.
    window : time, optional
        The windows' length: seconds, a quantity, or text such as "20 ms". Without it, horizons and times
        count windows.
    lag : int, default 0
        Window t's reward was recorded in row t + lag.

    Returns
    -------
    xarray.Dataset
        The trials, for `estimate` and `save_trials`.

    Examples
    --------
    >>> drive = {"a": [-52.0, -47.5], "b": [-58.0, -51.0]}
    >>> trials = sc.as_trials(drive=drive, reward=[0, 1], threshold={"b": -55, "a": -50})
    >>> trials.threshold.values
    array([-50., -55.])
    """
    reward, threshold, stimulus = map(series_if_dict, (reward, threshold, stimulus))
    layout, drives = _drives(drive, reward, threshold)
    coords = _coordinates(layout)
    _name_lone_neuron(drive, threshold, layout)
    rewards = measured("reward", reward)
    arrays = {
        "drive": drives.values,
        "threshold": _thresholds(threshold, drives.unit, layout),
        "reward": realigned(layout.per_window("reward", rewards.values, reward), lag),
    }
    if spikes is not None:
        counts = _counts(spikes, layout)
        arrays["drive"] = _missing_where(np.isnan(counts), arrays["drive"])
        arrays["spikes"] = _missing_where(np.isnan(counts), _whole("spikes", counts, 0, np.int16))
    sessions = None if cluster is None else coded("cluster", cluster, layout)[0]
    if episode is not None:
        arrays["episode"] = episode_codes(*coded("episode", episode, layout), sessions)
        arrays["reward"] = delivered(arrays["reward"], arrays["episode"])
        arrays["reward"] = _missing_where(arrays["episode"] < 0, arrays["reward"])
    if stimulus is not None:
        arrays["stimulus"], unlabelled = _stimuli(stimulus, layout)
        if episode is not None:
            arrays["stimulus"], unlabelled = spread_labels(arrays["stimulus"], unlabelled, arrays["episode"])
        arrays["reward"] = _missing_where(unlabelled, arrays["reward"])
    if sessions is not None:
        arrays["cluster"] = _whole("cluster", sessions, 0, np.int32)
        arrays["reward"] = _missing_where(np.isnan(sessions), arrays["reward"])
    if covariates is not None:
        arrays["covariates"], coords["covariate"] = _covariates(covariates, layout)
    trials = assemble(
        arrays, coords, {"lag": int(lag)} | ({} if window is None else {"window": window_length(window)})
    )
    for name, unit in (("drive", drives.unit), ("threshold", drives.unit), ("reward", rewards.unit)):
        if unit:
            trials[name].attrs["units"] = unit
    return trials


def realigned(reward: np.ndarray, lag: int) -> np.ndarray:
    """Each window's own reward, where it was recorded `lag` windows later. The last ones are NaN."""
    windows = reward.shape[-1]
    lag = whole("lag", lag, 0, max(windows - 1, 0))
    aligned = np.full(reward.shape, np.nan)
    aligned[..., : windows - lag] = reward[..., lag:]
    return aligned


def numbers(field: str, values: Any) -> np.ndarray:
    """Real numbers as floats in one unit, with NaN for what is missing. Infinities are refused."""
    return measured(field, values).values


def series_if_dict(given: Any) -> Any:
    """A dict of single values is a Series. Its values stay objects, so that they keep their units."""
    if not isinstance(given, Mapping):
        return given
    return pd.Series(np.fromiter(given.values(), object, len(given)), list(given))


def _columns(field: str, given: Any) -> dict[Hashable, Any]:
    """The columns of a DataFrame, dict or Dataset."""
    column_labels(field, list(given))
    return {name: series_if_dict(column) for name, column in given.items()}


def column_labels(field: str, names: list[Hashable]) -> np.ndarray:
    """Columns' names as a coordinate: all whole numbers, or else all text."""
    if len(set(map(str, names))) < len(names) or not names:
        raise ValueError(f"{field} has the columns {shown(names)}; give one or more, with distinct names")
    numbered = all(isinstance(name, int | np.integer) for name in names)
    return np.array(names if numbered else list(map(str, names)))


def with_axes(field: str, given: Any) -> tuple[Measured, list[LabelledAxis]]:
    """An input as one array. A dict's columns are matched to its longest, and lie along a last axis."""
    if not isinstance(given, Mapping):
        found = measured(field, given)
        return found, axes_of(given, found.values.ndim)
    columns = _columns(field, given)
    parts = [with_axes(f"{field} {name!r}", column) for name, column in columns.items()]
    longest, axes = max(parts, key=lambda part: (part[0].values.size, any(map(_is_labelled, part[1]))))
    if len(axes) in (1, 2) and any(map(_is_labelled, axes)):
        layout = Alignment.of([*axes, LabelledAxis("neuron")], (*longest.values.shape, 1), None, None)
        for place, (name, (part, own_axes)) in enumerate(zip(columns, parts, strict=True)):
            values = layout.arranged(f"{field} {name!r}", part.values, own_axes, "neuron")
            parts[place] = Measured(values.reshape(values.shape[2 - len(axes) : 2]), part.unit), own_axes
        axes = sorted(axes, key=lambda axis: layout.roles.get(axis.name) == "window")
    return stacked(field, [part for part, _ in parts], -1), [
        *axes,
        LabelledAxis("neuron", pd.Index(list(columns))),
    ]


def _is_labelled(axis: LabelledAxis) -> bool:
    return axis.name is not None or axis.labels is not None


def _drives(drive: Any, reward: Any, threshold: Any) -> tuple[Alignment, Measured]:
    """The drive's layout, and its values over (replicate, window, neuron)."""
    (values, unit), axes = with_axes("drive", drive)
    if not 1 <= values.ndim <= 3 or values.size == 0:
        raise ValueError(f"drive has shape {values.shape}; give (window,) or (window, neuron), not empty")
    layout = Alignment.of(axes, values.shape, reward, threshold)
    return layout, Measured(layout.arranged("drive", values, axes, "neuron"), unit)


def _coordinates(layout: Alignment) -> dict[str, Any]:
    """The drive's labels that the trials keep. Labels given later are matched to `window_label`."""
    coords: dict[str, Any] = {}
    if "neuron" in layout.labels:
        coords["neuron"] = column_labels("drive", layout.labels["neuron"].tolist())
    if "replicate" in layout.labels and layout.labels["replicate"].is_unique:
        coords["replicate"] = column_labels("drive", layout.labels["replicate"].tolist())
    windows = layout.labels.get("window")
    if (
        windows is not None
        and windows.dtype.kind in "iuf"
        and not windows.equals(pd.RangeIndex(len(windows)))
    ):
        coords["window_label"] = ("window", np.asarray(windows))
    return coords


def _name_lone_neuron(drive: Any, threshold: Any, layout: Alignment) -> None:
    """One neuron taken from a table still has its name, by which it finds its own among many thresholds."""
    names = [drive.name] if isinstance(drive, pd.Series | xr.DataArray) else []
    if isinstance(drive, xr.DataArray):
        names += [coord.item() for coord in drive.coords.values() if not coord.dims]
    for axis in axes_of(threshold, 0):
        own = [name for name in names if axis.labels is not None and name in axis.labels]
        if len(own) == 1 and layout.sizes["neuron"] == 1:
            layout.labels.setdefault("neuron", pd.Index(own))


def _thresholds(threshold: Any, unit: str | None, layout: Alignment) -> np.ndarray:
    values, neurons = converted("threshold", measured("threshold", threshold), unit), layout.sizes["neuron"]
    if values.ndim == 1:
        values = layout.per_neuron("threshold", values, axes_of(threshold, 1)[0].labels)
    if values.shape not in ((), (1,), (neurons,)) or np.isnan(values).any():
        raise ValueError(f"threshold is {shown(threshold)}; give one number, or one a neuron ({neurons})")
    return np.broadcast_to(values, neurons).astype(np.float64)


def _counts(spikes: Any, layout: Alignment) -> np.ndarray:
    (counts, unit), axes = with_axes("spikes", spikes)
    if unit:
        raise ValueError(f"spikes has the unit {unit}; give the number of spikes in each window")
    return layout.arranged("spikes", counts, axes, "neuron")


def _stimuli(stimulus: Any, layout: Alignment) -> tuple[np.ndarray, np.ndarray]:
    """Each window's stimulus, as a name or a whole number, and whether it has none."""
    if not text_among(stimulus):
        labels = layout.per_window("stimulus", numbers("stimulus", stimulus), stimulus, repeat=True)
        return _whole("stimulus", labels, -(2**31), np.int32), np.isnan(labels)
    codes, distinct = coded("stimulus", stimulus, layout)
    names = np.array([*map(str, distinct), ""])
    return names[np.nan_to_num(codes, nan=-1).astype(int)], np.isnan(codes)


def _covariates(covariates: Any, layout: Alignment) -> tuple[np.ndarray, np.ndarray]:
    """Their values over (replicate, window, covariate), and their names. Each keeps its own unit."""
    if not isinstance(covariates, Mapping | pd.DataFrame) and text_among(covariates):
        covariates = {getattr(covariates, "name", None) or "label": covariates}
    if not isinstance(covariates, Mapping | pd.DataFrame):
        (values, _), axes = with_axes("covariates", covariates)
        table = layout.arranged("covariates", values, axes, repeat=True)
        labels = dict(axes).get("covariate")
        return table, np.arange(table.shape[2]) if labels is None else column_labels(
            "covariates", list(labels)
        )
    columns: dict[Hashable, np.ndarray] = {}
    for name, column in _columns("covariates", covariates).items():
        field, texts = f"covariates {name!r}", pd.Series(text_among(column), dtype=object)
        if len(texts) and pd.to_numeric(texts, errors="coerce").isna().all():
            columns |= indicators(name, column, layout)
        else:
            columns[name] = layout.per_window(field, numbers(field, column), column, repeat=True)
    names = column_labels("covariates", list(columns))
    return np.stack(list(columns.values()), axis=-1), names


def _whole(field: str, values: np.ndarray, low: int, dtype: type) -> np.ndarray:
    """Whole numbers, with 0 for the missing ones."""
    values, high = np.nan_to_num(values), np.iinfo(dtype).max
    wrong = (values != np.rint(values)) | (values < low) | (values > high)
    if wrong.any():
        raise ValueError(f"{field} holds {values[wrong][0]:g}; give whole numbers from {low} to {high}")
    return values.astype(dtype)


def _missing_where(missing: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.where(missing, np.nan, values) if missing.any() else values
