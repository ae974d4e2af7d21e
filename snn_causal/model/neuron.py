"""Neuron models, in Brian2's notation."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..support.checks import choice
from .equations import (
    Equation,
    Statement,
    arithmetic,
    as_text,
    parse_equations,
    parse_statements,
    temporaries_of,
)
from .expressions import names_in
from .frozen import WHEN_SET, Description, Table, identifier, mapping
from .regular import Regular, regular_code
from .units import RATE, TIME, Quantity, as_quantity, as_value, is_quantity, named_unit

METHODS = ("exact", "euler", "exponential_euler", "rk2", "rk4", "heun", "milstein")
BUILT_IN = {"t", "dt", "t_in_timesteps", "i", "N", "pi", "e", "inf", "not_refractory", "lastspike"}
NOISE = re.compile(r"xi(_\w+)?")


@dataclass(frozen=True, eq=False)
class Neuron(Description):
    """A neuron model, as `brian2.NeuronGroup` takes it.

    Parameters
    ----------
    equations : str or brian2.Equations
        With units. `xi` is the layer's correlated noise; where there are several noises, those with a
        suffix are private.
    threshold : str or None
        The condition for a spike. In `a and b`, a flag or a timer is a gate: the drive is the other's margin.
    reset : str
        Statements to run after a spike.
    refractory : time or str
        A period, an expression for one, or a condition that holds for as long as the neuron is refractory.
    parameters : mapping
        The value of each name that the model uses, and the starting value of each variable (0 if not
        given): one for all neurons, or one each. A constant may be a `Signal`.
    floor : mapping
        For some variables, a value below which they do not fall.
    method : str, optional
        One of Brian2's methods of integration. By default, the first of "exact", "euler" and "heun" that
        applies.
    positive : tuple of str
        The parameters that must be above 0.
    regular : sequence of Regular
        Statements to run at each step, or at longer intervals.

    Examples
    --------
    >>> cell = sc.Neuron("dv/dt = (mu - v)/(10*ms) : 1", "v > 1", "v = 0", "2 ms", {"mu": 1.5})
    >>> sorted(cell.parameters)
    ['mu', 'v']
    """

    equations: str
    threshold: str | None
    reset: str = ""
    refractory: Any = 0.0
    parameters: Mapping[str, Any] = field(default_factory=dict)
    floor: Mapping[str, Any] = field(default_factory=dict)
    method: str | None = None
    positive: tuple[str, ...] = ()
    regular: Sequence[Regular] = field(default=(), metadata=WHEN_SET)

    def __post_init__(self) -> None:
        self._settle(
            threshold=arithmetic("threshold", self.threshold or "False"), positive=tuple(self.positive)
        )
        self._settle(regular=regular_code(self.regular))
        self._settle(
            equations=as_text(self.equations),
            reset=self.reset or "",
            refractory=0.0 if self.refractory is None or self.refractory is False else self.refractory,
            method="exact" if self.method == "linear" else self.method,
        )
        if self.method is not None:
            choice("method", self.method, METHODS)
        if isinstance(self.refractory, str) and not _is_period(self.refractory):
            self._settle(refractory=arithmetic("refractory", self.refractory))
        else:
            self._settle(refractory=as_quantity("refractory", self.refractory, TIME))
        dims = {eq.name: eq.dims for eq in self.parsed if eq.kind != "subexpression"}
        temporaries = set()
        for place, block in (
            ("reset", self.resets),
            *(("regular", each.statements) for each in self.regular),
        ):
            temporaries |= temporaries_of(block) - {*dims, *self.parameters}
            for name in dict(block):
                choice(f"{place}: variable", name, [*dims, *temporaries])
        used = self._names_used() - {eq.name for eq in self.parsed} - temporaries
        given = mapping("parameters", self.parameters)
        values = {
            identifier("parameter", name): as_value(
                name, given.get(name, 0), dims.get(name), self.dtype(name)
            )
            for name in [*dims, *given]
        }
        for name in given:
            choice("parameter", name, [*dims, *sorted(used - BUILT_IN), "lastspike"])
        for name in sorted(used - values.keys() - BUILT_IN):
            if not NOISE.fullmatch(name) and named_unit(name) is None:
                raise ValueError(f"the neuron uses {name!r}, which has no value; add it to parameters")
        floors = {
            name: as_quantity(f"floor of {name}", value, dims[choice("floor: variable", name, dims)])
            for name, value in mapping("floor", self.floor).items()
        }
        self._settle(parameters=Table(values), floor=Table(floors))

    @property
    def condition(self) -> str:
        """The threshold, which is "False" for a group that never spikes."""
        return str(self.threshold)

    @cached_property
    def parsed(self) -> tuple[Equation, ...]:
        """The equations, one record for each line."""
        return parse_equations("equations", self.equations)

    def dtype(self, name: str) -> str:
        """How a variable is declared.

        Parameters
        ----------
        name : str
            The variable.

        Returns
        -------
        str
            "float", "integer" or "boolean".
        """
        return next((eq.dtype for eq in self.parsed if eq.name == name), "float")

    @property
    def resets(self) -> tuple[Statement, ...]:
        """The statements of the reset."""
        return parse_statements("reset", self.reset)

    @cached_property
    def noises(self) -> list[str]:
        """The names of the white noises in the equations, such as `xi`."""
        return sorted(name for name in self._names_used() if NOISE.fullmatch(name))

    @property
    def correlated_noise(self) -> str | None:
        """The noise to which a layer's correlation applies."""
        return self.noises[0] if len(self.noises) == 1 or "xi" in self.noises else None

    @cached_property
    def settings(self) -> dict[str, Quantity]:
        """All that a layer can set, with this neuron's values."""
        period = {"refractory": self.refractory} if isinstance(self.refractory, Quantity) else {}
        return {**self.parameters, **{f"{name}_floor": value for name, value in self.floor.items()}, **period}

    def _names_used(self) -> set[str]:
        texts = [self.threshold, *(eq.expression for eq in self.parsed), *(value for _, value in self.resets)]
        texts += [value for each in self.regular for _, value in each.statements]
        return set().union(
            *(names_in(text) for text in [*texts, self.refractory] if text and isinstance(text, str))
        )


def _is_period(text: str) -> bool:
    """Text such as "2 ms" or "2*ms" is a period; "2*pause" and "v > 0" are expressions."""
    return is_quantity(text) or bool(re.fullmatch(r"\s*[\d.]+\s*[^\W\d]+\s*", text))


_LIF = "dv/dt = -v/tau + w*(x + sigma*xi) + current : 1 (unless refractory)\ncurrent : Hz"
_LIF_VALUES = {
    "tau": Quantity(np.array(1.0), TIME),
    "w": 10.0,
    "x": Quantity(np.array(0.0), RATE),
    "sigma": Quantity(np.array(10 * 0.001**0.5), (0, 0, -0.5, 0, 0, 0, 0)),
    "theta": 1.0,
    "v_reset": 0.0,
}


def lif(floor: float | None = 0.0) -> Neuron:
    """The leaky integrate-and-fire neuron, with the paper's values. A layer can change any of them.

    It obeys dv/dt = −v/tau + w (x + sigma ξ) + current, spikes at v > theta, and resets to v_reset.

    Parameters
    ----------
    floor : float or None
        The lowest value of v, or None for no limit.

    Returns
    -------
    Neuron

    Examples
    --------
    >>> sc.Layer("cells", 10, sc.lif(floor=None), {"tau": "20 ms", "x": 3}).size
    10
    """
    return Neuron(
        _LIF,
        threshold="v > theta",
        reset="v = v_reset",
        refractory=0.003,
        parameters=_LIF_VALUES,
        floor={} if floor is None else {"v": floor},
        method="euler",
        positive=("tau",),
    )


def adaptive_lif(floor: float | None = 0.0) -> Neuron:
    """A `lif` neuron whose threshold rises by `a_jump` at each spike, and relaxes with `tau_a`.

    Parameters
    ----------
    floor : float or None
        The lowest value of v, or None for no limit.

    Returns
    -------
    Neuron

    Examples
    --------
    >>> sc.adaptive_lif().threshold
    'v > theta + a'
    """
    plain = lif(floor)
    return Neuron(
        f"{plain.equations}\nda/dt = -a/tau_a : 1",
        threshold="v > theta + a",
        reset=f"{plain.reset}; a += a_jump",
        refractory=plain.refractory,
        parameters={**plain.parameters, "tau_a": "200 ms", "a_jump": 0.2},
        floor=plain.floor,
        method=plain.method,
        positive=("tau", "tau_a"),
    )
