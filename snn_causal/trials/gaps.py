"""Rows that do not follow one another, as after some were dropped. Their labels show it."""

import json

import numpy as np
import xarray as xr

from .episodes import Episodes

GAP = 1.5  # times the usual step between two of a user's labels


def stretch_codes(trials: xr.Dataset) -> np.ndarray:
    """For each window, the number of its stretch of consecutive rows."""
    parted = np.zeros(trials.sizes.get("window", 1), bool)
    for name in ("window", "window_label"):
        labels = trials.variables.get(name)
        if labels is None or labels.dims != ("window",) or labels.dtype.kind not in "iuf" or labels.size < 2:
            continue
        steps = np.diff(labels.values.astype(float))
        rising = steps[steps > 0]
        if len(rising) > len(steps) / 2:  # other labels say nothing of time
            counts_rows = name == "window" and labels.dtype.kind != "f"
            parted[1:] |= (steps <= 0) | (steps > GAP * (1 if counts_rows else np.quantile(rising, 0.1)))
    return parted.cumsum(dtype=np.int32)


def whole_episodes(trials: xr.Dataset, codes: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """The episodes' codes, with −1 for one that has a gap, or fewer windows than were simulated."""
    start, stop = Episodes.of(codes)
    of_row = np.broadcast_to(stretches, codes.shape).ravel()
    is_whole = of_row[start] == of_row[stop - 1]
    if "phases" in trials.attrs:
        duration = sum(json.loads(trials.attrs["phases"]).values())
        is_whole &= stop - start >= round(duration / trials.attrs["window"])
    return np.where(is_whole, codes, -1)
