"""Spike trains that come into a network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..support.checks import choice, number, whole
from .equations import arithmetic
from .frozen import WHEN_SET, Description, Table, identifier, mapping
from .layer import MAX_NEURONS, per_neuron
from .regular import Regular, regular_code
from .units import NONE, RATE, TIME, Quantity, as_quantity, as_value, is_quantity, seconds


@dataclass(frozen=True, eq=False)
class Poisson(Description):
    """Poisson spike trains, as input to a network.

    Parameters
    ----------
    name : str
        What projections call their source.
    size : int
        The number of trains.
    rate : rate, one each, Signal or str
        A plain number is in Hz. It is at most 1/dt. An expression may use `t`, `i` and the `parameters`.
    shared : float
        The share of each train's spikes that comes from one common train.
    parameters : mapping
        The values of the names in `rate` and `regular`.
    regular : sequence of Regular
        Statements that may set `rate`, or those parameters, as time goes on.

    Examples
    --------
    >>> sc.Poisson("noise", 20, rate="15 Hz", shared=0.1).rate
    15 Hz
    """

    name: str
    size: int
    rate: Any = 10.0
    shared: float = 0.0
    parameters: Mapping[str, Any] = field(default_factory=dict, metadata=WHEN_SET)
    regular: Sequence[Regular] = field(default=(), metadata=WHEN_SET)

    def __post_init__(self) -> None:
        identifier("input name", self.name)
        size, place = whole(f"{self.name}.size", self.size, 1, MAX_NEURONS), f"{self.name}.rate"
        if isinstance(self.rate, str) and not is_quantity(self.rate):
            self._settle(rate=arithmetic(place, self.rate))
        else:
            self._settle(rate=per_neuron(place, self.rate, RATE, size))
        given = mapping(f"{self.name}.parameters", self.parameters).items()
        values = {
            identifier("parameter", name): per_neuron(f"{self.name}.{name}", v, None, size)
            for name, v in given
        }
        self._settle(size=size, shared=number(f"{self.name}.shared", self.shared, 0, 1))
        self._settle(parameters=Table(values), regular=regular_code(self.regular))

    def parameter(self, key: str) -> str:
        """The input's name for a setting.

        Parameters
        ----------
        key : str
            A setting's name, as `Network.set` takes it.

        Returns
        -------
        str
            "rate", or one of its `parameters`.
        """
        return choice(f"{self.name}: parameter", key, self.values)

    @property
    def values(self) -> dict[str, Quantity]:
        """Each parameter's value, and the rate unless it is an expression."""
        return {**self.parameters} if isinstance(self.rate, str) else {"rate": self.rate, **self.parameters}


@dataclass(frozen=True, eq=False)
class SpikeTimes(Description):
    """Spike trains with given times, as input to a network.

    Parameters
    ----------
    name : str
        What projections call their source.
    size : int
        The number of trains.
    indices, times : array_like
        The train and the time of each spike. A spike falls in the step that holds its time, and a train can
        have only one in a step.
    period : time, optional
        A whole number of steps after which the spikes repeat.

    Examples
    --------
    >>> sc.SpikeTimes("cue", 2, indices=[0, 1, 0], times=["5 ms", "7 ms", "30 ms"], period="100 ms").size
    2
    """

    name: str
    size: int
    indices: Any
    times: Any
    period: Any = None

    def __post_init__(self) -> None:
        name = identifier("input name", self.name)
        size = whole(f"{name}.size", self.size, 1, MAX_NEURONS)
        indices, times = (
            as_value(f"{name}.indices", self.indices, NONE, "integer"),
            as_quantity(f"{name}.times", self.times, TIME),
        )
        if indices.value.ndim != 1 or indices.value.shape != times.value.shape:
            raise ValueError(
                f"{name} has {indices.value.size} indices and {times.value.size} times; give two equal lists"
            )
        if ((indices.value < 0) | (indices.value >= size)).any():
            raise ValueError(f"{name}.indices is {indices}; give numbers from 0 to {size - 1}")
        period = None if self.period is None else seconds(f"{name}.period", self.period)
        if ((times.value < 0) | (times.value >= (period or np.inf))).any():
            raise ValueError(f"{name}.times is {times}; give times from 0, and before the period ends")
        self._settle(size=size, indices=indices, times=times, period=period)

    def parameter(self, key: str) -> str:
        """Raise, since it has no settings.

        Parameters
        ----------
        key : str
            A setting's name, as `Network.set` takes it.
        """
        return choice(f"{self.name}: parameter", key, ())

    @property
    def values(self) -> dict[str, Quantity]:
        """Each parameter's value: it has none."""
        return {}

    def steps(self, dt: float) -> tuple[np.ndarray, np.ndarray]:
        """Place the spikes in steps.

        Parameters
        ----------
        dt : float
            The step, in seconds.

        Returns
        -------
        trains, steps : ndarray
            For each spike, ordered by both.
        """
        trains, steps = self.indices.value.astype(int), np.floor(self.times.value / dt + 1e-3)
        order = np.lexsort((steps, trains))
        trains, steps = trains[order], steps[order]
        for place in np.flatnonzero((np.diff(trains) == 0) & (np.diff(steps) == 0))[:1]:
            raise ValueError(
                f"{self.name}: train {trains[place]} has two spikes in the step at {steps[place] * dt:g} s;"
                " lower dt, or give one of them to another train"
            )
        return trains, steps


Input = Poisson | SpikeTimes
