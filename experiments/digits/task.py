"""Digits as a task for `sc.learn`: one scalar reward a showing."""

import time
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Settings:
    """Training ends after `showings`, or if they are not given, after `seconds` on the clock."""

    rule: str = "discontinuity"
    coding: str = "currents"
    readout: str = "supervised"
    correlation: float = 0.5
    neurons: int = 256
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


class DigitTask(sc.Task):
    """A window shows each of several images a few times. The mean of an image's rewards is its baseline."""

    def __init__(self, digits: Digits, settings: Settings) -> None:
        self.settings, self.labels = settings, digits.labels
        self.coding = CODINGS[settings.coding](
            digits.images, settings.neurons, settings.correlation, settings.seed
        )
        super().__init__(self.coding.network)
        self.batch, self.hidden = settings.images * settings.repeats, self.coding.weights()
        padded = np.pad(digits.images, [(0, 0), *[(settings.shift,) * 2] * 2])
        self.shifted = sliding_window_view(padded, (SIDE, SIDE), axis=(1, 2))
        self.random = np.random.default_rng([settings.seed, 1])
        self.snapshots: list[Snapshot] = []

    def start(self, runs: int) -> Shown:
        """The network is compiled by now, so the clock counts training alone."""
        self.queue = np.zeros(0, int)
        return {
            "readout": np.zeros((self.settings.neurons + 1, CLASSES), np.float32),
            "shortfall": np.ones(len(self.labels), np.float32),
            "sizes": np.zeros(2),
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
        weights = self.hidden.values[0].copy(), self.state["readout"].copy()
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
        spiked, weights = window.spiked[0], self.state["readout"]
        judge = readout.READOUTS[self.settings.readout]
        reward, errors = judge(readout.chances(spiked, weights), window.extra["label"][0], self.random)
        weights += self.settings.readout_rate * self._step(readout.direction(spiked, errors), 0)
        missed = 1 - (np.exp(reward) if judge is readout.supervised else reward)
        shortfall = self.state["shortfall"]
        shortfall[self.picks] = (shortfall[self.picks] + missed.reshape(len(self.picks), -1).mean(axis=1)) / 2
        self.state["showings"] += self.batch
        return reward[None]

    def baseline(self, window: Any, reward: np.ndarray) -> np.ndarray:
        repeats = self.settings.repeats
        return reward.reshape(-1, repeats).mean(axis=1).repeat(repeats)[None]

    def optimise(self, changes: list[np.ndarray]) -> list[np.ndarray]:
        return [self._step(self.coding.balanced(changes[0]), 1)]

    def _step(self, change: np.ndarray, which: int) -> np.ndarray:
        """The change at a root mean square that falls from 1 to 0 over training, whatever the rule."""
        sizes, windows = self.state["sizes"], self.state["showings"] // self.batch + 1 - which
        sizes[which] += (np.vdot(change, change) / change.size - sizes[which]) * max(1 - MEMORY, 1 / windows)
        return change * float(max(1 - self.progress, 0) / (np.sqrt(sizes[which]) + 1e-20))
