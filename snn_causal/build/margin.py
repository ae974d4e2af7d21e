"""How far a threshold condition is from holding."""

import ast
from functools import reduce

from ..model.expressions import tree

TIE = 1e-30  # makes the margin of `a >= b` positive at equality, and is lost in rounding elsewhere


def margin(condition: str, wrap: str = "") -> str:
    """A Brian2 expression that is above 0 exactly when `condition` holds.

    It is the left side minus the right side; the least of those for `and`, the greatest for `or`.
    Each difference is passed to the function `wrap`, which can drop its unit.
    """

    def distance(node: ast.expr, negated: bool) -> str:
        match node:
            case ast.Compare(left, [ast.Gt() | ast.GtE() | ast.Lt() | ast.LtE() as op], [right]):
                if isinstance(op, ast.Lt | ast.LtE) != negated:
                    left, right = right, left
                difference = f"{wrap}({ast.unparse(ast.BinOp(left, ast.Sub(), right))})"
                return (
                    f"({difference} + {TIE})" if isinstance(op, ast.GtE | ast.LtE) != negated else difference
                )
            case ast.UnaryOp(ast.Not(), operand):
                return distance(operand, not negated)
            case ast.BoolOp(op, values):
                form = "clip({}, -inf, {})" if isinstance(op, ast.And) != negated else "clip({}, {}, inf)"
                return reduce(form.format, (distance(value, negated) for value in values))
        raise ValueError(
            f"the threshold {condition!r} has no margin, since {ast.unparse(node)!r} is not an"
            " inequality; state it with > or <"
        )

    return distance(tree(condition), False)


def has_margin(condition: ast.expr) -> bool:
    """Whether a condition is built of inequalities alone."""
    match condition:
        case ast.Compare(_, [operator], _):
            return not isinstance(operator, ast.Eq | ast.NotEq)
        case ast.UnaryOp(ast.Not(), operand):
            return has_margin(operand)
        case ast.BoolOp(_, values):
            return all(map(has_margin, values))
    return False
