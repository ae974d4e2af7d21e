"""Brian2's equations and statements as data, checked to be arithmetic before Brian2 sees them."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from ..support.checks import choice, shown
from .expressions import BRIAN_FUNCTIONS, MAX_LENGTH, names_in, parse, run, substitute, tree
from .units import NONE, Dimensions, dimensions, unit, unit_name

_NAME = r"[A-Za-z][A-Za-z0-9_]*"
_EQUATION = re.compile(
    rf"(?:d(?P<derived>{_NAME}) ?/ ?dt|(?P<name>{_NAME})) ?(?:=(?P<expression>[^:]+))?"
    r":(?P<unit>[^:]+?)(?:(?<!sqrt)\((?P<flags>[a-z ,-]+)\))?"
)
_STATEMENT = re.compile(rf"({_NAME}) ?(\*\*|//|[-+*/%]?)=(?!=)(.+)")
_FLAGS = (
    "unless refractory",
    "constant",
    "constant over dt",
    "shared",
    "clock-driven",
    "event-driven",
    "summed",
    "linked",
)
_TYPES = ("integer", "boolean")
_MAX_POWER = 64  # SymPy works powers of whole numbers out exactly
Statement = tuple[str, str]  # the variable and its new value


class Equation(NamedTuple):
    """One line of Brian2's equations. A parameter is a variable that no equation changes."""

    name: str
    kind: Literal["differential", "subexpression", "parameter"]
    dims: Dimensions = NONE
    expression: str = ""
    flags: tuple[str, ...] = ()
    dtype: str = "float"  # or "integer" or "boolean"

    def __str__(self) -> str:
        left = f"d{self.name}/dt" if self.kind == "differential" else self.name
        right = f" = {self.expression}" if self.expression else ""
        unit = unit_name(self.dims) if self.dtype == "float" else self.dtype
        flags = f" ({', '.join(self.flags)})" if self.flags else ""
        return f"{left}{right} : {unit}{flags}"

    @property
    def is_summed(self) -> bool:
        """Whether synapses add it up in a neuron's variable. A linked one reads the updated sources."""
        return "summed" in self.flags or "linked" in self.flags

    @property
    def is_written_out(self) -> bool:
        """Whether it only abbreviates an expression, and holds no value of its own."""
        return self.kind == "subexpression" and not {"constant over dt", "summed", "linked"} & set(self.flags)


def arithmetic(field: str, text: str) -> str:
    """A Brian2 expression, checked and in standard spelling."""
    node = parse(field, text, BRIAN_FUNCTIONS)
    _check_powers(field, node, 1.0)
    _check_divisors(field, node)
    return ast.unparse(node)


def _check_divisors(field: str, root: ast.expr) -> None:
    for node in ast.walk(root):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.FloorDiv | ast.Mod):
            plain = not any(isinstance(part, ast.Name) for part in ast.walk(node.right))
            if plain and run([("divisor", ast.unparse(node.right))], {})["divisor"] == 0:
                raise ValueError(f"{field} divides by zero in {shown(ast.unparse(node))}; correct it")


def _check_powers(field: str, node: ast.AST, power: float) -> None:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
        for part in ast.walk(node.right):
            if isinstance(part, ast.Constant) and isinstance(part.value, int | float):
                power *= max(abs(part.value), 1)
        if power > _MAX_POWER:
            raise ValueError(f"{field} has a power above {_MAX_POWER}; name the exponent as a parameter")
    for child in ast.iter_child_nodes(node):
        _check_powers(field, child, power)


def _lines(field: str, text: str) -> Iterator[str]:
    if not isinstance(text, str):
        raise TypeError(f"{field} is {shown(text)}; give it as text")
    if len(text) > MAX_LENGTH:
        raise ValueError(f"{field} has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
    return filter(None, (" ".join(line.partition("#")[0].split()) for line in text.splitlines()))


@lru_cache(maxsize=256)
def parse_equations(field: str, text: str) -> tuple[Equation, ...]:
    equations: dict[str, Equation] = {}
    pending = ""
    for line in _lines(field, text):
        pending = f"{pending} {line}".strip()
        if ":" in pending:  # an equation may run over several lines, up to its unit
            equation = _equation(field, pending)
            if equations.setdefault(equation.name, equation) is not equation:
                raise ValueError(f"{field} define {equation.name!r} twice; remove one")
            pending = ""
    if pending:
        raise ValueError(f"{field}: {shown(pending)} has no unit; end it with ': 1', ': volt' or the like")
    return tuple(equations.values())


def _equation(field: str, line: str) -> Equation:
    match = _EQUATION.fullmatch(line)
    if not match or (match["derived"] and not match["expression"]):
        raise ValueError(f"{field}: {shown(line)} is not an equation such as 'dv/dt = -v/tau : volt'")
    name = match["derived"] or match["name"]
    place = f"{field} for {name}"
    flags = [choice(f"{place}: flag", f.strip(), _FLAGS) for f in (match["flags"] or "").split(",") if f]
    dtype = match["unit"].strip() if match["unit"].strip() in _TYPES else "float"
    declared = unit(place, match["unit"] if dtype == "float" else "1")
    if declared.value != 1:
        raise ValueError(f"{place} has the unit {match['unit'].strip()}; declare {unit_name(declared.dims)}")
    if not match["expression"]:
        return Equation(name, "parameter", declared.dims, "", tuple(flags), dtype)
    kind: Any = "differential" if match["derived"] else "subexpression"
    return Equation(name, kind, declared.dims, arithmetic(place, match["expression"]), tuple(flags), dtype)


def as_text(equations: Any) -> Any:
    """A `brian2.Equations` object as the text that it stands for. Anything else stays as it is."""
    if not hasattr(equations, "ordered"):
        return equations
    lines = []
    for line in equations.ordered:
        expression = line.expr.code if line.expr else ""
        kind = line.type.split()[0]
        lines.append(
            Equation(line.varname, kind, dimensions(line.dim), expression, line.flags, line.var_type)
        )
    return "\n".join(map(str, lines))


@lru_cache(maxsize=256)
def parse_statements(field: str, text: str) -> tuple[Statement, ...]:
    """Assignments, with `x += y` spelled out as `x = x + y`."""
    statements = []
    for line in _lines(field, text):
        for part in filter(None, map(str.strip, line.split(";"))):
            if not (match := _STATEMENT.fullmatch(part)):
                raise ValueError(f"{field}: {shown(part)} is not an assignment such as 'v = 0'")
            name, op, value = match[1], match[2], arithmetic(field, match[3])
            statements.append((name, substitute(f"{name} {op} _", {"_": value}) if op else value))
    return tuple(statements)


def temporaries_of(statements: Sequence[Statement]) -> set[str]:
    """The names that the statements first set, and then read."""
    found, read = set(), set[str]()
    for place, (name, value) in enumerate(statements):
        read |= names_in(value)
        if name not in read and any(name in names_in(later) for _, later in statements[place + 1 :]):
            found.add(name)
    return found


def increment(statement: Statement) -> str | None:
    """What a statement adds to its variable, or None if it does something else to it."""
    name, value = statement
    match tree(value):
        case ast.BinOp(ast.Name(first), ast.Add() | ast.Sub() as sign, rest) if first == name:
            return ast.unparse(rest if isinstance(sign, ast.Add) else ast.UnaryOp(ast.USub(), rest))
    return None


def inlined(text: str, equations: Collection[Equation]) -> str:
    """`text` with the subexpressions among `equations` written out."""
    definitions = {eq.name: eq.expression for eq in equations if eq.is_written_out}
    for _ in range(len(definitions) + 1):
        if not names_in(text) & definitions.keys():
            return text
        text = arithmetic("equations", substitute(text, definitions))
    raise ValueError(f"equations: {', '.join(definitions)} are defined in a circle; break it")
