"""Reading named columns of numbers from CSV, TSV and NPZ files, as people really save them."""

import csv
import fnmatch
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..support.checks import choice, shown
from .storage import refuse_oversized

SEPARATORS = ",;\t|"
TEXT_GROWTH = 3  # bytes of memory for each byte of a table
HEADER_ROWS = 100  # how far down the header may lie
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"}
GROUPED = r"[+-]?[1-9]\d{0,2},\d{3}"  # 1,234: a thousand and more, or a little over one?


def matching(field: str, patterns: Sequence[str], names: Sequence[str]) -> list[str]:
    """The columns that the patterns name: exactly, or in any letter case, in a comma list or with *."""
    found: list[str] = []
    for pattern in patterns:
        same = [name for name in names if _folded(name) == _folded(pattern)]
        same = [name for name in same if name == pattern] or same
        if len(same) > 1:
            raise ValueError(f"{field} {pattern!r} names {len(same)} columns; give each column its own name")
        if not same and "," in pattern:
            same = matching(field, [part.strip() for part in pattern.split(",")], names)
        same = same or [name for name in names if fnmatch.fnmatchcase(_folded(name), _folded(pattern))]
        found += same or [choice(f"{field} column", pattern, names)]
    twice = {name for name in found if names.count(name) > 1}
    if twice:
        raise ValueError(f"{field} has several columns called {min(twice)!r}; give each its own name")
    return list(dict.fromkeys(found))


def _folded(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def read_archive(path: Path, wanted: dict[str, Sequence[str]]) -> dict[str, dict[str, np.ndarray]]:
    """For each field, the arrays of an NPZ file that its patterns name."""
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path} is damaged or is not an NPZ archive; write it again with numpy.savez")
    with np.load(path, allow_pickle=False) as archive:
        refuse_oversized(path, sum(member.file_size for member in archive.zip.infolist()))
        names = {field: matching(field, patterns, archive.files) for field, patterns in wanted.items()}
        try:
            return {field: {name: archive[name] for name in each} for field, each in names.items()}
        except (ValueError, zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise ValueError(f"{path} is damaged or holds Python objects; save arrays of numbers") from error


def read_text(
    path: Path, wanted: dict[str, Sequence[str]], decimal: str | None = None
) -> dict[str, dict[str, np.ndarray]]:
    """For each field, the columns of a delimited table that its patterns name. Empty rows are no windows."""
    refuse_oversized(path, TEXT_GROWTH * path.stat().st_size)
    try:
        with path.open(encoding="utf-8-sig") as file:
            separator, header, lines = _header(list(islice(file, HEADER_ROWS)), wanted)
            names = {field: matching(field, patterns, header) for field, patterns in wanted.items()}
        table = _body(path, separator, len(header), lines)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error
    except csv.Error as error:
        raise ValueError(f"{path} is not a CSV table: {error}") from error
    used = {name: table[header.index(name)] for each in names.values() for name in each}
    decimal = decimal or _decimal_mark(used)
    numbers = {name: _numbers(name, column, decimal) for name, column in used.items()}
    return {field: {name: numbers[name] for name in each} for field, each in names.items()}


def _header(lines: list[str], wanted: dict[str, Sequence[str]]) -> tuple[str, list[str], int]:
    """The separator, column names and line number of the first line that names most of what is wanted."""
    patterns = {
        _folded(part)
        for each in wanted.values()
        for pattern in each
        for part in [pattern, *pattern.split(",")]
    }
    best: tuple[tuple[int, bool], str, list[str], int] = ((0, False), ",", [], 0)
    for (number, line), separator in product(enumerate(lines, 1), SEPARATORS):
        cells = [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
        folded = set(map(_folded, cells))
        named = sum(pattern in folded or bool(fnmatch.filter(folded, pattern)) for pattern in patterns)
        score = (named, True) if sum(map(bool, cells)) > 1 else (0, False)
        if score > best[0]:
            best = (score, separator, cells, number)
    if not best[2]:
        raise ValueError(
            "the file has no header row; name the columns, separated by commas, semicolons or tabs"
        )
    return best[1:]


def _body(path: Path, separator: str, width: int, skipped: int) -> pd.DataFrame:
    """The rows under the header that hold anything, indexed by line number."""
    advice = "check the separators, and put quotes round numbers with a decimal comma"

    def read(**options: Any) -> pd.DataFrame:
        with warnings.catch_warnings(), path.open(encoding="utf-8-sig") as file:
            warnings.simplefilter("error", pd.errors.ParserWarning)
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            for _ in range(skipped):
                file.readline()
            layout = {"sep": separator, "names": range(width + 1), "index_col": False}
            return pd.read_csv(file, **layout, skip_blank_lines=False, skipinitialspace=True, **options)

    try:
        table = read()
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise ValueError(f"{path} has an open quote, or rows longer than its header; {advice}") from error
    table.index += skipped + 1
    if table[width].notna().any():
        raise ValueError(f"line {table[width].first_valid_index()} has more cells than the header; {advice}")
    blank = table.isna().all(axis=1).to_numpy()
    if blank.any():  # a row of NA is a missing window, to be counted
        table = table[~blank | read(keep_default_na=False, na_values=[""]).notna().any(axis=1).to_numpy()]
    if table.empty:
        raise ValueError(f"{path} has no rows under its header; give one row a window")
    return table


def _text(column: pd.Series) -> pd.Series:
    return column.dropna().astype(str).str.strip()


def _decimal_mark(columns: dict[str, pd.Series]) -> str:
    """A comma if some number can be read no other way. Where it is in doubt, the user must say."""
    texts = [_text(column).rename(name) for name, column in columns.items() if column.dtype.kind == "O"]
    commas = [
        found for text in texts if len(found := text[text.str.fullmatch(r"[+-]?\d*,\d+([eE][+-]?\d+)?")])
    ]
    if commas and all(found.str.fullmatch(GROUPED).all() for found in commas):
        raise ValueError(
            f"line {commas[0].index[0]} has {commas[0].iloc[0]!r} in column {commas[0].name!r}, which is "
            "ambiguous; give --decimal , for a decimal comma, or save it with no thousands separator"
        )
    return "," if commas else "."


def _numbers(name: str, column: pd.Series, decimal: str) -> np.ndarray:
    """A column as floats, with NaN for what is missing. Anything else is refused by its line."""
    if column.dtype.kind in "biuf":
        values = column.astype(np.float64)
        wrong = (values % 1 > 0) & (decimal == ",")
    else:
        text = _text(column).str.lower()
        text = text[~text.isin(MISSING)].replace({"true": "1", "false": "0"}).str.replace("−", "-")
        if decimal == ",":
            text = text.str.translate(str.maketrans(",.", ".,"))
        values = pd.to_numeric(text, errors="coerce").astype(np.float64)
        wrong = values.isna()
    for refused, fault in (
        (wrong, f"not a number with the decimal mark {decimal!r}"),
        (np.isinf(values), "infinite"),
    ):
        if refused.any():
            line = refused.idxmax()
            raise ValueError(
                f"line {line} has {shown(str(column[line]))} in column {name!r}, which is {fault}; "
                "correct it, or leave the cell empty"
            )
    return values.reindex(column.index).to_numpy()
