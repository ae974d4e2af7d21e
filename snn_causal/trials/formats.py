"""The kinds of file that columns are read from. Each one's unpacked size is checked before it is loaded."""

import bz2
import csv
import gzip
import io
import lzma
import struct
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np

from ..support.checks import choice
from .columns import Found, Wanted, matching, values_of
from .delimited import Text, find_header, read_cells
from .storage import damage_named, refuse_oversized

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
WORKBOOKS = (".xlsx", ".xlsm")
TEXT_GROWTH = 8  # bytes of memory for each byte of a table
READABLE = "save the table as CSV, .xlsx, .npz or .mat"
OTHER_FORMATS = {
    "an old or binary Excel workbook": ".xls .xlsb",
    "an OpenDocument spreadsheet": ".ods",
    "a Numbers spreadsheet": ".numbers",
    "a Parquet file": ".parquet .pq",
    "an Arrow (Feather) file": ".feather .arrow",
    "an HDF5 file": ".h5 .hdf .hdf5",
    "an NWB file": ".nwb",
    "a Python pickle, which could run code": ".pkl .pickle",
    "one NumPy array, whose columns have no names": ".npy",
    "an R data file": ".rds .rda .rdata",
    "a Stata file": ".dta",
    "an SPSS file": ".sav",
    "an SQLite database": ".sqlite .db",
    "a JSON file": ".json .jsonl .ndjson",
    "a YAML file": ".yaml .yml",
    "an XML or HTML file": ".xml .html .htm",
    "a PDF file": ".pdf",
    "an archive, to be unpacked first": ".zip .tar .tgz .7z .rar .zst",
    "a compressed binary file, to be unpacked first": ".xlsx .xlsm .npz .mat .nc",
}


def read_columns(path: Path, wanted: Wanted, decimal: str | None, sheet: str | None) -> Found:
    """For each field, the columns or arrays of a file that its patterns name. The suffix gives the format."""
    suffix = path.suffix.lower()
    if sheet is not None and suffix not in WORKBOOKS:
        raise ValueError(f"--sheet does not apply to {path}, which is no .xlsx workbook; leave it out")
    if suffix == ".npz":
        return _npz(path, wanted)
    if suffix == ".mat":
        return _chosen(_matlab(path), wanted)
    text = _sheet(path, wanted, sheet) if suffix in WORKBOOKS else _text(path)
    return values_of(read_cells(text, find_header(text, wanted), wanted), decimal)


def _chosen(arrays: Mapping[str, Any], wanted: Wanted) -> Found:
    return {
        field: {name: arrays[name] for name in matching(field, patterns, list(arrays))}
        for field, patterns in wanted.items()
    }


def _text(path: Path) -> Text:
    """A file of text, which may be compressed."""
    compressed = path.suffix.lower() in COMPRESSED
    suffix = Path(path.stem if compressed else path).suffix.lower()
    for kind, suffixes in OTHER_FORMATS.items():
        if suffix in suffixes.split():
            raise ValueError(f"{path} is {kind} ({suffix}), and is not read; {READABLE}")
    refuse_oversized(path, TEXT_GROWTH * path.stat().st_size)
    content = _unpacked(path) if compressed else path.read_bytes()
    match = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=10).best()
    if match is None or "\0" in str(match):
        raise ValueError(
            f"{path} is a binary {suffix or 'unnamed'} file, or text in an unknown encoding; "
            f"give it its format's suffix, or {READABLE}"
        )
    return Text(str(path), content, match.encoding)


def _unpacked(path: Path) -> bytes:
    """A compressed file's contents. It does not state their size, so a first pass counts and keeps none."""
    with COMPRESSED[path.suffix.lower()](path) as file:
        while True:
            with damage_named(path, f"a {path.suffix} file"):
                if not file.read(2**20):
                    break
            refuse_oversized(path, TEXT_GROWTH * file.tell())
        file.seek(0)
        return file.read()


def _zipped_size(path: Path, kind: str) -> int:
    with damage_named(path, kind), zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _sheet(path: Path, wanted: Wanted, sheet: str | None) -> Text:
    """The workbook's sheet that names the wanted columns, as CSV. A formula gives its saved value."""
    import openpyxl  # slow to import, and seldom needed

    kind = "an .xlsx workbook without a password"
    refuse_oversized(path, TEXT_GROWTH * _zipped_size(path, kind))
    texts = {}
    with damage_named(path, kind), warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        for cells in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            cells.reset_dimensions()  # some programs state them wrongly
            table = io.StringIO()
            for row in cells.values:
                csv.writer(table).writerow(
                    " ".join(each.split()) if isinstance(each, str) else each for each in row
                )
            texts[cells.title] = Text(f"sheet {cells.title!r} of {path}", table.getvalue().encode(), "utf_8")
    if sheet is not None:
        return texts[choice("sheet", sheet, texts)]
    headers = {title: find_header(text, wanted) for title, text in texts.items()}
    named = {title: header.named if header else 0 for title, header in headers.items()}
    best = [title for title in texts if named[title] == max(named.values())]
    if len(best) > 1 and named[best[0]]:
        raise ValueError(f"{path} has these columns in the sheets {', '.join(best)}; choose one with --sheet")
    return texts[best[0]]


def _npz(path: Path, wanted: Wanted) -> Found:
    refuse_oversized(path, _zipped_size(path, "an NPZ archive"))
    with np.load(path, allow_pickle=False) as archive:
        names = _chosen(dict.fromkeys(archive.files), wanted)
        with damage_named(path, "an NPZ archive of numbers and text", "save no Python objects in it"):
            return {field: {name: archive[name] for name in each} for field, each in names.items()}


def _matlab(path: Path) -> dict[str, Any]:
    """A MAT-file's variables, with a struct's fields as `name.field`."""
    from scipy.io import matlab

    with damage_named(path, "a MAT-file"):
        version, _ = matlab.matfile_version(path)
        size = _matlab_size(path) if version == 1 else path.stat().st_size
    if version == 2:
        raise ValueError(
            f"{path} is a MATLAB 7.3 (HDF5) file, and is not read; save it with save(..., '-v7')"
        )
    refuse_oversized(path, size)
    with damage_named(path, "a MAT-file"), warnings.catch_warnings(action="ignore"):
        variables = dict(_fields(matlab.loadmat(path, simplify_cells=True), ""))
    if not variables:
        raise ValueError(f"{path} holds no arrays; save a MATLAB table as table2struct(T, 'ToScalar', true)")
    return variables


def _fields(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        elif not name.startswith("__") and type(value).__name__ != "MatlabOpaque":
            yield prefix + name, value


def _matlab_size(path: Path) -> int:
    """The unpacked bytes of a version 5 to 7 file, which SciPy can't tell for structs and cells.

    After a header of 128 bytes, each variable starts with its type and size. Type 15 is a compressed one,
    whose contents start in the same way.
    """
    total = 0
    with path.open("rb") as file:
        tag = struct.Struct("<II" if file.read(128).endswith(b"IM") else ">II")
        while start := file.read(tag.size):
            kind, size = tag.unpack(start)
            end = file.tell() + size
            if kind == 15:
                _, size = tag.unpack(zlib.decompressobj().decompress(file.read(4096), tag.size))
            total += size
            file.seek(end)
    return total
