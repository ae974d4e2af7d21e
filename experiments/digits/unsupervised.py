"""Training Diehl and Cook's network without labels, and then naming its neurons."""

import time
from typing import Any, NamedTuple

import numpy as np

import snn_causal as sc

from .competition import PIXELS, THETA_KEPT, THETA_START, WINDOW, Competition, normalised
from .data import CLASSES, Digits
from .showing import Shown, responses

FEWEST_SPIKES, MOST_TRIES = 5, 8


class Trained(NamedTuple):
    weights: np.ndarray  # over (pixel, neuron)
    theta: np.ndarray
    showings: int
    seconds: float  # of CPU


def rates(images: np.ndarray, tries: int) -> np.ndarray:
    """In Hz. The brightest pixel's rate is 64 Hz, and 32 Hz more at each new try."""
    return images.reshape(-1, PIXELS) * np.float32((2 + tries) / 8)


class _Carried(sc.Weights):
    """A variable of the network that is kept from image to image."""

    def feed(self, shown: Shown) -> Shown:
        return {self.name: self.values.reshape(1, 1, -1)}


class _BetweenImages(sc.Rule):
    """The synapses learn by their own statements. This normalises them, and lets the thresholds relax."""

    reads = ("fields.weight", "excitatory.rise")

    def moved(self, window: Any, weights: list[sc.Weights]) -> list[np.ndarray]:
        fields, theta = (some.values for some in weights)
        learned, rise = (window.extra[name][0, 0] for name in self.reads)
        return [normalised(learned.reshape(PIXELS, -1)) - fields, rise - (1 - THETA_KEPT) * theta]


class _Exposure(sc.Task):
    """Images in turn. One that draws too few spikes is shown again, brighter."""

    def __init__(self, model: Competition, images: np.ndarray, count: int) -> None:
        self.first = model.first_weights()
        super().__init__(model.network(self.first, plastic=True))
        self.images, self.count = images, count
        self.order = model.order(len(images))

    @property
    def done(self) -> bool:
        return bool(self.state["images"] == self.count)

    def weights(self, networks: list[sc.Network], runs: int) -> list[sc.Weights]:
        neurons = self.network.slices["excitatory"]
        return [
            _Carried("fields.weight", self.first[None].astype(np.float32), neurons),
            _Carried("excitatory.theta", np.full((1, neurons.stop), THETA_START), neurons),
        ]

    def start(self, runs: int) -> Shown:
        return {"images": np.array(0), "tries": np.array(0)}

    def show(self, index: int) -> Shown:
        image = self.images[self.order[self.state["images"] % len(self.order)]]
        return {"pixels.rate": rates(image, int(self.state["tries"]))[None]}

    def reward(self, window: Any, rewards: Any) -> np.ndarray:
        self.state["tries"] += 1
        spikes = window.spikes[..., self.network.slices["excitatory"]].sum()
        if spikes >= FEWEST_SPIKES or self.state["tries"] == MOST_TRIES:
            self.state["images"] += 1
            self.state["tries"] *= 0
        return np.zeros((1, 1))


def train(model: Competition, images: np.ndarray, count: int) -> Trained:
    started, task = time.process_time(), _Exposure(model, images, count)
    curves = sc.learn(task, _BetweenImages(), count * MOST_TRIES * WINDOW, seed=model.seed, rate=0, threads=1)
    weights, theta = np.split(curves.weights.values[0, -1], [-model.neurons])
    showings = round(curves.attrs["duration"] / WINDOW)
    return Trained(weights.reshape(PIXELS, -1), theta, showings, time.process_time() - started)


def spike_counts(model: Competition, trained: Trained, images: np.ndarray, threads: int | None) -> np.ndarray:
    """Over (image, neuron), with weights and thresholds frozen."""
    network = model.network(trained.weights, plastic=False)
    counts = np.zeros((len(images), model.neurons), int)

    def shown(some: np.ndarray, tries: int) -> np.ndarray:
        return responses(
            network,
            len(some),
            lambda picks: {"pixels.rate": rates(some[picks], tries), "excitatory.theta": trained.theta[None]},
            lambda spikes: spikes[:, : model.neurons],
            model.seed + 1 + tries,
            threads,
        )

    for tries in range(MOST_TRIES):
        if (quiet := counts.sum(axis=1) < FEWEST_SPIKES).any():
            counts[quiet] = shown(images[quiet], tries)
    return counts


def _class_means(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The mean row of each class, and 0 for a class with none."""
    members = classes == np.arange(CLASSES)[:, None]
    return members @ values / np.maximum(members.sum(axis=1, keepdims=True), 1)


def neuron_classes(counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The class to which each neuron responds most, or -1 for one that never fired."""
    return np.where(counts.any(axis=0), _class_means(counts, labels).argmax(axis=0), -1)


def vote(counts: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The class whose neurons fired most on average, or -1, which counts as wrong, where none fired."""
    means = _class_means(counts.T, classes)
    return np.where(means.any(axis=0), means.argmax(axis=0), -1)


def predict(
    model: Competition, trained: Trained, labelled: Digits, images: np.ndarray, threads: int | None
) -> np.ndarray:
    """The class of each image, from neurons that took their names from the `labelled` training images."""
    counts = spike_counts(model, trained, np.concatenate([labelled.images, images]), threads)
    known, unknown = np.split(counts, [len(labelled.labels)])
    return vote(unknown, neuron_classes(known, labelled.labels))
