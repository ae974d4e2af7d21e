"""Statements that run by the clock."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..support.checks import choice, shown
from .equations import Statement, parse_statements
from .frozen import Description
from .units import seconds

SLOTS = ("start", "after_groups", "after_synapses", "end")


@dataclass(frozen=True, eq=False)
class Regular(Description):
    """Statements that run by the clock, as with Brian2's `run_regularly`.

    Parameters
    ----------
    code : str
        They may also call `binomial(trials, chance)`, for means up to 60, as a `PoissonInput` does.
    period : time, optional
        A whole number of steps. By default, each step.
    when : {"start", "after_groups", "after_synapses", "end"}
        The place in the step: before the integration, before the threshold, before the reset, or after it.
    first : time
        When they first run.

    Examples
    --------
    >>> redraw = sc.Regular("noise = randn()", period="5 ms")
    >>> cell = sc.Neuron("dv/dt = (noise - v)/(10*ms) : 1\\nnoise : 1", "v > 1", "v = 0", regular=[redraw])
    """

    code: str
    period: Any = None
    when: str = "start"
    first: Any = 0.0

    def __post_init__(self) -> None:
        parse_statements("regular.code", self.code)
        choice("regular.when", self.when, SLOTS)
        self._settle(period=None if self.period is None else seconds("regular.period", self.period))
        self._settle(first=seconds("regular.first", self.first) if self.first else 0.0)

    @property
    def statements(self) -> tuple[Statement, ...]:
        """The code, as (name, value) for each line."""
        return parse_statements("regular.code", self.code)

    @property
    def is_timed(self) -> bool:
        """Whether it leaves out some steps."""
        return bool(self.period or self.first)


def regular_code(given: Any) -> tuple[Regular, ...]:
    """A list of `Regular`, or of their fields, as a model file has them."""
    if isinstance(given, list | tuple):
        found = tuple(Regular(**each) if isinstance(each, Mapping) else each for each in given)
        if all(isinstance(each, Regular) for each in found):
            return found
    raise TypeError(f"regular is {shown(given)}; give a list of Regular")
