"""Trials from a file of any kind that the command line takes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..support.checks import choice
from .building import as_trials, numbers
from .columns import read_archive, read_text
from .storage import load_trials

SPREADSHEETS = (".xls", ".xlsx", ".ods", ".numbers")


def read_trials(
    path: Path, columns: dict[str, Sequence[str]], threshold: Sequence[float], lag: int, decimal: str | None
) -> xr.Dataset:
    """`columns` maps the fields of `as_trials` to patterns of column names. Our netCDF needs none."""
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not a file; give a CSV, TSV, NPZ or netCDF file")
    suffix = path.suffix.lower()
    if suffix in SPREADSHEETS:
        raise ValueError(f"{path} is a workbook; save the sheet as 'CSV UTF-8'")
    if suffix == ".nc":
        return _stored(path, columns, threshold, lag)
    for field, given in (
        ("drive", columns.get("drive")),
        ("reward", columns.get("reward")),
        ("threshold", threshold),
    ):
        if not given:
            raise ValueError(
                f"--{field} is missing; a table needs --drive COL, --reward COL and --threshold X"
            )
    decimal = decimal and choice("decimal", decimal, (".", ","))
    found = read_archive(path, columns) if suffix == ".npz" else read_text(path, columns, decimal)
    roles = [name for each in found.values() for name in each]
    for name in roles:
        if roles.count(name) > 1:
            fields = " and ".join(field for field, each in found.items() if name in each)
            raise ValueError(f"column {name!r} is given as {fields}; give each column one role")
    given_fields = {field: _joined(field, each) for field, each in found.items()}
    return as_trials(**given_fields, threshold=threshold, lag=lag)


def _joined(field: str, arrays: dict[str, np.ndarray]) -> Any:
    """One array where one was named that needs no label; otherwise, named columns."""
    first = next(iter(arrays.values()))
    if field in ("reward", "stimulus") and len(arrays) > 1:
        raise ValueError(f"{field} names the columns {', '.join(arrays)}; give one")
    if field in ("reward", "stimulus") or (len(arrays) == 1 and np.ndim(first) != 1):
        return first
    named: dict[str, np.ndarray] = {}
    for name, values in arrays.items():
        array = numbers(f"{field} {name!r}", values)
        named |= (
            {name: array} if array.ndim != 2 else {f"{name}[{at}]": each for at, each in enumerate(array.T)}
        )
    return named


def _stored(
    path: Path, columns: dict[str, Sequence[str]], threshold: Sequence[float], lag: int
) -> xr.Dataset:
    """Stored trials name their own variables; options may only repeat what the file says."""
    trials = load_trials(path)
    differing = [field for field, names in columns.items() if list(names) != [field] or field not in trials]
    if threshold and (
        len(threshold) not in (1, trials.threshold.size)
        or not np.allclose(threshold, trials.threshold.values, atol=0)
    ):
        differing.append("threshold")
    if lag and lag != trials.attrs.get("lag"):
        differing.append("lag")
    if differing:
        raise ValueError(
            f"--{differing[0]} does not apply to {path}, whose trials state their own; leave it out"
        )
    return trials
