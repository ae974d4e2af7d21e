"""What a sweep would take, from timing a little of it."""

import time
import tracemalloc
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import psutil

from ..build.model import Model
from .measures import compute
from .plan import Plan
from .running import Folder, resumed
from .tasks import Job, tasks_for
from .workers import side_by_side

PILOTS = 3
PILOT_WORK = 2**28  # neuron-steps: about a second
TRIAL_BYTES = 30  # a neuron and window, with the estimators' copies


class Forecast(NamedTuple):
    left: int  # points
    seconds: float
    bytes: float


def forecast(plan: Plan, out: Folder, threads: int, refresh: bool) -> Forecast:
    """The plan is checked as for a real run, and nothing is written."""
    table, _ = resumed(plan, out, refresh)
    tasks = tasks_for(table.shapes, table.done, threads)
    together = threads if side_by_side(plan, tasks, threads) else 1
    seconds, working = 0.0, 0.0
    for stretch in np.array_split(np.arange(len(tasks)), min(PILOTS, len(tasks))) if tasks else ():
        pilot = max((tasks[at] for at in stretch), key=lambda task: task.work)
        taken, memory = _piloted(plan, pilot, threads // together)
        seconds += taken * sum(tasks[at].work for at in stretch) / pilot.work / together
        working = max(working, memory * together)
    left = sum(len(task.shape.points) for task in tasks)
    return Forecast(left, seconds, psutil.Process().memory_info().rss + table.bytes + working)


def _piloted(plan: Plan, task: Job, threads: int) -> tuple[float, float]:
    """A task's seconds and bytes. A long task is run for part of its duration, and scaled."""
    place = plan.places(task.shape.points[:1])[0]
    model = Model(plan.network(place))
    fewest = model.episode_windows  # without episodes, one window
    windows = max(int(task.shape.windows * min(PILOT_WORK / task.work, 1)) // fewest, 1) * fewest
    short, shortest = (_lasting(plan, count * model.window) for count in (windows, fewest))
    compute(shortest, task._replace(shape=task.shape._replace(points=task.shape.points[:1])))
    tracemalloc.start()  # this pass also compiles whatever one window did not need
    try:
        compute(short, task, threads)
        memory = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    started = time.perf_counter()
    compute(short, task, threads)
    scale = task.shape.windows / windows
    trials = TRIAL_BYTES * task.shape.cells * len(task.shape.points)
    return (time.perf_counter() - started) * scale, memory + trials * (1 - 1 / scale)


def _lasting(plan: Plan, duration: float) -> Plan:
    axes = tuple(axis.holding("duration", duration) for axis in plan.axes)
    return replace(plan, axes=axes, fixed={**plan.fixed, "duration": duration})
