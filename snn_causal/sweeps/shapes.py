"""Checking a plan before any work starts, and finding which of its points are alike."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..build.model import Model
from ..model.episodes import of_episodes
from ..model.network import Network
from ..model.reward import Expression, evaluate_reward
from ..simulation.batch import window_summaries
from ..simulation.record import has_eligibility, recordable
from ..simulation.run import Run, count_windows
from ..simulation.sample import affordable_neurons
from .learning import checked_rule, learner
from .plan import Plan
from .request import check_names

HISTORY = 1024  # cells that a learning weight's curves take


class Shape(NamedTuple):
    """Points with the same equations, sizes, synapses and clock. They can be lanes of one run."""

    points: np.ndarray
    chosen: Any  # the `neurons` argument of their runs
    sampled: bool
    neurons: np.ndarray  # or in a sweep of learning, weights
    layers: np.ndarray  # or their owners
    windows: int
    cells: int  # neuron-windows in one point's trials
    steps: int  # neuron-steps in one point's simulation


def shapes_of(plan: Plan) -> list[Shape]:
    """Every combination of the axes that shape a run is checked, with each value of each other axis."""
    origin = (0,) * len(plan.axes)
    try:
        first = _likeness(plan, origin)
    except (ValueError, TypeError):
        check_names(plan)
        raise
    shaping = [
        at
        for at in range(len(origin))
        if {_likeness(plan, place) for place in _along(plan, origin, at)} - {first}
    ]
    numbers = np.arange(plan.points).reshape(plan.shape)
    shapes = []
    for corner in product(*(range(size if at in shaping else 1) for at, size in enumerate(plan.shape))):
        for at in range(len(origin)) if corner != origin else ():
            for place in _along(plan, corner, at) if at not in shaping else ():
                _checked(plan, place)
        members = tuple(value if at in shaping else slice(None) for at, value in enumerate(corner))
        shapes.append(_shape(plan, corner, np.ravel(numbers[members])))
    return shapes


def _along(plan: Plan, corner: tuple[int, ...], axis: int) -> Iterator[tuple[int, ...]]:
    return ((*corner[:axis], value, *corner[axis + 1 :]) for value in range(1, plan.shape[axis]))


def _likeness(plan: Plan, place: tuple[int, ...]) -> tuple[Any, ...]:
    """Points that agree in this can share a task."""
    whole_run = {"model", "duration", *plan.learning} - {"rate"}
    values = (at for axis, at in zip(plan.axes, place, strict=True) if whole_run & axis.settings(at).keys())
    return Model(_checked(plan, place)[0]).sharing_key, *values


def _checked(plan: Plan, place: tuple[int, ...]) -> tuple[Network, int]:
    try:
        network = plan.network(place)
        model = Model(network)
        if isinstance(network.reward, Expression):
            length = model.episode_windows
            summaries = dict.fromkeys(window_summaries(model), np.zeros((1, length)))
            summaries |= dict.fromkeys(("trace", "spikes"), np.zeros((1, length, network.size)))
            names = [*summaries, *network.reward.reads]
            evaluate_reward(network.reward, of_episodes(names, summaries, model.phases, length))
        if plan.learning:
            checked_rule(plan.learning_at(place))
        return network, count_windows(model, plan.settings(place)["duration"])
    except (ValueError, TypeError) as error:
        point = ", ".join(axis.at(at) for axis, at in zip(plan.axes, place, strict=True))
        raise type(error)(f"at {point}: {error}" if point else str(error)) from None


def _shape(plan: Plan, corner: tuple[int, ...], points: np.ndarray) -> Shape:
    network, windows = _checked(plan, corner)
    if any(options.method == "rstdp" for options in plan.estimators.values()) and not has_eligibility(
        recordable(network)
    ):
        raise ValueError(f"method 'rstdp' needs spiking input, and {network.name} has none; drop the method")
    duration = plan.settings(corner)["duration"]
    run = Run([Model(network)], duration, plan.replicates, plan.seed, plan.engine, plan.precision)
    steps = run.lanes * windows * network.steps * network.size
    if plan.learning:
        learning = learner(
            [network],
            plan.learning_at(corner),
            plan.replicates,
            duration=duration,
            seed=plan.seed,
            precision=plan.precision,
        )
        owners = np.array([some.name for some in learning.weights for _ in range(some.values[0].size)], str)
        cells = run.lanes * max(len(owners), network.size) * HISTORY
        return Shape(points, None, False, np.arange(len(owners)), owners, windows, cells, steps)
    chosen = affordable_neurons(run.model, plan.seed) if plan.neurons is None else plan.neurons
    neurons = run.neurons(chosen)
    return Shape(
        points,
        chosen,
        sampled=plan.neurons is None and len(neurons) < network.size,
        neurons=neurons,
        layers=run.labels(neurons)["layer"][1],
        windows=windows,
        cells=run.lanes * windows * len(neurons),
        steps=steps,
    )
