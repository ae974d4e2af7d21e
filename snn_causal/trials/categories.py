"""Labels of any kind, such as the names of sessions or stimuli, as numbers."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..support.checks import choice, shown
from .layout import Alignment

MOST_CATEGORIES = 100  # of one covariate, each of which becomes a column


def cluster_codes(trials: xr.Dataset, cluster: Any) -> np.ndarray:
    """A whole number for each window's cluster.

    Parameters
    ----------
    trials : xarray.Dataset
        The windows to label.
    cluster : str or array_like
        The name of a variable or coordinate of the trials, or any hashable label for each window. A Series
        or DataArray is matched by its labels, and a DataArray may lie over replicates or windows alone.

    Returns
    -------
    numpy.ndarray
        int32 over (replicate, window): one code from 0 up for each label, and -1 where it is missing.

    Examples
    --------
    >>> trials = sc.as_trials(drive=[0.5, 1.5, 0.9], reward=[0, 1, 0], threshold=1)
    >>> cluster_codes(trials, ["monday", None, "friday"])
    array([[ 0, -1,  1]], dtype=int32)
    """
    if isinstance(cluster, str):
        cluster = trials[choice("cluster", cluster, map(str, trials.variables))]
        cluster = cluster if cluster.ndim else cluster.expand_dims("replicate")
    codes, _ = coded("cluster", cluster, Alignment.of_trials(trials, cluster, _objects(cluster).shape))
    return np.nan_to_num(codes, nan=-1).astype(np.int32)


def coded(field: str, given: Any, layout: Alignment) -> tuple[np.ndarray, np.ndarray]:
    """Over (replicate, window), each label's place among the distinct ones, or NaN; and those labels."""
    given = pd.Series(given) if isinstance(given, Mapping) else given
    labels = _objects(given)
    try:
        codes, distinct = pd.factorize(labels.ravel())
    except TypeError:
        raise TypeError(
            f"{field} is {shown(given)}; give one label a window, such as a name or number"
        ) from None
    blank = [code for code, label in enumerate(distinct) if isinstance(label, str) and not label.strip()]
    places = np.where(np.isin(codes, [-1, *blank]), np.nan, codes).reshape(labels.shape)
    return layout.per_window(field, places, given, repeat=True), distinct


def text_among(given: Any) -> list[str]:
    """The distinct labels that are text."""
    labels = _objects(given)
    if labels.dtype.kind not in "OUT":
        return []
    return list({label for label in labels.ravel().tolist() if isinstance(label, str)})


def indicators(name: Hashable, given: Any, layout: Alignment) -> dict[Hashable, np.ndarray]:
    """A covariate of text labels as columns of 0 and 1: one for each label but the first."""
    codes, labels = coded(f"covariates {name!r}", given, layout)
    present = np.unique(codes[~np.isnan(codes)]).astype(int)
    if len(present) > MOST_CATEGORIES:
        raise ValueError(
            f"covariates {name!r} has {len(present)} labels; give numbers, or at most {MOST_CATEGORIES}"
        )
    kept = present[1:] if len(present) > 1 else present
    return {f"{name}={labels[code]}": np.where(np.isnan(codes), np.nan, codes == code) for code in kept}


def _objects(given: Any) -> np.ndarray:
    """Labels as an array. In a list, 1 and "1" stay apart, and a tuple is one label."""
    if isinstance(given, list | tuple):
        if all(isinstance(label, Hashable) for label in given):
            return np.fromiter(given, object, len(given))
        return np.array(given, object)
    if np.ma.is_masked(given):
        return np.where(np.ma.getmaskarray(given), np.array(None), given.data)
    return np.asarray(given.magnitude if hasattr(type(given), "magnitude") else given)
