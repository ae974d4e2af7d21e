"""Expressions on arrays over (lane, window, element) as native functions, so that a tape can hold them.

An expression is cut into stages at its reductions and subscripts. Its numbers are arguments, so only a new
form compiles anything.
"""

import ast
import math
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ..model.expressions import NUMPY, formula, names_in, tree
from ..support.native import Dense, Native, Read, Turn, as_places, share
from ..support.tape import Items
from .stages import FOLDS, stage

_broadcast = lru_cache(maxsize=1024)(np.broadcast_shapes)


class Unsupported(Exception):
    """The expression is for NumPy alone."""


class Arithmetic:
    """An expression in float64. What reads only `known` names is worked out now, by `syntax`.

    Each array in a stage adds to the time that compiling takes, so `most_arrays` can set a limit.
    """

    def __init__(
        self,
        node: ast.expr,
        known: Mapping[str, Any] | None = None,
        syntax: Mapping[str, Any] = NUMPY,
        most_arrays: float = math.inf,
    ) -> None:
        self._known, self._syntax, self._most_arrays = known or {}, syntax, most_arrays
        self._numbers: list[float] = []
        self._arrays: dict[str, Callable[[Items, Mapping[str, np.ndarray]], np.ndarray]] = {}
        self._fold, inner = _reduction(node)
        text = ast.unparse(self._rewritten(inner))
        if len(self._arrays) > most_arrays:
            raise Unsupported
        self._native, self._values = (
            stage(text, self._fold, len(self._numbers)),
            np.array(self._numbers, float),
        )

    def __call__(self, lanes: Items, names: Mapping[str, np.ndarray], out: Any = None) -> np.ndarray:
        arrays = tuple([array(lanes, names) for array in self._arrays.values()])
        _, windows, width = _broadcast((lanes.count, 1, 1), *[array.shape for array in arrays])
        shape = (lanes.count, windows, 1 if self._fold else width)
        out = np.empty(shape) if out is None else out
        if out.shape != shape:
            raise ValueError(f"values over {shape} do not fit {out.shape}")
        self._native(lanes, out, width, self._values, arrays)
        return out

    def _is_known(self, node: ast.expr) -> bool:
        return names_in(node) <= self._known.keys()

    def _value(self, node: ast.expr) -> Any:
        with np.errstate(all="ignore"):
            return formula(node, self._syntax, self._known)({})

    def _rewritten(self, node: ast.expr) -> ast.expr:
        """The part of the expression that goes element by element, in terms of numbers and arrays."""
        if self._is_known(node) and np.size(value := self._value(node)) == 1:
            self._numbers.append(np.asarray(value).item())
            return ast.Name(f"number_{len(self._numbers) - 1}")
        if self._is_known(node) or isinstance(node, ast.Name | ast.Subscript) or _reduction(node)[0]:
            if (text := ast.unparse(node)) not in self._arrays:
                self._arrays[text] = self._array(node)
            return ast.Name(f"array_{list(self._arrays).index(text)}")
        match node:
            case ast.BinOp(left, op, right):
                return ast.BinOp(self._rewritten(left), op, self._rewritten(right))
            case ast.Compare(left, ops, [right]):
                return ast.Compare(self._rewritten(left), ops, [self._rewritten(right)])
            case ast.BoolOp(both, values):
                return ast.BoolOp(both, list(map(self._rewritten, values)))
            case ast.UnaryOp(unary, operand):
                return ast.UnaryOp(unary, self._rewritten(operand))
            case ast.Call(function, arguments):
                return ast.Call(function, list(map(self._rewritten, arguments)), [])
        raise Unsupported

    def _array(self, node: ast.expr) -> Callable[[Items, Mapping[str, np.ndarray]], np.ndarray]:
        match node:
            case _ if self._is_known(node):
                if np.ndim(value := self._value(node)) not in (1, 3):
                    raise Unsupported
                fixed = np.array(value, float, ndmin=3)
                return lambda lanes, names: fixed
            case ast.Name(name):
                return lambda lanes, names: names[name]
            case ast.Subscript(array, index) if self._is_known(index):
                whole, place = self._array(array), self._value(index)
                if not isinstance(place, slice | float):
                    raise Unsupported
                return lambda lanes, names: self._syntax["Subscript"](whole(lanes, names), place)
            case ast.Subscript(array, ast.Name("stimulus")) if self._is_known(array):
                table = np.asarray(self._value(array), float)
                return lambda lanes, names: rows_of(lanes, table, names["stimulus"][..., 0])
            case ast.Subscript():
                raise Unsupported
        return Arithmetic(node, self._known, self._syntax, self._most_arrays)


def _reduction(node: ast.expr) -> tuple[str, ast.expr]:
    """How the expression folds the elements, if it does, and what it folds."""
    match node:
        case ast.Call(ast.Name(name), [inner]) if name in FOLDS:
            return name, inner
        case ast.BinOp(left, ast.MatMult(), right):
            return "sum", ast.BinOp(left, ast.Mult(), right)
    return "", node


@cache
def arithmetic(text: str) -> Arithmetic:
    return Arithmetic(tree(text))


@Native
def _take(turn: Turn, table: Read, labels: Read, out: Dense) -> None:
    for lane in share(turn):
        for window in range(out.shape[1]):
            for element in range(out.shape[2]):
                out[lane, window, element] = table[labels[lane, window], element]


def rows_of(lanes: Items, table: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Over (lane, window, element): the table's row for each label."""
    table = table.reshape(len(table), -1)
    _take(lanes, table, as_places(labels, len(table)), out := np.empty((*labels.shape, table.shape[1])))
    return out
