"""Layers of neurons."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..support.checks import choice, number, shown, whole
from .equations import arithmetic
from .frozen import Description, Table, identifier, mapping
from .neuron import Neuron, lif
from .units import NONE, Dimensions, Quantity, Signal, as_quantity, as_value

MAX_NEURONS = 10_000_000
ALIASES = {"weights": "w"}


def per_neuron(place: str, given: Any, dims: Dimensions | None, size: int, dtype: str = "float") -> Quantity:
    found = as_value(place, given, dims, dtype)
    if found.value.shape not in ((), (size,)) and not isinstance(found, Signal):
        raise ValueError(f"{place} has shape {found.value.shape}; give one value, or {size}: one a neuron")
    return found


@dataclass(frozen=True, eq=False)
class Layer(Description):
    """Neurons of one model. A network numbers its neurons through its layers, in order.

    Parameters
    ----------
    name : str
        Letters, digits and _.
    size : int
        Up to 10 million.
    neuron : Neuron
        By default, `lif()`.
    parameters : mapping
        Values in place of the model's own: one for all neurons, or one each.
    correlation : float or matrix
        That of any two neurons' noise. Layers with one number share the network's common noise, so two of
        them are correlated by the root of their product.
    sums : mapping of str
        Expressions to add up over each window's steps, for learning rules. They may use `private_noise`,
        the standard normal behind the neuron's own share of its noise.

    Examples
    --------
    >>> sc.Layer("pair", 2, parameters={"weights": [12, 9]}, correlation=0.5).values["w"]
    [12, 9]
    """

    name: str
    size: int
    neuron: Neuron = field(default_factory=lif)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    correlation: Any = 0.0
    sums: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        identifier("layer name", self.name)
        size = whole(f"{self.name}.size", self.size, 1, MAX_NEURONS)
        if not isinstance(self.neuron, Neuron):
            raise TypeError(f"{self.name}.neuron is {shown(self.neuron)}; give a Neuron, such as lif()")
        known = self.neuron.settings
        values = {
            name: value for name, value in known.items() if value.value.ndim and not isinstance(value, Signal)
        }
        for key, given in mapping(f"{self.name}.parameters", self.parameters).items():
            values[self.parameter(key)] = given
        for name, given in values.items():
            values[name] = per_neuron(
                f"{self.name}.{'weights' if name == 'w' else name}",
                given,
                known[name].dims,
                size,
                self.neuron.dtype(name),
            )
        self._settle(size=size, parameters=Table(values), correlation=self._checked_correlation(size))
        sums = mapping(f"{self.name}.sums", self.sums).items()
        self._settle(sums=Table({identifier("sum", name): arithmetic(name, text) for name, text in sums}))
        for name in self.neuron.positive:
            if (self.values[name].value <= 0).any():
                raise ValueError(f"{self.name}.{name} is {self.values[name]}; it must be above 0")

    def parameter(self, key: str) -> str:
        """The neuron's name for a setting.

        Parameters
        ----------
        key : str
            A setting's name, as `Network.set` takes it.

        Returns
        -------
        str
            The parameter that it sets.
        """
        known = self.neuron.settings
        aliases = {alias: name for alias, name in ALIASES.items() if name in known and alias not in known}
        return aliases.get(key) or choice(f"{self.name}: parameter", key, [*aliases, *known])

    @cached_property
    def values(self) -> dict[str, Quantity]:
        """Each parameter's value: the layer's own, or else its neuron's."""
        return {**self.neuron.settings, **self.parameters}

    @cached_property
    def mixing(self) -> np.ndarray | None:
        """For a correlation matrix, its symmetric root: independent noise times this has that correlation."""
        if np.ndim(self.correlation) == 0:
            return None
        eigenvalues, vectors = np.linalg.eigh(self.correlation)
        if eigenvalues[0] < -1e-8 * len(eigenvalues):
            raise ValueError(
                f"{self.name}.correlation has the eigenvalue {eigenvalues[0]:.3g}, so no noise has these"
                " correlations; give a positive semi-definite matrix"
            )
        return (vectors * np.sqrt(eigenvalues.clip(0))) @ vectors.T

    def _checked_correlation(self, size: int) -> Any:
        place = f"{self.name}.correlation"
        matrix = as_quantity(place, self.correlation, NONE).value
        if matrix.any() and self.neuron.correlated_noise is None:
            raise ValueError(
                f"{place} is {shown(self.correlation)}, but the equations have no noise xi; add it"
            )
        if matrix.ndim == 0:
            return number(place, float(matrix), 0, 1)
        if matrix.shape != (size, size):
            raise ValueError(f"{place} has shape {matrix.shape}; give one number or a {size} × {size} matrix")
        if not (np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1)):
            raise ValueError(f"{place} is no correlation matrix; make it symmetric, with 1 on the diagonal")
        self._settle(correlation=matrix)
        _ = self.mixing
        return matrix
