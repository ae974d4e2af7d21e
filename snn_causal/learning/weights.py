"""The weights that learn, and how a neuron's credit reaches them."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.polynomial import Polynomial

from ..model.network import Network
from ..model.plasticity import Plasticity
from ..model.projection import Projection
from ..model.units import Quantity
from ..simulation.record import record
from ..simulation.run import Run
from ..support.native import Dense, Native, Read, Turn, fitted, share
from .window import Window

_GRID, _DEGREE, _NEURON_SECONDS = 16, 4, 2000  # of the simulation that gives rate against gain


class Weights:
    """`values`, over (run, ...), that act on the `neurons` (a slice of the network's) within `bounds`.

    A task can bring its own kind: define `feed` and `spread`.
    """

    reads: tuple[str, ...] = ()  # variables, as "layer.name", that it needs in `window.extra`

    def __init__(
        self, name: str, values: np.ndarray, neurons: slice, bounds: tuple[float, float] = (-np.inf, np.inf)
    ) -> None:
        self.name, self.values, self.neurons, self.bounds = name, values, neurons, bounds

    def by_run(self) -> np.ndarray:
        """The values over (run, weight): a view, if they are contiguous."""
        return np.ascontiguousarray(self.values).reshape(len(self.values), -1)

    def _own(self, credit: np.ndarray) -> np.ndarray:
        return fitted(credit, (len(self.values), credit.shape[1], self.neurons.stop - self.neurons.start))

    def prepare(self, network: Network) -> Network:
        """The network, made ready for these weights to change."""
        return network

    def feed(self, shown: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Parameters to set for the next window, as "layer.name", over (run, batch or 1, element)."""
        raise NotImplementedError

    def spread(self, credit: np.ndarray, window: Window) -> np.ndarray:
        """Each weight's share of the credit over (run, batch, neuron), as a mean over the batch."""
        raise NotImplementedError


class Gains(Weights):
    """A layer's input gains. A gain moves along β ∂μ/∂w / Δs: the effect of a spike, times spikes gained."""

    def __init__(
        self, name: str, networks: list[Network], runs: int, bounds: tuple[float, float] | None
    ) -> None:
        layers = [network.groups[name] for network in networks]
        start = np.repeat(
            [np.broadcast_to(layer.values["w"].value, layer.size) for layer in layers], runs, axis=0
        )
        if bounds is None:
            bounds = (min(4 * start.min(), 0.0), max(4 * start.max(), 1e-30))
        super().__init__(name, start, networks[0].slices[name], bounds)
        slopes = [_slope(network.set({f"{name}.w": 0.0}), name, bounds) for network in networks]
        self._coefficients = np.repeat(slopes, runs, axis=0)

    def feed(self, shown: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {f"{self.name}.w": self.values[:, None]}

    def spread(self, credit: np.ndarray, window: Window) -> np.ndarray:
        change = np.empty(self.values.shape)
        _along_slope(len(change), self._own(credit), self.by_run(), self._coefficients, *self.bounds, change)
        return change


@Native
def _along_slope(
    turn: Turn, credit: Read, gains: Dense, coefficients: Dense, low: float, high: float, change: Dense
) -> None:
    """The mean credit times ∂μ/∂w / Δs at the present gains."""
    for run in share(turn):
        for neuron in range(gains.shape[1]):
            place, slope = (gains[run, neuron] - low) / (high - low), 0.0
            for coefficient in coefficients[run, neuron, ::-1]:
                slope = slope * place + coefficient
            change[run, neuron] = credit[run, :, neuron].sum() * (slope / credit.shape[1])


@lru_cache(maxsize=256)
def _slope(network: Network, name: str, bounds: tuple[float, float]) -> np.ndarray:
    """∂μ/∂w / Δs for each neuron, as a polynomial in the gain's place between its bounds.

    The rates are simulated, so any neuron model, floor and time step is accounted for.
    """
    dims, places = network.groups[name].values["w"].dims, np.linspace(0, 1, _GRID)
    quiet = replace(network, reward="0")
    grid = [
        quiet.set({f"{name}.w": Quantity(np.array(w), dims)}) for w in bounds[0] + places * np.ptp(bounds)
    ]
    duration = max(_NEURON_SECONDS / network.size, 200 * network.window)
    spikes = record(Run(grid, duration, 1, seed=0))["spikes"][..., network.slices[name]]
    shift = -np.expm1(-network.window / network.trace_tau) / network.window
    fits = [
        Polynomial.fit(places, rates, _DEGREE, domain=[-1, 1])
        for rates in spikes.mean(axis=1).T / network.window
    ]
    return np.array([fit.deriv().coef for fit in fits]) / (np.ptp(bounds) * shift)


class Synaptic(Weights):
    """A projection's weights. A synapse's share of the credit is its source's spike count."""

    def __init__(
        self, projection: Projection, network: Network, runs: int, bounds: tuple[float, float] | None
    ) -> None:
        self.projection = projection
        self.synapses = network.synapses(replace(projection, plasticity=Plasticity()))
        start = np.tile(self.synapses.weight, (runs, 1))
        super().__init__(
            projection.name, start, network.slices[projection.target], bounds or (-np.inf, np.inf)
        )
        self.reads = (f"{projection.source}.spike_count",)
        self._ends = [ends.astype(np.uint32) for ends in self.synapses[:2]]

    def with_plasticity(self, network: Network, plasticity: Plasticity) -> Network:
        projections = [
            replace(p, plasticity=plasticity) if p.name == self.name else p for p in network.projections
        ]
        return replace(network, projections=projections)

    def prepare(self, network: Network) -> Network:
        if self.projection.plasticity and not self.projection.plasticity.frozen:
            raise ValueError(f"{self.name} has a plasticity of its own; leave it out of learning.weights")
        return self.with_plasticity(network, Plasticity())

    def feed(self, shown: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {f"{self.name}.weight": self.values[:, None]}

    def spread(self, credit: np.ndarray, window: Window) -> np.ndarray:
        counts = window.extra[self.reads[0]]
        if credit.shape[1] == 1:
            usual = np.empty(counts.shape[::2], counts.dtype)
            change = np.empty(self.values.shape, np.result_type(counts, credit))
            _by_synapse(len(change), counts, self._own(credit), *self._ends, usual, change)
            return change
        pairs = counts.transpose(0, 2, 1) @ credit.astype(counts.dtype)
        return pairs[:, self.synapses.source, self.synapses.target] / credit.shape[1]


@Native
def _by_synapse(
    turn: Turn, counts: Dense, credit: Read, source: Dense, target: Dense, usual: Dense, change: Dense
) -> None:
    """The source's mean count over the batch, which goes to `usual`, times the target's one credit."""
    for run in share(turn):
        for neuron in range(counts.shape[2]):
            usual[run, neuron] = counts[run, :, neuron].sum() / counts.shape[1]
        for synapse in range(len(source)):
            change[run, synapse] = usual[run, source[synapse]] * credit[run, 0, target[synapse]]
