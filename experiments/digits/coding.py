"""Two ways from pixels to a layer of noisy LIF neurons: as currents, and as Poisson spikes."""

from typing import Any

import numpy as np

import snn_causal as sc

from .data import SIDE
from .showing import Shown

DT, WINDOW, TAU = 0.002, 0.02, 0.02
NOISE = 0.1  # its SD in a step, with the threshold 1 above rest
SAMPLE = 10_000  # images, for the pixels' statistics


def _network(neurons: int, correlation: float, **parts: Any) -> sc.Network:
    """Each showing starts from rest, and a neuron fires once in it at most."""
    values = {"tau": TAU, "w": 1.0, "sigma": NOISE / DT**0.5, "refractory": WINDOW}
    hidden = sc.Layer("hidden", neurons, sc.lif(floor=None), values, correlation)
    return sc.Network([hidden], "0", stimulus=sc.Stimulus(rest=True), dt=DT, window=WINDOW, **parts)


class _Dense(sc.Weights):
    def feed(self, shown: Shown) -> Shown:
        inputs = shown["inputs"]
        return {
            "hidden.x": _currents(inputs, self.values[0]).repeat(shown["label"].size // len(inputs), 0)[None]
        }

    def spread(self, credit: np.ndarray, window: Any) -> np.ndarray:
        inputs = window.extra["inputs"]
        by_image = credit.reshape(len(inputs), -1, credit.shape[-1]).sum(axis=1)
        return (inputs.T @ by_image)[None] / credit.shape[1]


def _currents(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """In Hz. A weighted sum of 1 would hold the neuron at its threshold."""
    return (inputs / TAU) @ weights


class Currents:
    """The inputs are a constant and the pixels' principal components, partly whitened."""

    COMPONENTS, WHITENING, GAIN = 64, 0.1, 0.5

    def __init__(self, images: np.ndarray, neurons: int, correlation: float, seed: int) -> None:
        pixels = images[:SAMPLE].reshape(-1, SIDE * SIDE).astype(np.float32)
        mean = pixels.mean(axis=0)
        pixels -= mean
        variances, axes = np.linalg.eigh(pixels.T @ pixels / len(pixels))
        variances, axes = variances[-self.COMPONENTS :], axes[:, -self.COMPONENTS :]
        scales = np.maximum(variances, 1e-3 * variances[-1]) ** -self.WHITENING
        scales /= np.sqrt(variances @ scales**2)
        self.basis = np.pad(axes * scales, [(0, 0), (0, 1)])
        self.offset = np.append(-mean @ self.basis[:, :-1], np.float32(0.5))
        self.first = np.random.default_rng([seed, 0]).normal(0, self.GAIN, (self.COMPONENTS + 1, neurons))
        self.first[-1] = 2.0
        self.network = _network(neurons, correlation)

    def inputs(self, images: np.ndarray) -> np.ndarray:
        return images.reshape(len(images), -1).astype(np.float32) @ self.basis + self.offset

    def weights(self) -> sc.Weights:
        return _Dense("hidden", self.first[None].astype(np.float32), self.network.slices["hidden"])

    def show(self, images: np.ndarray, repeats: int) -> Shown:
        return {"inputs": self.inputs(images)}

    def balanced(self, change: np.ndarray) -> np.ndarray:
        return change

    def frozen(self, weights: np.ndarray) -> sc.Network:
        return self.network

    def feed(self, images: np.ndarray, weights: np.ndarray) -> Shown:
        return {"hidden.x": _currents(self.inputs(images), weights)}

    def fields(self, weights: np.ndarray) -> np.ndarray:
        """What each pixel adds to each neuron's current, over (neuron, row, column)."""
        return (self.basis @ weights).T.reshape(-1, SIDE, SIDE)


class Spikes:
    """Each square of 2 × 2 pixels is a Poisson train, at 250 Hz if white. A spike adds its weight to v."""

    TOP_RATE, SPREAD = 250.0, 0.1

    def __init__(self, images: np.ndarray, neurons: int, correlation: float, seed: int) -> None:
        self.neurons, self.correlation = neurons, correlation
        counts = self.rates(images[:SAMPLE]).mean(axis=0) * WINDOW
        self.usual = counts / np.linalg.norm(counts)
        drawn = np.random.default_rng([seed, 0]).normal(0, self.SPREAD, (len(counts), neurons))
        # On the mean image every neuron starts near its threshold.
        self.first = self.balanced(drawn) + 1 / counts.sum()
        self.network = self.frozen(self.first)

    def rates(self, images: np.ndarray) -> np.ndarray:
        rows = images[:, ::2].astype(np.float32) + images[:, 1::2]
        return (rows[..., ::2] + rows[..., 1::2]).reshape(len(images), -1) * (self.TOP_RATE / (4 * 255))

    def weights(self) -> sc.Weights:
        return sc.Task(self.network).weights([self.network], 1)[0]

    def show(self, images: np.ndarray, repeats: int) -> Shown:
        return {"pixels.rate": self.rates(images).repeat(repeats, 0)[None]}

    def balanced(self, change: np.ndarray) -> np.ndarray:
        """Less its part along the mean image, which would swamp the rest, since rates cannot be centred."""
        table = change.reshape(len(self.usual), -1)
        return (table - np.outer(self.usual, self.usual @ table)).reshape(change.shape)

    def frozen(self, weights: np.ndarray) -> sc.Network:
        table = weights.reshape(len(self.usual), -1).T
        return _network(
            self.neurons,
            self.correlation,
            inputs=[sc.Poisson("pixels", len(self.usual))],
            projections=[sc.Projection("pixels", "hidden", table, "delta")],
        )

    def feed(self, images: np.ndarray, weights: np.ndarray) -> Shown:
        return {"pixels.rate": self.rates(images)}


CODINGS = {"currents": Currents, "spikes": Spikes}
