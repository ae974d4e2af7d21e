"""Trials from a user's own arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..support.checks import shown, whole
from .table import assemble


def as_trials(
    *,
    drive: Any,
    reward: Any,
    threshold: Any,
    spikes: Any = None,
    covariates: Any = None,
    stimulus: Any = None,
    lag: int = 0,
) -> xr.Dataset:
    """Trials from arrays with one row a window, in time order. NaN and masked values mean missing.

    drive       (window,), (window, neuron) or (replicate, window, neuron). A DataFrame's or
                dict's columns name the neurons.
    reward      (window,), or (replicate, window).
    threshold   One number, or one a neuron. Treated means drive > threshold.
    spikes      Shaped as `drive`: booleans, 0/1 or counts.
    covariates  Columns that no neuron can have caused, for `adjust=True`: an array, DataFrame or dict.
    stimulus    A whole-number label for each window.
    lag         Window t's reward was recorded in row t + lag.
    """
    if getattr(drive, "dim", None) != getattr(threshold, "dim", None):
        raise ValueError(f"threshold is {shown(threshold)}, in other units than drive; give both the same")
    drives, neurons = _columns("drive", drive)
    if not 1 <= drives.ndim <= 3 or drives.size == 0:
        raise ValueError(f"drive has shape {drives.shape}; give (window,) or (window, neuron), not empty")
    rows = drives.shape[:2] if drives.ndim == 3 else drives.shape[:1]
    drives = _table("drive", drives, rows)
    arrays = {"drive": drives, "threshold": _thresholds(threshold, drives.shape[2])}
    arrays["reward"] = realigned(_table("reward", numbers("reward", reward), rows, 1)[..., 0], lag)
    coords = {} if neurons is None else {"neuron": neurons}
    if spikes is not None:
        counts = _table("spikes", _columns("spikes", spikes)[0], rows, drives.shape[2])
        arrays["drive"] = _missing_where(np.isnan(counts), drives)
        arrays["spikes"] = _whole("spikes", counts, 0, np.int16)
    if stimulus is not None:
        labels = _table("stimulus", numbers("stimulus", stimulus), rows, 1)[..., 0]
        arrays["reward"] = _missing_where(np.isnan(labels), arrays["reward"])
        arrays["stimulus"] = _whole("stimulus", labels, -(2**31), np.int32)
    if covariates is not None:
        values, names = _columns("covariates", covariates)
        arrays["covariates"] = _table("covariates", values, rows)
        coords["covariate"] = np.arange(arrays["covariates"].shape[2]) if names is None else names
    return assemble(arrays, coords, {"lag": int(lag)})


def realigned(reward: np.ndarray, lag: int) -> np.ndarray:
    """Each window's own reward, where it was recorded `lag` windows later. The last ones are NaN."""
    windows = reward.shape[-1]
    lag = whole("lag", lag, 0, max(windows - 1, 0))
    aligned = np.full(reward.shape, np.nan)
    aligned[..., : windows - lag] = reward[..., lag:]
    return aligned


def numbers(field: str, values: Any) -> np.ndarray:
    """Real numbers as floats, with NaN for what is missing. Infinities are refused."""
    try:
        if isinstance(values, pd.Series | pd.DataFrame):
            values = values.to_numpy(na_value=np.nan)
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError
        array = array.astype(np.float32 if array.dtype == np.float32 else np.float64, copy=False)
    except (TypeError, ValueError):
        raise TypeError(f"{field} is {shown(values)}; give a rectangular array of real numbers") from None
    if np.ma.is_masked(values):
        array = _missing_where(np.ma.getmaskarray(values), array)
    infinite = np.isinf(array)
    if infinite.any():
        place = np.argwhere(infinite)[0].tolist()
        raise ValueError(f"{field}{place or ''} is infinite; give finite numbers, or NaN for a missing one")
    return array


def _columns(field: str, values: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """The numbers, and the columns' names where they have names."""
    if not isinstance(values, Mapping | pd.DataFrame):
        return numbers(field, values), None
    names = list(values)
    if len(set(map(str, names))) < len(names) or not names:
        raise ValueError(f"{field} has the columns {shown(names)}; give one or more, with distinct names")
    columns = [numbers(f"{field} {name!r}", values[name]) for name in names]
    if len({column.shape for column in columns}) > 1:
        raise ValueError(
            f"{field}'s columns have lengths {shown([c.size for c in columns])}; make them equal"
        )
    numbered = all(isinstance(name, int | np.integer) for name in names)
    return np.stack(columns, axis=-1), np.array(names if numbered else list(map(str, names)))


def _table(field: str, values: np.ndarray, rows: tuple[int, ...], columns: int | None = None) -> np.ndarray:
    """`values` over (replicate, window, column)."""
    table = values[..., None] if values.ndim == len(rows) else values
    if table.shape[:-1] != rows or columns not in (None, table.shape[-1]):
        wanted = rows if columns == 1 else (*rows, columns or "columns")
        raise ValueError(
            f"{field} has shape {values.shape}; to match drive it needs {wanted}, a row a window"
        )
    return table if len(rows) == 2 else table[None]


def _thresholds(threshold: Any, neurons: int) -> np.ndarray:
    values = numbers("threshold", threshold)
    if values.shape not in ((), (1,), (neurons,)) or np.isnan(values).any():
        raise ValueError(f"threshold is {shown(threshold)}; give one number, or one a neuron ({neurons})")
    return np.broadcast_to(values, neurons).astype(np.float64)


def _whole(field: str, values: np.ndarray, low: int, dtype: type) -> np.ndarray:
    """Whole numbers, with 0 for the missing ones."""
    values, high = np.nan_to_num(values), np.iinfo(dtype).max
    wrong = (values != np.rint(values)) | (values < low) | (values > high)
    if wrong.any():
        raise ValueError(f"{field} holds {values[wrong][0]:g}; give whole numbers from {low} to {high}")
    return values.astype(dtype)


def _missing_where(missing: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.where(missing, np.nan, values) if missing.any() else values
