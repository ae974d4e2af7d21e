"""From variables and parameters to the rows that the kernel reads."""

import ast
from typing import Any

import numpy as np

from ..model.expressions import evaluate, names_in, tree
from ..support.tape import Items
from .arithmetic import Arithmetic
from .lanes import Arrays, Key, Lanes
from .program import Program


class Rows:
    """Arrays broadcast to (lane, window, element)."""

    def __init__(self, lanes: Lanes, program: Program) -> None:
        self.program, self._lanes = program, Items(lanes.count)
        self._names: dict[str, dict[str, Any]] = {}
        for group in lanes.schedule.groups:
            start = {
                name: np.atleast_2d(value)[:, None] for name, value in lanes.starting_values(group).items()
            }
            self._names[group.name] = {"no_drive": np.nan, **program.units, **start}
        self._formulas: dict[tuple[Key, ...], list[tuple[Key, Arithmetic | str]]] = {}

    def at_start(self) -> dict[Key, np.ndarray]:
        rows: dict[Key, np.ndarray] = {}
        for group, code in self.program.groups.items():
            names = self._names[group]
            rows |= {(group, name): names[name] for name in code.state if name in names}
            for row, text in code.fixed.items():
                with np.errstate(all="ignore"):
                    rows[group, row] = np.array(evaluate(tree(text), names), ndmin=3)
                if not names_in(text) & {"no_drive", "inf"} and not np.isfinite(rows[group, row]).all():
                    culprits = ", ".join(sorted(names_in(text)))
                    raise ValueError(
                        f"{group}: the equations give no finite number with these values of {culprits}"
                    )
        return rows

    def following(self, feed: Arrays) -> dict[Key, np.ndarray]:
        """The rows that change when these variables and parameters take new values."""
        if not (keys := tuple(feed)):
            return {}
        if keys not in self._formulas:
            self._formulas[keys] = self._plan(keys)
        by_group: dict[str, dict[str, np.ndarray]] = {}
        for (group, name), values in feed.items():
            by_group.setdefault(group, {})[name] = values
        return {
            key: by_group[key[0]][rule] if isinstance(rule, str) else rule(self._lanes, by_group[key[0]])
            for key, rule in self._formulas[keys]
        }

    def _plan(self, keys: tuple[Key, ...]) -> list[tuple[Key, Arithmetic | str]]:
        """Each row's expression, or the name that it copies."""
        plan = []
        for group, code in self.program.groups.items():
            fed = {name for owner, name in keys if owner == group}
            known = {name: value for name, value in self._names[group].items() if name not in fed}
            texts = {**{name: name for name in code.state}, **code.fixed}
            plan += [
                (
                    (group, row),
                    node.id if isinstance(node := tree(text), ast.Name) else Arithmetic(node, known),
                )
                for row, text in texts.items()
                if names_in(text) & fed
            ]
        return plan
