"""Brian2's equations and statements as data, checked to be arithmetic before Brian2 sees them."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from ..support.checks import choice, shown
from .expressions import BRIAN_FUNCTIONS, MAX_LENGTH, names_in, parse, substitute
from .units import NONE, Dimensions, unit, unit_name

_NAME = r"[A-Za-z][A-Za-z0-9_]*"
_EQUATION = re.compile(
    rf"(?:d(?P<derived>{_NAME}) ?/ ?dt|(?P<name>{_NAME})) ?(?:=(?P<expression>[^:]+))?"
    r":(?P<unit>[^:]+?)(?:(?<!sqrt)\((?P<flags>[a-z ,-]+)\))?"
)
_STATEMENT = re.compile(rf"({_NAME}) ?([-+*/]?)=(?!=)(.+)")
_FLAGS = ("unless refractory", "constant", "constant over dt", "shared", "clock-driven")
_MAX_POWER = 64  # SymPy works powers of whole numbers out exactly
Statement = tuple[str, str]  # the variable and its new value


class Equation(NamedTuple):
    """`kind` is "stepwise" for a subexpression that is constant over dt."""

    name: str
    kind: Literal["differential", "subexpression", "stepwise", "parameter"]
    dims: Dimensions = NONE
    expression: str = ""
    flags: tuple[str, ...] = ()

    def __str__(self) -> str:
        left = f"d{self.name}/dt" if self.kind == "differential" else self.name
        right = f" = {self.expression}" if self.expression else ""
        return f"{left}{right} : {unit_name(self.dims)}" + (
            f" ({', '.join(self.flags)})" if self.flags else ""
        )


def arithmetic(field: str, text: str) -> str:
    """A Brian2 expression, checked and in standard spelling."""
    node = parse(field, text, BRIAN_FUNCTIONS)
    _check_powers(field, node, 1.0)
    return ast.unparse(node)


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
    declared = unit(place, "1" if match["unit"].strip() in ("integer", "boolean") else match["unit"])
    if declared.value != 1:
        raise ValueError(f"{place} has the unit {match['unit'].strip()}; declare {unit_name(declared.dims)}")
    if not match["expression"]:
        return Equation(name, "parameter", declared.dims)
    expression = arithmetic(place, match["expression"])
    if match["derived"]:
        return Equation(
            name, "differential", declared.dims, expression, tuple({"unless refractory"} & {*flags})
        )
    kind: Any = "stepwise" if "constant over dt" in flags else "subexpression"
    return Equation(name, kind, declared.dims, expression, tuple({"shared"} & {*flags}))


def as_text(equations: Any) -> Any:
    """A `brian2.Equations` object as the text that it stands for."""
    if not hasattr(equations, "ordered"):
        return equations
    return "\n".join(
        str(
            Equation(
                eq.varname, eq.type.split()[0], tuple(eq.dim._dims), eq.expr.code if eq.expr else "", eq.flags
            )
        )
        for eq in equations.ordered
    )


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


def inlined(text: str, equations: tuple[Equation, ...]) -> str:
    """`text` with the subexpressions among `equations` written out."""
    definitions = {eq.name: eq.expression for eq in equations if eq.kind == "subexpression"}
    for _ in range(len(definitions) + 1):
        if not names_in(text) & definitions.keys():
            return text
        text = arithmetic("equations", substitute(text, definitions))
    raise ValueError(f"equations: {', '.join(definitions)} are defined in a circle; break it")
