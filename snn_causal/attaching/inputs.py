"""Checks of what the user hands to a recorder."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..model.reward import evaluate_reward
from ..support.checks import shown
from ..trials import realigned
from ..trials.building import numbers


def chosen_neurons(neurons: Any, size: int) -> np.ndarray:
    if neurons is None:
        return np.arange(size)
    chosen = np.atleast_1d(np.arange(size)[neurons] if isinstance(neurons, slice) else neurons)
    if chosen.ndim > 1 or chosen.dtype.kind not in "iu" or not chosen.size:
        raise TypeError(f"neurons is {shown(neurons)}; give a list of one or more indices")
    if chosen.min() < 0 or chosen.max() >= size or len(np.unique(chosen)) < len(chosen):
        raise ValueError(f"neurons is {shown(neurons)}; give distinct indices from 0 to {size - 1}")
    return chosen.astype(np.intp)


def _in_time_order(given: Any) -> Any:
    """Values that are labelled with distinct numbers or times go by those, however they were sorted since."""
    if not isinstance(given, pd.Series | xr.DataArray) or given.ndim != 1:
        return given
    labels = given.index if isinstance(given, pd.Series) else given.get_index(given.dims[0])
    if labels.dtype.kind not in "iufmM" or not labels.is_unique:
        return given
    return (given.iloc if isinstance(given, pd.Series) else given)[labels.argsort()]


def reward_and_stimulus(
    recorded: dict[str, np.ndarray], reward: Any, stimulus: Any, lag: int, start: float, window: float
) -> dict[str, np.ndarray]:
    """Both over (replicate, window). With no reward, it is missing in every window."""
    windows = recorded["drive"].shape[1]

    def row(field: str, given: Any) -> np.ndarray:
        values = numbers(field, _in_time_order(given))
        if values.shape != (windows,):
            raise ValueError(
                f"{field} has shape {values.shape}; give one value for each of the {windows} whole windows"
                f" from {start:g} s to {start + windows * window:g} s"
            )
        return values[None]

    arrays = {}
    if stimulus is not None:
        labels = row("stimulus", stimulus)
        if (wrong := (labels != np.rint(labels)) | (np.abs(labels) >= 2**31)).any():
            raise ValueError(
                f"stimulus holds {labels[wrong][0]:g}; give a whole-number label for each window"
            )
        arrays["stimulus"] = labels.astype(np.int32)
    if callable(reward):
        summaries = {"trace": recorded["trace"], "spikes": recorded["spikes"], **arrays}
        reward = evaluate_reward(reward, summaries)[0]
    return {
        **arrays,
        "reward": realigned(row("reward", np.full(windows, np.nan) if reward is None else reward), lag),
    }
