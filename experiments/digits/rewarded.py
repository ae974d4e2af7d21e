"""Training the hidden layer on the reward, and scoring it."""

import time
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

import snn_causal as sc

from . import readout, records
from .coding import WINDOW, Currents, Spikes
from .data import Digits
from .showing import Frozen, responses
from .task import DigitTask, Settings, Snapshot

TEST_SHOWINGS = 4
MOST_WINDOWS = 10**9  # the task ends the training
RULES = ("discontinuity", "observed", "perturbation", "rstdp", "frozen")
TUNED: dict[Any, dict[str, Any]] = {
    "spikes": {"neurons": 32, "rate": 0.002, "readout_rate": 0.01, "images": 16, "shift": 0},
    "reward-only": {"readout_rate": 0.01},
}


class Trained(NamedTuple):
    settings: Settings
    coding: Currents | Spikes
    snapshots: list[Snapshot]  # the last is the end of training
    cpu_seconds: float


def tuned(**given: Any) -> Settings:
    """Settings in which all that is not given is as validation runs chose it."""
    coding = given.setdefault("coding", "spikes" if given.get("rule") == "rstdp" else "currents")
    if given.get("rule") == "rstdp" and coding != "spikes":
        raise ValueError(f"rstdp pairs spikes, and the coding {coding} has none; use the coding spikes")
    return Settings(**TUNED.get(coding, {}) | TUNED.get(given.get("readout"), {}) | given)


def train(digits: Digits, settings: Settings, threads: int | None = 1) -> Trained:
    started, task = time.process_time(), DigitTask(digits, settings)
    rule = Frozen() if settings.rule == "frozen" else settings.rule
    sc.learn(
        task,
        rule,
        MOST_WINDOWS * WINDOW,
        seed=settings.seed,
        rate=settings.rate,
        threads=threads,
        progress=False,
    )
    return Trained(settings, task.coding, [*task.snapshots, task.snapshot()], time.process_time() - started)


def predict(trained: Trained, images: np.ndarray, snapshot: int = -1, threads: int | None = 1) -> np.ndarray:
    """The class with the highest mean chance over a few showings, with the noise as in training."""
    coding, (_, _, weights, final) = trained.coding, trained.snapshots[snapshot]
    chances = responses(
        coding.frozen(weights),
        len(images) * TEST_SHOWINGS,
        lambda picks: coding.feed(images[picks // TEST_SHOWINGS], weights),
        lambda spikes: readout.chances(spikes.astype(np.float32), final),
        trained.settings.seed + 1,
        threads,
    )
    return chances.reshape(len(images), TEST_SHOWINGS, -1).sum(axis=1).argmax(axis=1)


def record(trained: Trained, scored: Digits, curve: bool, **about: str) -> records.Record:
    """Seconds are on the clock if the clock ended the run, and otherwise those of the CPU."""
    settings, end = trained.settings, trained.snapshots[-1]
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
        trained.coding.fields(end.weights) if isinstance(trained.coding, Currents) else None,
        showings=end.showings,
        seconds=trained.cpu_seconds if settings.showings else end.seconds,
        curve=[point for point in points if curve and point["showings"]],
        **about,
    )
