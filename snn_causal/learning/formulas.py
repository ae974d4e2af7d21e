"""Arithmetic in text, and rewards above all, as calls that a tape can hold."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..engine.arithmetic import Traced, fold, given, traced
from ..model.expressions import formula, tree
from ..model.reward import Expression, syntax
from ..support.native import Dense, Read
from .tape import submit, taped

MOST_TERMS = 200  # in a reward that is compiled, since each adds to the time that this takes


def calculate(text: str, out: Any = None, **arrays: np.ndarray) -> np.ndarray:
    """The package's own text on arrays over (lane, batch, element), of which the first has every lane."""
    lanes = len(next(iter(arrays.values())))
    result = _calculation(text, *[(name, array.shape[2]) for name, array in arrays.items()])
    return result.array(arrays, lanes, submit, out)


@lru_cache(maxsize=256)
def _calculation(text: str, *widths: tuple[str, int]) -> Traced:
    return _trace(tree(text), {}, dict(widths), 0)


@lru_cache(maxsize=4096)
def compiled_reward(reward: Expression, stimuli: int, *widths: tuple[str, int]) -> Traced | None:
    """The reward on summaries of these widths, or None if it is left to NumPy to evaluate or to refuse."""
    try:
        result = _trace(reward.tree, reward.constants, dict(widths), stimuli)
    except IndexError, KeyError, OverflowError, TypeError, ValueError:
        return None
    return result if result.shape == (1,) and result.terms <= MOST_TERMS else None


def _trace(node: Any, constants: dict[str, Any], widths: dict[str, int], stimuli: int) -> Traced:
    names = {name: given(name, width) for name, width in widths.items()}

    def rows(table: Any, index: Any) -> Traced:
        if index is not names.get("stimulus") or isinstance(table, Traced) or not 0 < stimuli <= len(table):
            raise TypeError("only a fixed table with a row for each stimulus is sure to hold the index")
        table = np.array(table, float).reshape(len(table), -1)
        return Traced(table.shape[1], lambda arrays, _, run: rows_of(table, arrays["stimulus"][..., 0], run))

    table = syntax(fold, lambda left, right: fold("sum", left * right), rows)
    with np.errstate(all="ignore"):
        return traced(formula(node, table, constants)(names))


def rows_of(table: np.ndarray, labels: np.ndarray, run: Any = submit) -> np.ndarray:
    """Over (lane, batch, element): the table's row for each label, or NaN where it has none."""
    table = table.reshape(len(table), -1)
    rows = np.empty((*labels.shape, table.shape[1]))
    run(_take.bind(rows, table, labels))
    return rows


@taped(rows="lane batch element", table="stimulus element", labels="lane batch")
def _take(lanes: range, rows: Dense, table: Read, labels: Read) -> None:
    for lane in lanes:
        for showing in range(rows.shape[1]):
            label = int(labels[lane, showing])
            for element in range(rows.shape[2]):
                rows[lane, showing, element] = table[label, element] if 0 <= label < len(table) else np.nan
