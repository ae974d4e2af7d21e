"""Results on disk: versioned netCDF, and CSV that is safe to open in a spreadsheet."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import xarray as xr

from ..support.checks import require_memory, shown
from ..support.files import atomic
from .table import arrays_of

FilePath = str | os.PathLike[str]
TRIALS = ("snn_causal.trials", 1)


def save_dataset(
    dataset: xr.Dataset, path: FilePath, name: str, version: int, overwrite: bool = False
) -> None:
    """Write netCDF atomically, marked with a format's name and version.

    netCDF has no booleans or None: such attributes become 0 or 1, or are left out.
    """
    marked = dataset.drop_encoding()
    marked.attrs = {
        **{key: _storable(value) for key, value in dataset.attrs.items() if value is not None},
        "format": name,
        "format_version": version,
    }
    # HDF5 does not survive a failed write, so it writes to memory and Python writes to disk.
    # `to_netcdf` would ask any Dask cluster in this process for a lock, which fails for a buffer.
    content = io.BytesIO()
    with xr.backends.H5NetCDFStore.open(content, mode="w", lock=False) as store:
        marked.dump_to_store(store)
    with atomic(path, overwrite) as scratch:
        scratch.write_bytes(content.getbuffer())


def _storable(value: object) -> object:
    return int(value) if isinstance(value, bool) else value


def load_dataset(path: FilePath, name: str, version: int) -> xr.Dataset:
    """Read into memory what `save_dataset` wrote. A damaged file or another format is a ValueError."""
    with Path(path).open("rb") as file:
        with damage_named(path, "netCDF-4"):
            stored = xr.open_dataset(
                file,
                engine="h5netcdf",
                decode_times=False,
                decode_timedelta=False,
                create_default_indexes=False,
            )
        with stored:
            found, found_version = (stored.attrs.pop(key, None) for key in ("format", "format_version"))
            if str(found) != name:
                raise ValueError(f"{path} has the format {shown(found)}; give a file saved as {name}")
            if str(found_version) != str(version):
                raise ValueError(f"{path} has format version {found_version}; use the release that wrote it")
            refuse_oversized(path, stored.nbytes)
            with damage_named(path, "netCDF-4"):
                stored.load()
    coords = {key: coord.variable for key, coord in stored.coords.items()}
    variables = {key: array.variable for key, array in stored.data_vars.items()}
    return xr.Dataset(variables, coords, stored.attrs).drop_encoding()


@contextmanager
def damage_named(path: FilePath, kind: str, remedy: str = "write it again") -> Iterator[None]:
    """Turn a library's error about a damaged file, which may be of any type, into one message."""
    try:
        yield
    except MemoryError, PermissionError:
        raise
    except Exception as error:
        raise ValueError(f"{path} is damaged or is not {kind}; {remedy}") from error


def refuse_oversized(path: FilePath, size: int) -> None:
    """Raise before reading a file whose contents would not fit in the free memory."""
    require_memory(size, f"reading {path}", "split it")


def save_trials(trials: xr.Dataset, path: FilePath, overwrite: bool = False) -> None:
    """Write trials atomically, as netCDF-4 with a format name and version.

    Parameters
    ----------
    trials : xarray.Dataset
        From `simulate`, `as_trials` or a recorder.
    path : str or path
        The file to write, usually ending in .nc.
    overwrite : bool, default False
        Replace a file that is already there, which is otherwise a FileExistsError.

    Examples
    --------
    >>> trials = sc.as_trials(drive=[0.5, 1.5], reward=[0, 1], threshold=1)
    >>> sc.save_trials(trials, "trials.nc")
    """
    arrays_of(trials)
    save_dataset(trials, path, *TRIALS, overwrite)


def load_trials(path: FilePath) -> xr.Dataset:
    """Read trials that `save_trials` or `snn-causal run --out` wrote.

    Parameters
    ----------
    path : str or path
        The file. One that is damaged, of another format or too large for the free memory is a ValueError.

    Returns
    -------
    xarray.Dataset
        The trials, wholly in memory.

    Examples
    --------
    >>> sc.save_trials(sc.simulate(sc.presets.two_neuron(), duration=100), "trials.nc")
    >>> effects = sc.estimate(sc.load_trials("trials.nc"))
    """
    trials = load_dataset(path, *TRIALS)
    arrays_of(trials)
    return trials


def save_csv(table: pd.DataFrame, path: FilePath, overwrite: bool = False) -> None:
    """Write a table atomically, as CSV that is safe to open in a spreadsheet.

    Text that looks like a formula gets a leading '.

    Parameters
    ----------
    table : pandas.DataFrame
        Its columns are written, and its index is not: use `reset_index()` to keep that.
    path : str or path
        The file to write.
    overwrite : bool, default False
        Replace a file that is already there, which is otherwise a FileExistsError.

    Examples
    --------
    >>> effects = sc.estimate(sc.simulate(sc.presets.two_neuron(), duration=100))
    >>> sc.save_csv(effects.to_dataframe().reset_index(), "effects.csv")
    """
    safe = table.rename(columns=_as_text)
    for position, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, safe.iloc[:, position].map(_as_text))
    with atomic(path, overwrite) as scratch:
        safe.to_csv(scratch, index=False)


def _as_text(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.replace("\r", "\n")  # a bare carriage return would not be quoted, and would start a row
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) else text
