"""Digits as a task for `sc.learn`: one scalar reward a showing."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import snn_causal as sc

from . import readout
from .coding import CODINGS
from .data import CLASSES, SIDE, Digits
from .showing import Shown

MARKS = (1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)  # shares of the training, for the curve
MEMORY = 0.99  # of the running size of the changes, from window to window
READOUT, HIDDEN = 0, 1  # places in the state's "sizes" and "steps"


@dataclass(frozen=True)
class Settings:
    """Training ends after `showings`, or if they are not given, after `seconds` on the clock."""

    rule: str = "discontinuity"
    coding: str = "currents"
    readout: str = "supervised"
    correlation: float = 0.5
    leak: float = 0.0  # what the reward gains for each SD of the common noise
    neurons: int = 256
    bandwidth: float = 0.3  # of the discontinuity rule
    rate: float = 0.02
    readout_rate: float = 0.003
    images: int = 64  # in a window
    repeats: int = 4  # showings of each
    shift: int = 1  # pixels, at most
    rehearsal: float = 0.02
    seconds: float = 30.0
    showings: int | None = None
    seed: int = 0


class Snapshot(NamedTuple):
    showings: int
    seconds: float
    weights: np.ndarray
    readout: np.ndarray


class Viewing(NamedTuple):
    """How to show images to a network that has stopped learning."""

    network: sc.Network
    feed: Callable[[np.ndarray], Shown]  # from images
    chances: Callable[[np.ndarray], np.ndarray]  # of each class, from spike counts


class DigitTask(sc.Task):
    """A window shows each of several images a few times. The mean of an image's rewards is its baseline."""

    def __init__(self, digits: Digits, settings: Settings) -> None:
        self.settings, self.labels = settings, digits.labels
        self.coding = CODINGS[settings.coding](
            digits.images, settings.neurons, settings.correlation, settings.seed
        )
        self.readout = self._first_readout()
        # The engine reports the common noise only where the network's own reward names it.
        super().__init__(replace(self._network(), reward="common_noise" if settings.leak else "0"))
        self.batch, self.hidden = settings.images * settings.repeats, self.coding.weights()
        padded = np.pad(digits.images, [(0, 0), *[(settings.shift,) * 2] * 2])
        self.shifted = sliding_window_view(padded, (SIDE, SIDE), axis=(1, 2))
        self.random = np.random.default_rng([settings.seed, 1])
        self.snapshots: list[Snapshot] = []

    def _network(self) -> sc.Network:
        return self.coding.network

    def _first_readout(self) -> np.ndarray:
        """Over (hidden neuron, class), with the biases as a last row."""
        return np.zeros((self.settings.neurons + 1, CLASSES), np.float32)

    def start(self, runs: int) -> Shown:
        """The network is compiled by now, so the clock counts training alone."""
        self.queue = np.zeros(0, int)
        return {
            "readout": self.readout,
            "shortfall": np.ones(len(self.labels), np.float32),
            "sizes": np.zeros(2),
            "steps": np.zeros(2, int),
            "showings": np.array(0),
            "started": np.array(time.perf_counter()),
        }

    def weights(self, networks: list[sc.Network], runs: int) -> list[sc.Weights]:
        return [self.hidden]

    @property
    def seconds(self) -> float:
        return time.perf_counter() - float(self.state["started"])

    @property
    def progress(self) -> float:
        if self.settings.showings is not None:
            return int(self.state["showings"]) / self.settings.showings
        return self.seconds / self.settings.seconds

    @property
    def done(self) -> bool:
        return self.progress >= 1

    def snapshot(self) -> Snapshot:
        weights = self.hidden.values[0].copy(), self.readout.copy()
        return Snapshot(int(self.state["showings"]), self.seconds, *weights)

    def show(self, index: int) -> Shown:
        if (taken := len(self.snapshots)) < len(MARKS) and self.progress >= MARKS[taken]:
            self.snapshots.append(self.snapshot())
        self.picks = self._next_images()
        down, across = self.random.integers(self.shifted.shape[1], size=(2, len(self.picks)))
        shown = self.coding.show(self.shifted[self.picks, down, across], self.settings.repeats)
        return shown | {"label": self.labels[self.picks].repeat(self.settings.repeats)[None]}

    def _next_images(self) -> np.ndarray:
        """Images that lately fell short of the full reward come up more often: the rest teach little."""
        count = self.settings.images
        if not len(self.queue):
            odds = self.state["shortfall"].astype(float) + self.settings.rehearsal
            self.queue = self.random.choice(len(odds), 32 * count, p=odds / odds.sum())
        picks, self.queue = self.queue[:count], self.queue[count:]
        return picks

    def reward(self, window: Any, rewards: Any) -> np.ndarray:
        reward, missed = self._judge(window)
        shortfall = self.state["shortfall"]
        shortfall[self.picks] = (shortfall[self.picks] + missed.reshape(len(self.picks), -1).mean(axis=1)) / 2
        self.state["showings"] += self.batch
        if self.settings.leak:
            reward = reward + self.settings.leak * window.extra["common_noise"][0]
        return reward[None]

    def _judge(self, window: Any) -> tuple[np.ndarray, np.ndarray]:
        """Teach the read-out. Give each showing's reward, and how far it fell short, from 0 to 1."""
        spiked = window.spiked[0]
        chance = readout.chances(spiked, self.readout)
        target = readout.TARGETS[self.settings.readout](chance, window.extra["label"][0])
        self.readout += self._readout_step(readout.direction(spiked, target - chance))
        reward = readout.log_chance(chance, target)
        return reward, 1 - np.exp(reward)

    def baseline(self, window: Any, reward: np.ndarray) -> np.ndarray:
        repeats = self.settings.repeats
        return reward.reshape(-1, repeats).mean(axis=1).repeat(repeats)[None]

    def optimise(self, changes: list[np.ndarray]) -> list[np.ndarray]:
        """The layers have rates of their own, so these steps include them, and `sc.learn`'s rate is 1."""
        rate = 0.0 if self.settings.rule == "frozen" else self.settings.rate
        return [rate * self._scaled(self.coding.balanced(changes[0]), HIDDEN)]

    def _readout_step(self, change: np.ndarray) -> np.ndarray:
        return self.settings.readout_rate * self._scaled(change, READOUT)

    def _scaled(self, change: np.ndarray, layer: int) -> np.ndarray:
        """The change at a root mean square that falls from 1 to 0 over training, whatever the rule."""
        sizes, steps = self.state["sizes"], self.state["steps"]
        steps[layer] += 1
        mean_square = np.vdot(change, change) / change.size
        sizes[layer] += (mean_square - sizes[layer]) * max(1 - MEMORY, 1 / steps[layer])
        return change * float(max(1 - self.progress, 0) / (np.sqrt(sizes[layer]) + 1e-20))

    def viewing(self, snapshot: Snapshot) -> Viewing:
        return Viewing(
            self.coding.frozen(snapshot.weights),
            lambda images: self.coding.feed(images, snapshot.weights),
            lambda spikes: readout.chances(spikes.astype(np.float32), snapshot.readout),
        )
