"""Reasons to distrust a drive that show only once the network has run."""

from typing import Any

import numpy as np

from ..build.threshold import runaway_problem
from .density import Followed, densities
from .echo import LIMIT, echoes
from .spread import Spread
from .wiring import links, numbering


def record_problems(peak: np.ndarray, spikes: np.ndarray, runaways: np.ndarray) -> list[str]:
    """For each neuron, from its record over (window, neuron) and its count of runaway windows."""
    spiking = (spikes > 0).sum(axis=0)
    misjudged = ((peak > 0) != (spikes > 0)).sum(axis=0)
    disagreeing = "drive and spiking disagree in {} windows, so more than the margin decides on a spike"
    return [
        runaway_problem(lost, total) or (disagreeing.format(wrong) if wrong else "")
        for lost, total, wrong in zip(np.minimum(runaways, spiking), spiking, misjudged, strict=True)
    ]


def feedback(
    objects: list[Any], followed: Followed, spread: Spread, window: float
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The network's connections over (connection, end), then each neuron's echo and problem."""
    found = list(links(objects))
    labels = numbering(followed.group, followed.start, found)
    echo, unsized = echoes(found, labels, followed.neurons, densities(spread, followed), window)
    note = f"; the strength of {', '.join(unsized)} is unknown and counts as 1" if unsized else ""
    problems = [
        f"feedback: its spike comes back to it within a window (echo {value:.2g}, limit {LIMIT}{note}), so"
        " its drive without the spike is unknown; from_brian2 finds it by replay" * bool(value > LIMIT)
        for value in echo
    ]
    pairs = [
        np.column_stack([labels[link.source.name][link.pre], labels[link.target.name][link.post]])
        for link in found
    ]
    return np.concatenate([np.empty((0, 2), np.int32), *pairs]), echo, problems
