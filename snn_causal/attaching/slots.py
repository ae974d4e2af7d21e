"""Places in Brian2's schedule, held from the start and given their code once the network is known."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from brian2 import BrianObject, Function
from brian2.core.variables import Variables
from brian2.groups.group import CodeRunner


def _choose() -> Function:
    """`_choose(condition, a, b)` selects without arithmetic, so it keeps every bit and drops a NaN."""
    function = Function(
        lambda condition, a, b: np.where(condition, a, b),
        arg_units=[1, 1, 1],
        return_unit=1,
        arg_types=["any", "any", "any"],
    )
    for target, code in {
        "numpy": np.where,
        "cython": "cdef inline double _choose(bint c, double a, double b):\n    return a if c else b",
        "cpp": "static inline double _choose(bool c, double a, double b) { return c ? a : b; }",
    }.items():
        function.implementations.add_implementation(target, code, name="_choose")
    return function


CHOOSE = _choose()


class Script:
    """Brian2 statements, built so that each temporary is assigned once."""

    def __init__(self, *lines: str) -> None:
        self.lines = list(lines)

    def let(self, expression: str) -> str:
        name = f"_rec{len(self.lines)}"
        self.lines.append(f"{name} = {expression}")
        return name

    def set(self, **values: str) -> Script:
        """Assign in turn. Brian2 rearranges an assignment to a variable, but not one to a temporary."""
        for variable, expression in values.items():
            self.lines.append(f"{variable} = {self.let(expression)}")
        return self


class Slot(BrianObject):
    """A network fixes its schedule before it prepares its objects, so a slot starts out empty."""

    def __init__(self, name: str, clock: Any, when: str, order: float) -> None:
        super().__init__(name=name, clock=clock, when=when, order=order)
        self.group = self.name  # Brian2 warns of an unused object unless it is part of another
        self.before_run({})

    def before_run(self, run_namespace: Mapping[str, Any]) -> None:
        self._runners: list[CodeRunner] = []
        self._events: Any = None
        self.code_objects.clear()

    def fill(
        self, code: Script, group: Any, extra: Mapping[str, Any], namespace: Any, events: Any = None
    ) -> None:
        """Run `code` on `group`, which also sees the `extra` variables: on all neurons, or on `events`."""
        if not code.lines:
            return
        runner = CodeRunner(
            group,
            "stateupdate" if events is None else "reset",
            code="\n".join(code.lines),
            user_code="",
            clock=self.clock,
            name=f"{self.name}_code*",
            check_units=False,
            template_kwds=None if events is None else {"eventspace_variable": events},
            needed_variables=[] if events is None else [events.name],
            override_conditional_write=["not_refractory"],
        )
        runner.variables = Variables(None)
        runner.variables.add_object("_choose", CHOOSE)
        for name, variable in {**extra, **({} if events is None else {events.name: events})}.items():
            runner.variables.add_reference(name, variable.owner, variable.name)
        runner.before_run(namespace)
        self._runners.append(runner)
        self._events = events
        self.code_objects.extend(runner.code_objects)

    def run(self) -> None:
        if self._runners and (self._events is None or self._events.get_value()[-1]):
            with np.errstate(all="ignore"):  # a follower may overflow, which the margin's code catches
                super().run()
