"""Digits with a layer of spiking output neurons, which learns by the same rule as the hidden layer."""

from typing import Any

import numpy as np

import snn_causal as sc

from . import readout
from .coding import DT, NOISE, TAU, WINDOW
from .data import CLASSES
from .showing import Shown
from .task import DigitTask, Snapshot, Viewing

# A hidden neuron that only just fires does so late. So the layers take their input in turn, or the
# output neurons would miss the very spikes that the discontinuity rule learns from.
_GATED_LIF = """
dv/dt = -v/tau + gate*(x + votes/tau) + noise*xi/sqrt(dt) : 1 (unless refractory)
gate = int(age > onset)*int(age < offset) : 1
dage/dt = 1 : second  # since the showing began
votes : 1  # the summed weights of the spikes that have arrived
"""
FIRST_BIAS = 1.3  # at which an output neuron fires in about a third of showings
FIRST_SPREAD = 0.001  # of the output weights, since a weight of 0 would mean no synapse


def _layer(name: str, size: int, turn: int, correlation: float) -> sc.Layer:
    """Neurons that take their input in turn 0 or turn 1 of a showing, and fire once at most."""
    onset = turn * WINDOW - DT / 2
    times = {"tau": f"{TAU} s", "onset": f"{onset} s", "offset": f"{onset + WINDOW} s"}
    parameters = times | {"x": "0 Hz", "noise": NOISE}
    neuron = sc.Neuron(_GATED_LIF, "v > 1", "v = 0", 2 * WINDOW, parameters, method="euler")
    return sc.Layer(name, size, neuron, correlation=correlation)


def two_layers(weights: np.ndarray, correlation: float, plastic: bool) -> sc.Network:
    """Hidden neurons with synapses on one output neuron a class. `weights` are laid out as a read-out's."""
    synapses = sc.Projection(
        "hidden", "output", weights[:-1].T, "delta", "votes",
        name="readout", plasticity=sc.Plasticity() if plastic else None,
    )  # fmt: skip
    layers = [_layer("hidden", len(weights) - 1, 0, correlation), _layer("output", CLASSES, 1, correlation)]
    return sc.Network(layers, "0", [synapses], stimulus=sc.Stimulus(rest=True), dt=DT, window=2 * WINDOW)


def chances(spiked: np.ndarray) -> np.ndarray:
    """Each class's probability of being guessed: shared among the neurons that fired, or else among all."""
    candidates = np.where(spiked.any(axis=1, keepdims=True), spiked, 1)
    return candidates / candidates.sum(axis=1, keepdims=True)


def _bias_currents(weights: np.ndarray) -> Shown:
    return {"output.x": readout.biases(weights)[None] / TAU}


class _OutputWeights(sc.Weights):
    """The output neurons' synapses, over (run, hidden neuron, class), with their biases as a last row."""

    def feed(self, shown: Shown) -> Shown:
        return {"readout.weight": self.values[:, :-1].reshape(1, 1, -1)} | _bias_currents(self.values[0])

    def spread(self, credit: np.ndarray, window: Any) -> np.ndarray:
        return readout.direction(window.spiked[0, :, :-CLASSES], credit[0])[None]


class SpikingTask(DigitTask):
    """The guess is one of the output neurons that fired. Both layers hear 1 if it is right, and 0 if not."""

    def _network(self) -> sc.Network:
        return two_layers(self._first_readout(), self.settings.correlation, plastic=True)

    def _first_readout(self) -> np.ndarray:
        random = np.random.default_rng([self.settings.seed, 2])
        weights = random.normal(0, FIRST_SPREAD, (self.settings.neurons + 1, CLASSES))
        weights[-1] = FIRST_BIAS
        return weights.astype(np.float32)

    def weights(self, networks: list[sc.Network], runs: int) -> list[sc.Weights]:
        return [self.hidden, _OutputWeights("readout", self.readout[None], self.network.slices["output"])]

    def _judge(self, window: Any) -> tuple[np.ndarray, np.ndarray]:
        below = chances(window.spiked[0, :, -CLASSES:]).cumsum(axis=1)[:, :-1]
        guesses = (below < self.random.random((len(below), 1))).sum(axis=1)
        right = (guesses == window.extra["label"][0]).astype(np.float32)
        return right, 1 - right

    def optimise(self, changes: list[np.ndarray]) -> list[np.ndarray]:
        return [*super().optimise(changes), self._readout_step(changes[1])]

    def viewing(self, snapshot: Snapshot) -> Viewing:
        hidden_feed = super().viewing(snapshot).feed
        return Viewing(
            two_layers(snapshot.readout, self.settings.correlation, plastic=False),
            lambda images: hidden_feed(images) | _bias_currents(snapshot.readout),
            lambda spikes: chances(spikes[:, -CLASSES:]),
        )
