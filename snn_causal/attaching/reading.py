"""Reading a user's Brian2 objects: their statements, and the variables behind the names."""

import ast
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from brian2 import Function
from brian2.core.variables import Subexpression
from brian2.groups.group import CodeRunner
from brian2.parsing.statements import parse_statement
from brian2.synapses.synapses import SummedVariableUpdater

from ..model.equations import increment
from ..model.expressions import names_in, substitute, tree


@dataclass(frozen=True)
class Assignment:
    """`target = expression`, or `target += expression` if it adds."""

    target: str
    expression: str
    adds: bool = False

    @property
    def value(self) -> str:
        return f"{self.target} + ({self.expression})" if self.adds else self.expression


def inlined(expression: str, variables: Mapping[str, Any]) -> str:
    """`expression` with its subexpressions written out."""
    text = " ".join(expression.split())
    nested = [name for name in names_in(text) if isinstance(variables.get(name), Subexpression)]
    return substitute(text, {name: inlined(variables[name].expr, variables) for name in nested})


def statements(code: str, variables: Mapping[str, Any]) -> list[Assignment]:
    lines = (line.strip() for line in re.split("[;\n]", re.sub("#.*", "", code)))
    parsed = (parse_statement(line) for line in lines if line)
    return [_statement(target, op, inlined(text, variables)) for target, op, text, _ in parsed]


def _statement(target: str, op: str, text: str) -> Assignment:
    value = text if op == "=" else f"{target} {op[:-1]} ({text})"
    added = increment((target, value))
    return Assignment(target, value) if added is None else Assignment(target, added, adds=True)


def statements_of(runner: Any) -> list[Assignment]:
    """What a code runner does each time it runs."""
    found = statements(runner.abstract_code, runner.group.variables)
    if isinstance(runner, SummedVariableUpdater):
        return [Assignment(runner.target_varname, found[0].expression)]
    return found


def needed_for(targets: Collection[str], code: Iterable[Assignment]) -> list[Assignment]:
    """The statements that the final values of `targets` depend on."""
    wanted, kept = set(targets), []
    for statement in reversed(list(code)):
        if statement.target in wanted:
            kept.append(statement)
            wanted |= names_in(statement.value)
    return kept[::-1]


def random_calls(expression: str, runner: Any) -> set[str]:
    """The functions with a state, such as `rand`, that a prepared runner calls in `expression`."""
    called = {node.id for node in ast.walk(tree(expression)) if isinstance(node, ast.Name)}
    found = {name: runner.codeobj.variables.get(name) for name in called}
    return {name for name, value in found.items() if isinstance(value, Function) and not value.stateless}


def own_runners(group: Any) -> list[Any]:
    """The integrator of a group, and the code that the group runs regularly on all its neurons."""
    return [
        runner
        for runner in group.contained_objects
        if isinstance(runner, CodeRunner) and (runner.template == "stateupdate")
    ]
