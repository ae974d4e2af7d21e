"""Trials from a file of any kind that the command line takes."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ..support.checks import choice
from .building import as_trials, numbers
from .categories import cluster_codes
from .columns import Wanted
from .formats import read_columns
from .horizons import window_length
from .outcomes import with_outcome
from .storage import load_trials
from .table import PER_WINDOW

ONE_COLUMN = ("reward", "stimulus", "cluster", "episode")
REUSED = ("cluster", "outcome")  # their columns may have another role too


class Request(NamedTuple):
    """What the command's options say about a file.

    Attributes
    ----------
    columns : dict
        For each field of `as_trials` that was given, and for `outcome`, patterns of column names.
    threshold : sequence of float
        One for all drives, or one for each.
    lag : int
        How many rows later a window's reward was recorded.
    decimal, sheet : str or None
        The decimal mark and a workbook's sheet, where the file leaves them in doubt.
    window : str, float or None
        The windows' length.
    """

    columns: Wanted
    threshold: Sequence[float]
    lag: int
    decimal: str | None
    sheet: str | None
    window: Any = None


def read_trials(path: Path, request: Request) -> xr.Dataset:
    """Trials from the requested columns of a file. Stored trials (.nc) need no request for any.

    Columns that are requested as `outcome` become a variable of that name.
    """
    if not path.is_file():
        raise FileNotFoundError(
            f"{path} is not a file; give a table, a workbook, or a .npz, .mat or .nc file"
        )
    if path.suffix.lower() == ".nc":
        return _stored(path, request)
    options = {**request.columns, "threshold": request.threshold}
    for field in ("drive", "reward", "threshold"):
        if not options.get(field):
            raise ValueError(
                f"--{field} is missing; a table needs --drive COL, --reward COL and --threshold X"
            )
    decimal = request.decimal and choice("decimal", request.decimal, (".", ","))
    found = read_columns(path, request.columns, decimal, request.sheet)
    roles = [name for field, each in found.items() if field not in REUSED for name in each]
    for name in roles:
        if roles.count(name) > 1:
            fields = " and ".join(field for field, each in found.items() if name in each)
            raise ValueError(f"column {name!r} is given as {fields}; give each column one role")
    given_fields = {field: _joined(field, each) for field, each in found.items()}
    outcome = given_fields.pop("outcome", None)
    trials = as_trials(**given_fields, threshold=request.threshold, window=request.window, lag=request.lag)
    return trials if outcome is None else with_outcome(trials, outcome)


def _only(field: str, names: Collection[str]) -> str:
    if len(names) > 1:
        raise ValueError(f"{field} names the columns {', '.join(names)}; give one")
    return next(iter(names))


def _joined(field: str, arrays: dict[str, np.ndarray]) -> Any:
    """One array where one was named that needs no label; otherwise, named columns."""
    if field in ONE_COLUMN or (len(arrays) == 1 and np.ndim(*arrays.values()) != 1):
        return arrays[_only(field, arrays)]
    named: dict[str, np.ndarray] = {}
    for name, array in arrays.items():
        if np.ndim(array) == 2:
            named |= {f"{name}[{place}]": column for place, column in enumerate(array.T)}
        else:
            named[name] = array
    if field == "spikes":  # they pair with the drives in order, whatever their names
        return np.moveaxis(numbers(field, list(named.values())), 0, -1)
    return named


def _stored(path: Path, request: Request) -> xr.Dataset:
    """Stored trials name their own variables; options may only repeat what the file says."""
    trials, threshold = load_trials(path), request.threshold
    differing = [
        field
        for field, names in request.columns.items()
        if field not in REUSED and (list(names) != [field] or field not in trials)
    ]
    if threshold and (
        len(threshold) not in (1, trials.threshold.size)
        or not np.allclose(threshold, trials.threshold.values, atol=0)
    ):
        differing.append("threshold")
    if request.lag and request.lag != trials.attrs.get("lag"):
        differing.append("lag")
    if request.window is not None:
        window = window_length(request.window)
        if not np.isclose(trials.attrs.setdefault("window", window), window, atol=0):
            differing.append("window")
    if differing:
        raise ValueError(
            f"--{differing[0]} does not apply to {path}, whose trials state their own; leave it out"
        )
    if "cluster" not in request.columns:
        return trials
    codes = cluster_codes(trials, _only("cluster", request.columns["cluster"]))
    reward = trials.reward.where(xr.DataArray(codes >= 0, dims=PER_WINDOW))
    return trials.assign(cluster=(PER_WINDOW, codes.clip(0)), reward=reward)
