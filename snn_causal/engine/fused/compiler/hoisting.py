"""Moving all that does not change out of the time loop.

An expression is spread into terms, each a fixed coefficient times a varying part. The coefficients are
worked out once, in float64, so the loop divides by no parameter and sees no number's origin.
"""

import ast
import re
from collections.abc import Collection
from typing import NamedTuple

from ....model.expressions import names_in, tree

_PLAIN_NUMBER = re.compile(r"-?[\d.]+")  # it rounds alike in a row and in a statement


class Term(NamedTuple):
    number: float = 1.0
    over: tuple[str, ...] = ()  # fixed factors
    under: tuple[str, ...] = ()  # fixed divisors
    varying: str = ""

    def times(self, other: Term) -> Term:
        varying = "*".join(f"({part})" for part in (self.varying, other.varying) if part)
        over, under = (
            tuple(sorted(factors)) for factors in (self.over + other.over, self.under + other.under)
        )
        return Term(self.number * other.number, over, under, varying)

    def rank(self) -> tuple[bool, bool]:
        """Noise comes first, where a neuron and its copy share the work. Bare variables come last."""
        return not self.varying.lstrip("(").startswith("xi_"), not (self.over or self.under)

    @property
    def coefficient(self) -> str:
        text = "".join([repr(self.number), *(f"*({f})" for f in self.over), *(f"/({f})" for f in self.under)])
        return text.removeprefix("1.0*")


def _line(node: ast.expr, variable: str) -> tuple[ast.expr, ast.expr]:
    """The expression as `rest + slope*variable`. All that is curved in the variable goes into the rest."""
    match node:
        case ast.Name(name) if name == variable:
            return ast.Constant(0), ast.Constant(1)
        case ast.UnaryOp(ast.USub() as minus, operand):
            rest, slope = _line(operand, variable)
            return ast.UnaryOp(minus, rest), ast.UnaryOp(minus, slope)
        case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
            (left_rest, left_slope), (right_rest, right_slope) = _line(left, variable), _line(right, variable)
            return ast.BinOp(left_rest, op, right_rest), ast.BinOp(left_slope, op, right_slope)
        case ast.BinOp(left, ast.Mult() | ast.Div() as op, right) if variable not in names_in(right):
            rest, slope = _line(left, variable)
            return ast.BinOp(rest, op, right), ast.BinOp(slope, op, right)
        case ast.BinOp(left, ast.Mult() as op, right) if variable not in names_in(left):
            return _line(ast.BinOp(right, op, left), variable)
    return node, ast.Constant(0)


class Hoister:
    """Rewrites expressions in terms of `rows`: the fixed parts, by text, each with a short name."""

    def __init__(self, fixed: Collection[str]) -> None:
        self.fixed = set(fixed)
        self.rows: dict[str, str] = {}

    def is_fixed(self, node: ast.expr | str) -> bool:
        return names_in(node) <= self.fixed

    def row(self, text: str, is_added: bool = False) -> str:
        """The name of the row for a fixed part. A part with no names stays in the statement.

        But a plain number that `is_added` to a variable gets a row, since it would otherwise take a register.
        """
        if names_in(text) or (is_added and _PLAIN_NUMBER.fullmatch(text)):
            return self.rows.setdefault(text, f"_fixed_{len(self.rows)}")
        return f"({text})"

    def rewrite(self, node: ast.expr | str) -> str:
        return self._sum(self._terms(tree(node) if isinstance(node, str) else node))

    def _added_slopes(self, text: str, variable: str) -> list[Term]:
        """The terms that multiply a variable in what its update adds to it, if the update has that form."""
        slopes, itself = self._terms(_line(tree(text), variable)[1]), Term()
        if itself not in slopes:
            return []
        slopes.remove(itself)  # added to the slope, this 1 would round a slow leak away
        return slopes

    def conductances(self, text: str, variable: str) -> set[str]:
        """The other variables that multiply this one in its update."""
        slopes = self._added_slopes(text, variable)
        return {name for term in slopes if term.varying for name in names_in(term.varying)}

    def rewrite_update(self, text: str, variable: str, is_conductance: bool) -> str:
        """Like `rewrite`, for a variable's next value.

        Where other variables multiply it, as conductances do a potential, their terms are gathered into one
        slope. That takes fewer products, and a neuron and its reset-free copy share all but the last. A
        conductance decays in one instruction. Other decays take two, on which the presets' numbers depend.
        """
        rest, _ = _line(tree(text), variable)
        slopes = self._added_slopes(text, variable)
        if any(term.varying for term in slopes):
            return f"fma({self._sum(slopes)}, {variable}, {self.rewrite(rest)}) + {variable}"
        if slopes and is_conductance and not self._terms(rest):
            return f"fma({self._sum(slopes)}, {variable}, {variable})"
        return self.rewrite(text)

    def _sum(self, terms: list[Term]) -> str:
        """Products fuse with sums only here, within one expression, so equal expressions round alike."""
        constant = " + ".join(sorted(term.coefficient for term in terms if not term.varying))
        total = constant and self.row(constant, is_added=any(term.varying for term in terms))
        for term in sorted((term for term in terms if term.varying), key=Term.rank):
            if term.coefficient == "1.0":
                total = f"{total} + ({term.varying})" if total else f"({term.varying})"
            else:
                factor = self.row(term.coefficient)
                total = f"fma({factor}, {term.varying}, {total})" if total else f"{factor}*({term.varying})"
        return total or "0.0"

    def _terms(self, node: ast.expr) -> list[Term]:
        match node:
            case ast.Constant(int() | float() as number):
                return [Term(float(number))] if number else []
            case ast.UnaryOp(ast.USub(), operand):
                return self._product([Term(-1.0)], self._terms(operand))
            case ast.BinOp(left, ast.Add(), right):
                return self._terms(left) + self._terms(right)
            case ast.BinOp(left, ast.Sub(), right):
                return self._terms(left) + self._terms(ast.UnaryOp(ast.USub(), right))
            case ast.BinOp(left, ast.Mult(), right):
                return self._product(self._terms(left), self._terms(right))
            case ast.BinOp(left, ast.Div(), right):
                number, over, under, varying = self._single(self._terms(right) or [Term(over=("0.0",))])
                return self._product(
                    self._terms(left), [Term(1 / number, under, over, varying and f"1/({varying})")]
                )
        if self.is_fixed(node):
            return [Term(over=(ast.unparse(node),))]
        return [Term(varying=self._opaque(node))]

    def _single(self, terms: list[Term]) -> Term:
        if len(terms) == 1:
            return terms[0]
        if any(term.varying for term in terms):
            return Term(varying=self._sum(terms))
        return Term(over=(" + ".join(sorted(term.coefficient for term in terms)),))

    def _product(self, left: list[Term], right: list[Term]) -> list[Term]:
        if not left or not right:
            return []
        for scale, others in ((left, right), (right, left)):
            if not any(term.varying for term in scale):
                return [self._single(scale).times(term) for term in others]
        return [self._single(left).times(self._single(right))]

    def _opaque(self, node: ast.expr) -> str:
        def inner(child: ast.expr) -> ast.expr:
            return tree(self.rewrite(child))

        match node:
            case ast.BinOp(base, ast.Pow(), ast.Constant(2 | 3 | 4 as power)):
                return "*".join([f"({self.rewrite(base)})"] * int(power.real))
            case ast.BinOp(left, op, right):
                node = ast.BinOp(inner(left), op, inner(right))
            case ast.Compare(left, ops, [right]):
                node = ast.Compare(inner(left), ops, [inner(right)])
            case ast.BoolOp(both, values):
                node = ast.BoolOp(both, list(map(inner, values)))
            case ast.UnaryOp(unary, operand):
                node = ast.UnaryOp(unary, inner(operand))
            case ast.Call(function, arguments):
                node = ast.Call(function, list(map(inner, arguments)), [])
        return ast.unparse(node)
