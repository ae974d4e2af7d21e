"""Reasons to distrust a drive that show only once the network has run."""

from typing import Any

import numpy as np

from ..build.threshold import runaway_problem
from ..support.graph import Graph
from .density import Followed, densities
from .echo import LIMIT, echoes
from .spread import Spread
from .wiring import lags, links, numbering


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
    pairs = [
        np.column_stack([labels[link.source.name][link.pre], labels[link.target.name][link.post]])
        for link in found
    ]
    connections, dt = np.concatenate([np.empty((0, 2), np.int32), *pairs]), followed.group.clock.dt_
    problems = [""] * len(echo)
    if (echo > 0).any():
        graph = Graph(connections, sum(map(len, labels.values())))
        loop_steps = graph.shortest_loops(np.concatenate([lags(link, dt) for link in found]))[
            followed.neurons
        ]
        echo = np.where(loop_steps < round(window / dt), echo, 0)  # no loop fits in the window
        note = f"; the strength of {', '.join(unsized)} is unknown and counts as 1" if unsized else ""
        for place in np.flatnonzero(echo > LIMIT):
            problems[place] = (
                f"feedback: its spike comes back to it within a window (echo {echo[place]:.2g}, limit"
                f" {LIMIT}{note}), so its drive without the spike is unknown; use windows of at most"
                f" {loop_steps[place] * dt * 1e3:g} ms with a horizon, or from_brian2, which replays it"
            )
    return connections, echo, problems
