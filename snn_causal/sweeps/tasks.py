"""Cutting the work that is left into tasks. A task's result is stored whole, or not at all."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .plan import LEARNING
from .questions import is_truth
from .shapes import HISTORY, Shape

MOST_CELLS = 2**22  # neuron-windows of trials in memory at once, about 100 MB with the estimators' copies
MOST_POINTS = 2048
FEWEST_STEPS, MOST_STEPS = 2**26, 2**31  # from a tenth of a second of work to a few seconds
TASKS_A_WORKER = 4
FEWEST_LEARNERS = 64  # weights a thread, at which a window's fixed cost is about a sixth of its time
REPLAY_COST = 8  # in simulations


class Job(NamedTuple):
    shape: Shape  # its `points` are this task's
    measures: tuple[str, ...]

    @property
    def work(self) -> int:
        """Roughly, in neuron-steps."""
        replays = sum(map(is_truth, self.measures))
        passes = REPLAY_COST * replays + (replays < len(self.measures))
        return len(self.shape.points) * self.shape.steps * passes


def tasks_for(
    shapes: list[Shape], done: Mapping[str, np.ndarray], workers: int, on_cluster: bool = False
) -> list[Job]:
    """Tasks enough to keep so many threads busy. `done` says, for each measure, which points have it."""
    missing = ~np.array(list(done.values())).T
    left = missing.sum(axis=1) > 0
    total = sum(shape.steps * int(left[shape.points].sum()) for shape in shapes)
    steps = min(max(total // (TASKS_A_WORKER * workers), FEWEST_STEPS), MOST_STEPS)
    fewest_cells = 0
    if LEARNING in done and not on_cluster:  # one machine's threads share a learning task
        steps, fewest_cells = MOST_STEPS * workers, FEWEST_LEARNERS * HISTORY * workers
    tasks = []
    for shape in shapes:
        points = shape.points[left[shape.points]]
        wanted = max(steps // shape.steps, fewest_cells // shape.cells)
        size = max(min(MOST_CELLS // shape.cells, wanted, MOST_POINTS), 1)
        if size < len(points):
            size = 2 ** (size.bit_length() - 1)  # fills the vector units
        needs, kind = np.unique(missing[points], axis=0, return_inverse=True)
        for number, need in enumerate(needs):
            measures = tuple(measure for measure, needed in zip(done, need, strict=True) if needed)
            alike = points[kind.ravel() == number]
            tasks += [
                Job(shape._replace(points=alike[first : first + size]), measures)
                for first in range(0, len(alike), size)
            ]
    return tasks
