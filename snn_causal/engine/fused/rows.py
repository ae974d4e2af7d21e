"""From variables and parameters to the rows that the kernel reads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...build.schedule import SIGNALS, Key
from ...model.expressions import evaluate, names_in, tree
from ...support.native import Call
from ..arithmetic import Traced, given
from ..lanes import Arrays, Lanes
from .compiler.program import Program


class Rows:
    """Arrays broadcast to (lane, window, element)."""

    def __init__(self, lanes: Lanes, program: Program) -> None:
        self.program, self._lanes = program, lanes.count
        self._names: dict[str, dict[str, Any]] = {}
        for group in lanes.schedule.groups:
            start = {
                name: np.atleast_2d(value)[:, None]
                for name, value in lanes.starting_values(group).items()
                if name != SIGNALS
            }
            self._names[group.name] = start
        self._formulas: dict[Any, dict[Key, Traced]] = {}

    def at_start(self) -> dict[Key, np.ndarray]:
        rows: dict[Key, np.ndarray] = {}
        for group, code in self.program.groups.items():
            names = self._names[group]
            rows |= {(group, name): names[name] for name in code.state if name in names}
            rows |= {
                (group, name): np.array(evaluate(tree(text), names), ndmin=3)
                for name, text in code.first.items()
            }
            for row, text in code.fixed.items():
                with np.errstate(all="ignore"):
                    rows[group, row] = np.array(np.real(evaluate(tree(text), names)), ndmin=3)
                if not names_in(text) & {"no_drive", "inf"} and not np.isfinite(rows[group, row]).all():
                    culprits = ", ".join(sorted(names_in(text)))
                    raise ValueError(
                        f"{group}: the equations give no finite number with these values of {culprits}"
                    )
        return rows

    def following(self, feed: Arrays, submit: Callable[[Call], None]) -> dict[Key, np.ndarray]:
        """The rows that change when these variables do. `submit` gets the calls that fill them."""
        widths = tuple((key, values.shape[-1]) for key, values in feed.items())
        if widths not in self._formulas:
            self._formulas[widths] = self._formulas_of(dict(widths))
        return {key: row.array(feed, self._lanes, submit) for key, row in self._formulas[widths].items()}

    def _formulas_of(self, widths: dict[Key, int]) -> dict[Key, Traced]:
        formulas = {}
        for group, code in self.program.groups.items():
            fed = {key[1]: given(key, width) for key, width in widths.items() if key[0] == group}
            for row, text in ({name: name for name in code.state} | code.fixed).items():
                if names_in(text) & fed.keys():
                    with np.errstate(all="ignore"):
                        formulas[group, row] = evaluate(tree(text), self._names[group] | fed)
        return formulas
