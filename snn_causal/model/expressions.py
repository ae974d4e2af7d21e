"""Arithmetic in text: parsed against a whitelist, and evaluated without `eval`."""

import ast
import operator
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np

from ..support.checks import choice, shown

MAX_LENGTH = 20_000
MAX_DEPTH = 200
LEAST_CHANCE = 1e-30  # ends a count whose chances, by rounding, do not add up to 1
Formula = Callable[[Mapping[str, Any]], Any]
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: lambda value: value,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_PLAIN = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.And, ast.Or, ast.Not, ast.Load, *OPERATORS)


def _count_up(uniform: Any, first: Any, trials: Any, odds: Any) -> np.ndarray:
    """The binomial count at this quantile. `first` is the chance of 0, and `odds` are those of one trial."""
    left, chance = np.broadcast_arrays(uniform - first, first)
    count, reached = 0 * left, 0
    while True:
        ratio = odds * (trials - reached) / (reached + 1)
        going = (left > 0) & (ratio > 0) & ((chance > LEAST_CHANCE) | (ratio > 1))
        if not going.any():
            return count
        chance = chance * ratio
        count, left, reached = count + going, left - chance, reached + 1


# Brian2's functions as NumPy has them, and those that the package's own statements add:
# choose(condition, a, b) selects, plain(x) is x in SI units, without them, and root(x) may be complex.
NUMPY: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(np, name)
        for name in "abs sqrt exp expm1 log log10 log1p sin cos tan sinh cosh tanh".split()  # noqa: SIM905
    },
    **{name: getattr(np, name) for name in ("arcsin", "arccos", "arctan", "floor", "ceil", "sign", "clip")},
    "exprel": lambda x: np.where(x == 0, 1.0, np.expm1(x) / x),
    "int": lambda x: np.trunc(x * 1.0),
    "choose": np.where,
    "plain": lambda x: x,
    "poisson": lambda mean: mean,  # where only a typical value is wanted
    "lookup": lambda table, place: table[np.asarray(place, np.intp)],
    "count_up": _count_up,
    "root": np.emath.sqrt,
    "timestep": lambda time, dt: np.floor(time / dt + 1e-3),
    "fma": lambda a, b, c: a * b + c,
    "And": np.logical_and,
    "Or": np.logical_or,
    "Not": np.logical_not,
}
RANDOM = ("rand", "randn", "poisson", "binomial")
_INTERNAL = ("fma", "root", "lookup", "count_up", *RANDOM)
BRIAN_FUNCTIONS = (*(name for name in NUMPY if name.islower() and name not in _INTERNAL), *RANDOM, "sample")


def parse(field: str, text: str, functions: Collection[str], also: tuple[type, ...] = ()) -> ast.expr:
    """The tree of `text`, which may hold numbers, names, operators, `functions` and `also` only."""
    if not isinstance(text, str):
        raise TypeError(f"{field} is {shown(text)}; give it as text")
    if len(text) > MAX_LENGTH:
        raise ValueError(f"{field} has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
    try:
        root = tree(" ".join(text.split()))
    except SyntaxError, ValueError, RecursionError, MemoryError:
        raise ValueError(f"{field} {shown(text)} is not an arithmetic expression; check its syntax") from None
    pending: list[tuple[ast.AST, int]] = [(root, 1)]
    while pending:
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise ValueError(f"{field} nests over {MAX_DEPTH} operations deep; shorten it")
        if not (_is_arithmetic(node) or isinstance(node, also)):
            culprit = shown(ast.unparse(node)) if isinstance(node, ast.expr) else type(node).__name__
            hint = " (a power is **)" if isinstance(node, ast.BitXor) else ""
            raise ValueError(f"{field} contains {culprit}; only arithmetic is allowed{hint}")
        if isinstance(node, ast.Call):
            choice(f"{field}: function", ast.unparse(node.func), functions)
        pending += [(child, depth + 1) for child in ast.iter_child_nodes(node)]
    return root


def _is_arithmetic(node: ast.AST) -> bool:
    match node:
        case ast.Constant(value):
            return isinstance(value, int | float) and abs(value) < 1e300
        case ast.Name(name):
            return name.isascii() and not name.startswith("_")
        case ast.Call():
            return isinstance(node.func, ast.Name) and not node.keywords
        case ast.Compare():
            return len(node.ops) == 1
    return isinstance(node, _PLAIN)


@lru_cache(maxsize=4096)
def tree(text: str) -> ast.expr:
    """The tree of text that is already trusted. It is shared: don't change it."""
    return ast.parse(text.strip(), mode="eval").body


@lru_cache(maxsize=4096)
def names_in(node: ast.AST | str) -> frozenset[str]:
    """The variables that an expression reads."""
    nodes = list(ast.walk(tree(node) if isinstance(node, str) else node))
    called = {id(call.func) for call in nodes if isinstance(call, ast.Call)}
    return frozenset(name.id for name in nodes if isinstance(name, ast.Name) and id(name) not in called)


def calls_in(text: str) -> set[str]:
    """The functions that an expression calls."""
    return {ast.unparse(node.func) for node in ast.walk(tree(text)) if isinstance(node, ast.Call)}


def replace_calls(text: str, writers: Mapping[str, Callable[..., str]]) -> str:
    """`text` with each call of these functions replaced by what its writer makes of the arguments' text."""

    class Replace(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.expr:
            self.generic_visit(node)
            name, arguments = ast.unparse(node.func), [f"({ast.unparse(each)})" for each in node.args]
            return tree(writers[name](*arguments)) if name in writers else node

    return ast.unparse(Replace().visit(ast.parse(text.strip(), mode="eval").body))


def substitute(text: str, replacements: Mapping[str, str]) -> str:
    """`text` with each named variable replaced by an expression."""

    class Replace(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return tree(replacements[node.id]) if node.id in replacements else node

    return ast.unparse(Replace().visit(ast.parse(text.strip(), mode="eval").body))


def formula(
    node: ast.expr | None, functions: Mapping[str, Any] = NUMPY, known: Mapping[str, Any] | None = None
) -> Formula:
    """A parsed expression as a function of its names, on anything that has Python's operators.

    Parts that read only `known` names are worked out now. Syntax is looked up in `functions`, by its name
    in `ast`, before `OPERATORS`.
    """

    def syntax(op: ast.AST) -> Any:
        return functions.get(type(op).__name__) or OPERATORS[type(op)]

    operands: Sequence[ast.expr | None]
    match node:
        case None:
            return _Known(None)
        case ast.Name(name):
            return _Known(known[name]) if known and name in known else operator.itemgetter(name)
        case ast.Constant(number):
            return _Known(functions.get("Constant", np.float64)(number))  # no unbounded integers
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            function, operands = syntax(op), [left, right]
        case ast.UnaryOp(op, operand):
            function, operands = syntax(op), [operand]
        case ast.BoolOp(op, operands):
            function = partial(_fold, syntax(op))
        case ast.Call(ast.Name(name), operands):
            function = functions[name]
        case ast.Subscript(array, index):
            function, operands = syntax(node), [array, index]
        case ast.Slice(lower, upper, step):
            function, operands = syntax(node), [lower, upper, step]
        case _:
            raise ValueError(f"{ast.unparse(node)} is not arithmetic")
    parts = [formula(operand, functions, known) for operand in operands]
    if all(isinstance(part, _Known) for part in parts):
        return _Known(function(*(part({}) for part in parts)))
    if len(parts) == 2:
        first, second = parts
        return lambda names: function(first(names), second(names))
    return lambda names: function(*[part(names) for part in parts])


@dataclass(frozen=True, slots=True)
class _Known:
    value: Any

    def __call__(self, names: Mapping[str, Any]) -> Any:
        return self.value


def _fold(function: Callable[[Any, Any], Any], *values: Any) -> Any:
    return reduce(function, values)


def evaluate(node: ast.expr, names: Mapping[str, Any], functions: Mapping[str, Any] = NUMPY) -> Any:
    return (_in_numpy(node) if functions is NUMPY else formula(node, functions))(names)


_in_numpy = lru_cache(maxsize=4096)(formula)


@lru_cache(maxsize=4096)
def needed_for(
    results: tuple[str, ...], statements: tuple[tuple[str, str], ...]
) -> tuple[tuple[tuple[str, str], ...], frozenset[str]]:
    """The statements on which the last values of these names depend, and what those read at their start."""
    needed, names = [], frozenset(results)
    for name, value in reversed(statements):
        if name in names:
            needed.append((name, value))
            names = names - {name} | names_in(value)
    return tuple(reversed(needed)), names


def run(statements: Iterable[tuple[str, str]], names: Mapping[str, Any]) -> dict[str, Any]:
    """The names after running the statements in NumPy."""
    names = dict(names)
    with np.errstate(all="ignore"):
        for name, value in statements:
            names[name] = evaluate(tree(value), names)
    return names
