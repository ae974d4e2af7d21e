"""Horizons: how far beyond a window's start an outcome is summed."""

from typing import Any, NamedTuple

import numpy as np

from ..support.checks import shown
from .units import SCALES, measured

MOST_HORIZONS = 1000
LONGEST = 10**6  # windows


class Horizons(NamedTuple):
    """The horizons that a user asked for, in the order given."""

    windows: np.ndarray  # how many each spans, counting the spike's own
    times: np.ndarray  # as the results' coordinate shows them
    is_listed: bool  # whether the results get a dimension `horizon`


def in_seconds(field: str, given: Any) -> np.ndarray:
    """Times as plain numbers, from seconds, quantities, or text such as "20 ms"."""
    values, unit = measured(field, given)
    symbol, power = SCALES.get(unit or "s", (unit, 0))
    if symbol != "s":
        raise ValueError(f'{field} is {shown(given)}; give a time, in seconds or as text such as "20 ms"')
    return np.asarray(values, float) * 10.0**power


def window_length(window: Any) -> float:
    """The length that a user gives for the windows, in seconds."""
    seconds = in_seconds("window", window)
    if seconds.ndim or isinstance(window, bool) or not seconds > 0:
        raise ValueError(f'window is {shown(window)}; give one positive time, in seconds or such as "20 ms"')
    return float(f"{seconds:.15g}")


def checked_times(horizon: Any) -> np.ndarray:
    """One time, or a list of them, in seconds."""
    if isinstance(horizon, tuple | list):
        times = np.array([in_seconds("horizon", each) for each in horizon])
    else:
        times = in_seconds("horizon", horizon)
    if times.ndim > 1 or not 0 < times.size <= MOST_HORIZONS:
        raise ValueError(f"horizon is {shown(horizon)}; give one time, or a list of 1 to {MOST_HORIZONS}")
    return times


def horizons_of(horizon: Any, window: float | None) -> Horizons:
    """Check one time, or a list of them. Where the `window`'s length is unknown, they count windows."""
    times = checked_times(horizon)
    spans = np.atleast_1d(times) / (window or 1)
    windows = np.rint(spans)
    fits = (abs(spans - windows) < 1e-6 * windows) & (windows <= LONGEST)
    if window is None and (not fits.all() or _has_unit(horizon)):
        raise ValueError(
            f"horizon is {shown(horizon)}, but the windows' length is unknown; give as_trials a window,"
            " or give the horizon as a whole number of windows"
        )
    if not fits.all():
        raise ValueError(
            f"horizon is {shown(horizon)}; give whole windows of {window:g} s, from 1 to {LONGEST:,} of them"
        )
    if len(np.unique(windows)) < len(windows):
        raise ValueError(f"horizon is {shown(horizon)}; give each time once")
    return Horizons(windows.astype(int), times_of(windows, window), times.ndim == 1)


def times_of(windows: np.ndarray, window: float | None) -> np.ndarray:
    """Counts of windows as a coordinate in seconds, rounded so that `sel` finds 0.06 as it is typed."""
    return np.round(windows * (window or 1.0), 12)


def _has_unit(horizon: Any) -> bool:
    parts = horizon if isinstance(horizon, tuple | list) else [horizon]
    return any(measured("horizon", part).unit for part in parts)
