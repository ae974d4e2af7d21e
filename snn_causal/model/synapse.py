"""Synapse models, in Brian2's notation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..support.checks import choice
from .equations import Equation, Statement, as_text, parse_equations, parse_statements
from .expressions import names_in
from .frozen import Description, Table, identifier, mapping
from .neuron import METHODS
from .regular import Regular, regular_code
from .units import Dimensions, as_value


@dataclass(frozen=True, eq=False)
class Synapse(Description):
    """A synapse model, as `brian2.Synapses` takes it. Give it to a `Projection`.

    Its names are its own, even where a neuron has the same. `x_pre` and `x_post` are the neurons' variables,
    and so is a bare `x` that only the target has. `i` and `j` are their indices.

    Parameters
    ----------
    equations : str or brian2.Equations
        They may be `(event-driven)`, `(clock-driven)` or `(summed)`.
    on_pre, on_post : str or mapping
        Statements to run when a spike of the source arrives, and when the target spikes. They may write to
        the synapse and to either neuron. Several pathways go by names, so that each can have its own delay.
    parameters : mapping
        The value of each constant, and the starting value of each variable (0 if not given): one for all
        synapses, or a (target, source) matrix. A constant may be a `Signal`.
    method : str, optional
        Of integration, as for `Neuron`.
    weight : str
        The variable that starts from the projection's `weights`, and that `learn` may change.
    regular : sequence of Regular
        Statements to run at the start of each step, or at longer intervals.

    Examples
    --------
    >>> depressing = sc.Synapse(
    ...     "dx/dt = (1 - x)/(200*ms) : 1 (event-driven)",
    ...     on_pre="v_post += w*x; x *= 1 - U",
    ...     parameters={"x": 1, "U": 0.5},
    ... )
    >>> sc.Projection("input", "cells", 0.3, synapse=depressing).name
    'input_to_cells'
    """

    equations: str = ""
    on_pre: Any = ""
    on_post: Any = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    method: str | None = None
    weight: str = "w"
    regular: Sequence[Regular] = ()

    def __post_init__(self) -> None:
        method = "exact" if self.method == "linear" else self.method
        self._settle(equations=as_text(self.equations), method=method and choice("method", method, METHODS))
        declared = {eq.name: eq for eq in self.parsed if eq.kind != "subexpression"}
        for name in ("on_pre", "on_post"):
            if isinstance(code := getattr(self, name), Mapping):
                self._settle(
                    **{name: Table({identifier("pathway", key): text for key, text in code.items()})}
                )
        self._settle(regular=regular_code(self.regular))
        if len({name for name, _, _ in self.pathways}) < len(self.pathways):
            raise ValueError("synapse.on_pre and on_post have a pathway of the same name; rename one")
        given = mapping("synapse.parameters", self.parameters)
        if identifier("synapse.weight", self.weight) in given:
            raise ValueError(f"synapse.parameters has {self.weight!r}; give it as the projection's weights")
        values = {}
        for name, value in given.items():
            dims, dtype = (declared[name].dims, declared[name].dtype) if name in declared else (None, "float")
            values[identifier("synapse parameter", name)] = as_value(name, value, dims, dtype)
        self._settle(parameters=Table(values))

    @cached_property
    def parsed(self) -> tuple[Equation, ...]:
        """The equations, one record for each line."""
        return parse_equations("synapse.equations", self.equations)

    @cached_property
    def pathways(self) -> list[tuple[str, str, tuple[Statement, ...]]]:
        """Each one's name, the side whose spikes it follows, and its statements."""
        found = []
        for side, code in (("pre", self.on_pre), ("post", self.on_post)):
            for name, text in (code if isinstance(code, Mapping) else {side: code}).items():
                found.append((name, side, parse_statements(f"synapse.on_{side}", text)))
        return [pathway for pathway in found if pathway[2]]

    def _assignments(self) -> list[Statement]:
        """Every equation and statement, as what it sets and to what."""
        blocks = [statements for _, _, statements in self.pathways]
        blocks += [each.statements for each in self.regular]
        blocks.append(tuple((eq.name, eq.expression) for eq in self.parsed if eq.expression))
        return [statement for block in blocks for statement in block]

    @property
    def changes_weight(self) -> bool:
        """Whether its equations or statements write to the weight."""
        return any(name == self.weight for name, _ in self._assignments())

    @property
    def reads_weight(self) -> bool:
        """Whether the weight has any effect."""
        return any(self.weight in names_in(value) for _, value in self._assignments())

    def weight_dims(self, given: Dimensions) -> Dimensions:
        """The weight's unit: as declared, or else as given.

        Parameters
        ----------
        given : tuple of float
            The unit of the projection's weights.

        Returns
        -------
        tuple of float
            The powers of the SI base units.
        """
        return next((eq.dims for eq in self.parsed if eq.name == self.weight), given)
