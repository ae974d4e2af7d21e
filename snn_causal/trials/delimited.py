"""The header and rows of a table of text, as spreadsheets, NumPy and R lay them out."""

import csv
import fnmatch
import io
import re
import warnings
from itertools import islice
from typing import Any, NamedTuple

import pandas as pd

from .columns import Wanted, folded, matching

SEPARATORS = ",;\t|"
SPACES = r"\s+"
HEADER_ROWS = 100  # how far down the header may lie, and how many rows below it show the table's form
ADVICE = "check the separators, and put quotes round numbers with a decimal comma"


class Text(NamedTuple):
    """A table's bytes and their encoding, with its name for messages."""

    name: str
    content: bytes
    encoding: str

    def lines(self) -> io.TextIOWrapper:
        """The text from its start, without a byte-order mark."""
        encoding = "utf-8-sig" if self.encoding == "utf_8" else self.encoding
        return io.TextIOWrapper(io.BytesIO(self.content), encoding)


class Header(NamedTuple):
    """The line that names a table's columns.

    Attributes
    ----------
    named : int
        How many of the wanted patterns it answers.
    line : int
        Its number, from 1.
    names : list of str
        One for each cell of a row. A first column of row names has the name "".
    separator : str
        Of the rows' cells.
    commented : bool
        Whether it follows "# ", as `numpy.savetxt` writes it.
    """

    named: int
    line: int
    names: list[str]
    separator: str
    commented: bool


def find_header(text: Text, wanted: Wanted) -> Header | None:
    """The first line that names most of what is wanted, or None if no line has two cells."""
    patterns = {
        folded(part) for each in wanted.values() for whole in each for part in [whole, *whole.split(",")]
    }
    lines = [line.rstrip("\n") for line in islice(text.lines(), 2 * HEADER_ROWS)]
    last_row = next((line for line in reversed(lines) if line.strip() and line[0] != "#"), "")
    best, best_rank = None, (-1, False, False)
    for number, line in enumerate(lines[:HEADER_ROWS], 1):
        for version in dict.fromkeys([line.lstrip("#% ") if line.startswith(("#", "%")) else line, line]):
            for separator in _separators(version):
                names = _cells(version, separator)
                comparable = set(map(folded, names))
                named = sum(each in comparable or bool(fnmatch.filter(comparable, each)) for each in patterns)
                # A title may name the columns too, but has spaces only, and seldom a word for each cell.
                fits = separator == SPACES and len(_cells(last_row, SPACES)) - len(names) in (0, 1)
                rank = (named, separator != SPACES, fits)
                if rank > best_rank and sum(map(bool, names)) > 1:
                    commented = line.startswith("# ") and version != line
                    best, best_rank = Header(named, number, names, separator, commented), rank
    return best and _fitted(best, lines[best.line :])


def read_cells(text: Text, header: Header | None, wanted: Wanted) -> dict[str, dict[str, pd.Series]]:
    """For each field, the columns that its patterns name, indexed by line. Empty rows are no windows."""
    if header is None:
        raise ValueError(
            f"{text.name} has no header row; name the columns, split by commas, semicolons, tabs or spaces"
        )
    names = {field: matching(field, patterns, header.names) for field, patterns in wanted.items()}
    as_written = {header.names.index(name): str for name in names.get("cluster", ())}  # 1.1 is not 1.10
    table = _body(text, header, as_written)
    return {field: {name: table[header.names.index(name)] for name in each} for field, each in names.items()}


def _separators(line: str) -> list[str]:
    return [separator for separator in SEPARATORS if separator in line] or [SPACES]


def _cells(line: str, separator: str) -> list[str]:
    line, delimiter = (" ".join(line.split()), " ") if separator == SPACES else (line, separator)
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error as error:
        raise ValueError(f"the file is not a table of text: {error}") from error


def _fitted(header: Header, lines: list[str]) -> Header:
    """The header as the lines under it need it.

    `numpy.savetxt` does not apply its delimiter to the header, and R names no column of row names.
    """
    lines = [line for line in lines if line.strip() and not (header.commented and line.startswith("#"))]
    if header.commented and lines and len(_cells(lines[0], header.separator)) == 1:
        header = header._replace(separator=_separators(lines[0])[0])
    rows = [_cells(line, header.separator) for line in lines]
    if all(len(row) == len(header.names) + 1 for row in rows) and any(row[-1] for row in rows):
        row_names = {row[0] for row in rows if not re.fullmatch(r"-.*|[\d+]*[.,]\d.*", row[0])}
        if len(row_names) == len(rows) > 1:
            return header._replace(names=["", *header.names])
    return header


def _body(text: Text, header: Header, types: dict[int, type[str]]) -> pd.DataFrame:
    """The rows under the header that hold anything, indexed by line number."""
    width = len(header.names)
    table = _parsed(text, header, dtype=types)
    if table[width].notna().any():
        raise ValueError(f"line {table[width].first_valid_index()} has more cells than the header; {ADVICE}")
    spaced = header.separator == SPACES
    if table.isna().all(axis=1).any() or (spaced and table[width - 1].isna().any()):
        written = _parsed(text, header, keep_default_na=False, na_values=[""]).notna()
        table = table[written.any(axis=1)]  # a row of NA is a missing window, to be counted
        short = ~written.loc[table.index, width - 1]
        if spaced and short.any():
            raise ValueError(
                f"line {short.idxmax()} has fewer cells than the header, and spaces don't show which; "
                "write NA for a missing value, and put quotes round a name with spaces"
            )
    if table.empty:
        raise ValueError(f"{text.name} has no rows under its header; give one row a window")
    return table


def _parsed(text: Text, header: Header, **options: Any) -> pd.DataFrame:
    """Every line under the header, with one column to spare, which shows a row that is too long."""
    file = text.lines()
    for _ in range(header.line):
        file.readline()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            table = pd.read_csv(
                file,
                sep=header.separator,
                names=range(len(header.names) + 1),
                index_col=False,
                comment="#" if header.commented else None,
                skip_blank_lines=False,
                skipinitialspace=True,
                **options,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise ValueError(
            f"{text.name} has an open quote, or rows longer than its header; {ADVICE}"
        ) from error
    table.index += header.line + 1
    return table
