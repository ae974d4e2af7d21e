"""Training the hidden layer on the reward, and scoring it."""

import time
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

import snn_causal as sc

from . import readout, records
from .coding import Currents
from .data import Digits
from .showing import Frozen, responses
from .spiking import SpikingTask
from .task import DigitTask, Settings, Snapshot

TEST_SHOWINGS = 4
MOST_WINDOWS = 5 * 10**8  # the task ends the training
RULES = ("discontinuity", "observed", "perturbation", "rstdp", "frozen")
READOUTS = (*readout.TARGETS, "spiking")
TUNED: dict[Any, dict[str, Any]] = {
    "spikes": {"neurons": 32, "rate": 0.002, "readout_rate": 0.01, "images": 16, "shift": 0},
    "reward-only": {"rate": 0.04, "readout_rate": 0.008, "images": 128, "rehearsal": 0.01},
    "spiking": {"neurons": 128, "rate": 0.02, "readout_rate": 0.02, "images": 128, "shift": 0},
}


class Trained(NamedTuple):
    task: DigitTask
    snapshots: list[Snapshot]  # the last is the end of training
    cpu_seconds: float


def tuned(**given: Any) -> Settings:
    """Settings in which all that is not given is as validation runs chose it."""
    rule = given.get("rule")
    coding = given.setdefault("coding", "spikes" if rule == "rstdp" else "currents")
    if rule == "rstdp" and coding != "spikes":
        raise ValueError(f"rstdp pairs spikes, and the coding {coding} has none; use the coding spikes")
    if given.get("readout") == "spiking" and coding != "currents":
        raise ValueError(
            f"the read-out spiking has no coding {coding}; use currents, and a rule other than rstdp"
        )
    return Settings(**TUNED.get(given.get("readout"), {}) | TUNED.get(coding, {}) | given)


def _rule(settings: Settings) -> sc.Rule | str:
    """Spiking output neurons learn by the discontinuity even where the hidden weights are frozen."""
    if settings.rule == "frozen" and settings.readout != "spiking":
        return Frozen()
    if settings.rule in ("discontinuity", "frozen"):
        return sc.rules.Discontinuity(bandwidth=settings.bandwidth)
    return settings.rule


def train(digits: Digits, settings: Settings, threads: int | None = 1) -> Trained:
    started = time.process_time()
    task = (SpikingTask if settings.readout == "spiking" else DigitTask)(digits, settings)
    duration = MOST_WINDOWS * task.network.window
    sc.learn(task, _rule(settings), duration, seed=settings.seed, rate=1, threads=threads, progress=False)
    return Trained(task, [*task.snapshots, task.snapshot()], time.process_time() - started)


def predict(trained: Trained, images: np.ndarray, snapshot: int = -1, threads: int | None = 1) -> np.ndarray:
    """The class with the highest mean chance over a few showings, with the noise as in training."""
    viewing = trained.task.viewing(trained.snapshots[snapshot])
    chances = responses(
        viewing.network,
        len(images) * TEST_SHOWINGS,
        lambda picks: viewing.feed(images[picks // TEST_SHOWINGS]),
        viewing.chances,
        trained.task.settings.seed + 1,
        threads,
    )
    return chances.reshape(len(images), TEST_SHOWINGS, -1).sum(axis=1).argmax(axis=1)


def record(trained: Trained, scored: Digits, curve: bool, **about: str) -> records.Record:
    """Seconds are on the clock if the clock ended the run, and otherwise those of the CPU."""
    settings, coding, end = trained.task.settings, trained.task.coding, trained.snapshots[-1]
    predicted = [
        predict(trained, scored.images, place) for place in range(-len(trained.snapshots) if curve else -1, 0)
    ]
    points = [
        {"showings": snapshot.showings, "accuracy": records.accuracy(classes, scored.labels)}
        for snapshot, classes in zip(trained.snapshots[-len(predicted) :], predicted, strict=True)
    ]
    return records.record(
        asdict(settings),
        predicted[-1],
        scored.labels,
        coding.fields(end.weights) if isinstance(coding, Currents) else None,
        showings=end.showings,
        seconds=trained.cpu_seconds if settings.showings else end.seconds,
        curve=[point for point in points if curve and point["showings"]],
        **about,
    )
