"""The weights that learn, and how a neuron's credit reaches them."""

from dataclasses import replace
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from ..build.model import Model
from ..model.network import Network
from ..model.plasticity import Plasticity
from ..model.projection import Projection
from ..model.units import Quantity
from ..simulation.record import record
from ..simulation.run import Run
from ..support.native import REALS, Dense, Read
from .eligibility import Eligibility
from .returns import Method, array_from, wrong
from .tape import taped
from .window import Window

_GRID, _DEGREE, _NEURON_SECONDS = 16, 4, 2000  # of the simulation that gives rate against gain


class Weights:
    """A set of numbers that learn. To bring your own kind, define `feed` and `spread`.

    A task lists its sets in `Task.weights`.

    Parameters
    ----------
    name : str
        Labels them in the curves, as their `owner`.
    values : numpy.ndarray
        The starting weights over (run, ...), in float32 or float64. Learning changes them in place. They
        may be replaced while they learn, by an array of the same shape.
    neurons : slice
        The network's neurons on which they act, such as `network.slices["hidden"]`.
    bounds : (float, float), optional
        The lowest and highest weight. A step that is longer than their distance stops its run.

    Attributes
    ----------
    reads : tuple of str
        The variables, as "layer.name", that `spread` needs in `window.extra`.

    Examples
    --------
    >>> class Currents(sc.Weights):
    ...     def feed(self, shown):
    ...         return {"neurons.x": self.values[:, None]}
    ...     def spread(self, credit, window):
    ...         return credit.mean(axis=1)
    >>> class Tuning(sc.Task):
    ...     def weights(self, networks, runs):
    ...         return [Currents("currents", np.ones((runs, 2)), self.network.slices["neurons"])]
    >>> curves = sc.learn(Tuning(sc.presets.banana()), duration=1, rate=0.1)
    """

    reads: tuple[str, ...] = ()

    def __init__(
        self, name: str, values: np.ndarray, neurons: slice, bounds: tuple[float, float] = (-np.inf, np.inf)
    ) -> None:
        self.name, self.values, self.neurons, self.bounds = name, values, neurons, bounds

    def by_run(self) -> np.ndarray:
        """The values over (run, weight): a view, if they are contiguous."""
        return np.ascontiguousarray(self.values).reshape(len(self.values), -1)

    def prepare(self, network: Network) -> Network:
        """Make the network ready for these weights to change, before learning starts.

        Parameters
        ----------
        network : Network
            The network that learns.

        Returns
        -------
        Network
            The network to run, with the same neurons. By default it is unchanged.
        """
        return network

    def feed(self, shown: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Set parameters of the network for the next window, from the present `values`.

        Parameters
        ----------
        shown : dict of numpy.ndarray
            What `Task.show` returned for that window.

        Returns
        -------
        dict of numpy.ndarray
            Values by "layer.name", over (run, batch or 1, element).
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method feed(shown)")

    def spread(self, credit: np.ndarray, window: Window) -> np.ndarray:
        """Share out the neurons' credit among the weights.

        Parameters
        ----------
        credit : numpy.ndarray
            The credit of this set's `neurons`, over (run, batch or 1, neuron).
        window : Window
            The window that has just ended, as `Rule.credit` gets it.

        Returns
        -------
        numpy.ndarray
            Each weight's share, as a mean over the batch, in the shape of `values`.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method spread(credit, window)")


def weights_from(method: Method, sets: Any, runs: int, neurons: int) -> list[Weights]:
    """What `Task.weights` returned, if each set fits so many runs of a network of this size."""
    if not isinstance(sets, list | tuple) or not all(isinstance(some, Weights) for some in sets):
        raise wrong(method, sets, "a list of Weights")
    for some in sets:
        real = isinstance(some.values, np.ndarray) and some.values.dtype in REALS
        if not (real and some.values.shape[:1] == (runs,) and some.values.flags.writeable):
            raise wrong(method, some.values, f"{some.name} with writable float values for {runs} runs")
        if not isinstance(some.neurons, slice) or (some.neurons.stop or 0) > neurons:
            raise wrong(method, some.neurons, f"{some.name} with a slice of the {neurons} neurons")
        if np.shape(some.bounds) != (2,) or not all(isinstance(bound, Real) for bound in some.bounds):
            raise wrong(method, some.bounds, f"{some.name} with bounds as (lowest, highest)")
    return list(sets)


def changes_from(method: Method, changes: Any, weights: list[Weights]) -> list[np.ndarray]:
    """What a method returned as the changes of these sets, each checked and in the shape of its values."""
    if not isinstance(changes, list | tuple) or len(changes) != len(weights):
        raise wrong(method, changes, f"a list with an array for each of the {len(weights)} sets of weights")
    pairs = zip(changes, weights, strict=True)
    return [array_from(method, change, some.values.shape, f"{some.name}'s values") for change, some in pairs]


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
        _along_slope(change, credit, self.by_run(), self._coefficients, *self.bounds)
        return change


@taped(change="run neuron", credit="run batch neuron", gains="run neuron", coefficients="run neuron power")
def _along_slope(
    runs: range, change: Dense, credit: Read, gains: Dense, coefficients: Dense, low: float, high: float
) -> None:
    """The mean credit times ∂μ/∂w / Δs at the present gains."""
    for run in runs:
        for neuron in range(gains.shape[1]):
            place, slope = (gains[run, neuron] - low) / (high - low), 0.0
            for power in range(coefficients.shape[2] - 1, -1, -1):
                slope = slope * place + coefficients[run, neuron, power]
            total = credit[run, 0, neuron]  # an array's `sum` would make Numba import SciPy
            for window in range(1, credit.shape[1]):
                total += credit[run, window, neuron]
            change[run, neuron] = total * (slope / credit.shape[1])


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
    duration = max(_NEURON_SECONDS / network.size, 200 * network.window, sum(network.episode.values()))
    spikes = record(Run([Model(each) for each in grid], duration, 1, seed=0))["spikes"][
        ..., network.slices[name]
    ]
    shift = -np.expm1(-network.window / network.trace_tau) / network.window
    fits = [
        Polynomial.fit(places, rates, _DEGREE, domain=[-1, 1])
        for rates in spikes.mean(axis=1).T / network.window
    ]
    return np.array([fit.deriv().coef for fit in fits]) / (np.ptp(bounds) * shift)


class Synaptic(Weights):
    """A projection's weights. A synapse's share of the credit is its source's spike count.

    In an episode, those spikes also share in the credit of later windows.
    """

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
        self._ends = np.array([self.synapses.source, self.synapses.target], np.uint32)
        self._eligibility = Eligibility(projection, network, self.synapses) if network.episode else None
        self._sizes = tuple(network.groups[name].size for name in (projection.source, projection.target))

    def with_plasticity(self, network: Network, plasticity: Plasticity) -> Network:
        """The network with this added to whatever plasticity the projection has."""
        projections = list(network.projections)
        place = [each.name for each in projections].index(self.name)
        own = projections[place].plasticity
        projections[place] = replace(
            projections[place], plasticity=own.joined(plasticity) if own else plasticity
        )
        return replace(network, projections=projections)

    def prepare(self, network: Network) -> Network:
        if self.projection.changes_own_weights:
            raise ValueError(f"{self.name} has a plasticity of its own; leave it out of learning.weights")
        return self.with_plasticity(network, Plasticity())

    def feed(self, shown: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {f"{self.name}.weight": self.values[:, None]}

    def spread(self, credit: np.ndarray, window: Window) -> np.ndarray:
        counts = window.extra[self.reads[0]]
        if (counts.shape[2], credit.shape[2]) != self._sizes:  # the synapses' ends index these axes
            raise ValueError(f"{self.name}.spread needs counts and credit for {self._sizes} neurons")
        if self._eligibility:
            return self._eligibility(counts, credit)
        if credit.shape[1] == 1:
            usual = np.empty(counts.shape[::2], counts.dtype)
            change = np.empty(self.values.shape, np.result_type(counts, credit))
            _by_synapse(change, counts, credit, self._ends, usual)
            return change
        pairs = counts.transpose(0, 2, 1) @ credit.astype(counts.dtype)
        return pairs[:, self.synapses.source, self.synapses.target] / credit.shape[1]


@taped(change="run synapse", counts="run batch pre", credit="run 1 post", ends="2 synapse", usual="run pre")
def _by_synapse(runs: range, change: Dense, counts: Dense, credit: Read, ends: Dense, usual: Dense) -> None:
    """The source's mean count over the batch, which goes to `usual`, times the target's one credit."""
    for run in runs:
        for neuron in range(counts.shape[2]):
            usual[run, neuron] = counts[run, :, neuron].sum() / counts.shape[1]
        for synapse in range(ends.shape[1]):
            change[run, synapse] = usual[run, ends[0, synapse]] * credit[run, 0, ends[1, synapse]]
