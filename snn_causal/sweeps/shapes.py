"""Checking a plan before any work starts, and finding which of its points are alike."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..build.model import Model
from ..model.episodes import of_episodes
from ..model.network import Network
from ..model.reward import Expression, evaluate_reward
from ..simulation.batch import window_summaries
from ..simulation.question import Question
from ..simulation.record import has_eligibility, recordable
from ..simulation.run import Run, count_windows
from ..simulation.sample import affordable_neurons
from ..simulation.tally import CLUSTERS
from ..support.checks import require_memory
from .learning import checked_rule, learner
from .plan import Plan
from .questions import is_truth
from .request import check_names
from .variables import Labels

HISTORY = 1024  # cells that a learning weight's curves take
FEWER_RESULTS = "take fewer points, pool replicates or choose some neurons"


class Shape(NamedTuple):
    """Points with the same equations, sizes, synapses and clock. They can be lanes of one run."""

    points: np.ndarray
    labels: Labels  # of its results' inner dimensions, but for `horizon`
    layers: np.ndarray  # of its neurons, or the owners of its weights
    sample: np.ndarray | None  # the neurons that get the truth, if not all do
    windows: int
    cells: int  # numbers that one point holds in memory: its trials' neuron-windows, or its answers
    steps: int  # neuron-steps in one point's simulation

    def covered(self, measure: str, column: str) -> np.ndarray:
        """The neurons, or weights, for which a measure has numbers."""
        return self.sample if is_truth(measure) and self.sample is not None else self.labels[column]


def shapes_of(plan: Plan) -> list[Shape]:
    """Every combination of the axes that shape a run is checked, with each value of each other axis."""
    origin = (0,) * len(plan.axes)
    try:
        first = _likeness(plan, origin)
    except ValueError, TypeError:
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
    for dimension in ("stimulus", "time"):
        if len({dimension in shape.labels for shape in shapes}) > 1:
            raise ValueError(
                f"only some points have results for each {dimension}; set by_{dimension} to false under"
                " estimate, or make a sweep for each kind"
            )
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
        for asked in set(plan.replay_of.values()):
            Question(model, *asked, **plan.selection)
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
    labels: Labels = {} if plan.pool else {"replicate": _replicates(plan)}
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
        return Shape(points, labels | {"weight": np.arange(len(owners))}, owners, None, windows, cells, steps)
    neurons = run.neurons(plan.neurons)
    labels |= Question(run.model, **plan.selection).coordinates | {"neuron": neurons}
    if plan.cells[0].outcome != "reward":
        labels["target"] = neurons
    return Shape(
        points,
        labels,
        layers=run.labels(neurons)["layer"][1],
        sample=affordable_neurons(run.model, plan.seed) if plan.neurons is None else None,
        windows=windows,
        cells=max(run.lanes * windows * len(neurons), _answers(plan, labels)),
        steps=steps,
    )


def _replicates(plan: Plan) -> np.ndarray:
    """Their labels. Too many are refused here already, since even those could fill the memory."""
    variables = len(plan.columns(plan.measures[-1]))
    require_memory(8.0 * variables * plan.points * plan.replicates, "the results", FEWER_RESULTS)
    return np.arange(plan.replicates)


def _answers(plan: Plan, labels: Labels) -> int:
    """About how many numbers one point's estimates take, or the sums of its replay if those are more."""
    estimates = sum(np.size(options.horizon) for options in plan.estimators.values())
    sums = CLUSTERS * max((np.size(asked.horizon or 1) for asked in plan.truths.values()), default=0)
    return math.prod(map(len, labels.values())) * int(max(estimates, sums))
