"""Finding a table's columns by name, and turning their cells into numbers or labels."""

import fnmatch
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..support.checks import choice, shown

Wanted = Mapping[str, Sequence[str]]  # for each field of `as_trials`, patterns of column names
Found = dict[str, dict[str, np.ndarray]]  # for each field, its columns by name

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"}
GROUPED = r"[+-]?[1-9]\d{0,2},\d{3}"  # 1,234: a thousand and more, or a little over one?


def matching(field: str, patterns: Sequence[str], names: Sequence[str]) -> list[str]:
    """The columns that the patterns name: exactly, or in any letter case, in a comma list or with *."""
    found: list[str] = []
    for pattern in patterns:
        same = [name for name in names if folded(name) == folded(pattern)]
        same = [name for name in same if name == pattern] or same
        if len(same) > 1:
            raise ValueError(f"{field} {pattern!r} names {len(same)} columns; give each column its own name")
        if not same and "," in pattern:
            same = matching(field, [part.strip() for part in pattern.split(",")], names)
        same = same or [name for name in names if fnmatch.fnmatchcase(folded(name), folded(pattern))]
        found += same or [choice(f"{field} column", pattern, names)]
    twice = {name for name in found if names.count(name) > 1}
    if twice:
        raise ValueError(f"{field} has several columns called {min(twice)!r}; give each its own name")
    return list(dict.fromkeys(found))


def folded(name: str) -> str:
    """A name as it is compared: in one letter case, and with spaces for underscores."""
    return " ".join(name.replace("_", " ").casefold().split())


def values_of(cells: dict[str, dict[str, pd.Series]], decimal: str | None) -> Found:
    """Each field's columns as numbers, or as labels where they hold those. Cells are indexed by line."""
    numeric = {
        name: column
        for field, columns in cells.items()
        for name, column in columns.items()
        if not _holds_labels(field, column)
    }
    decimal = decimal or _decimal_mark(numeric)
    return {
        field: {
            name: _numbers(name, column, decimal) if name in numeric else _labels(column)
            for name, column in columns.items()
        }
        for field, columns in cells.items()
    }


def _holds_labels(field: str, column: pd.Series) -> bool:
    """Clusters and episodes do, stimuli if any is a word, and covariates if all are: one may be a typo."""
    if field not in ("stimulus", "covariates") or column.dtype.kind != "O":
        return field in ("cluster", "episode")
    text = _text(column).str.lower()
    words = ~text[~text.isin(MISSING)].str.fullmatch(r"[-+−\d.,e]*\d\.?|true|false")
    return words.any() and (field == "stimulus" or words.all())


def _labels(column: pd.Series) -> np.ndarray:
    """Text in which spaces of any kind and accents, however they were typed, are alike."""
    text = _text(column).str.normalize("NFC").str.split().str.join(" ")
    return text.reindex(column.index).to_numpy(object)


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
                "write a plain number, with no unit or thousands separator, or leave the cell empty"
            )
    return values.reindex(column.index).to_numpy()
