"""One task's work: run its points as lanes, and reduce their trials to a few numbers each."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ..build.model import Model
from ..estimators import estimate_arrays
from ..model.network import Network
from ..simulation.question import BESIDE_ESTIMATES, Question
from ..simulation.record import record, recordable
from ..simulation.run import Run, lane_groups
from ..simulation.truth import true_effects
from ..support.cancelling import stop_if_cancelled
from .learning import companions, learned
from .plan import ACTIVITY, LEARNING, Plan
from .shapes import Shape
from .tasks import REPLAY_COST, Job
from .variables import INNER, Labels, sizes_of

Arrays = dict[str, np.ndarray]
Tick = Callable[[float], None]  # is told of work as it is done, in the units of `Job.work`
BLOCK_CELLS = 2**16


class Block(NamedTuple):
    """Finished points, for some neurons or weights.

    Each measure's arrays lie over the points, and then over their variable's inner dimensions.
    """

    points: np.ndarray
    neurons: np.ndarray
    measures: dict[str, Arrays]


class Outcome(NamedTuple):
    blocks: list[Block]
    failures: dict[int, str]  # the reason, by point


def compute(plan: Plan, task: Job, threads: int = 1, tick: Tick = lambda work: None) -> Outcome:
    """If a run fails, its halves are tried, so that only the points at fault go without numbers."""
    outcome, pending = Outcome([], {}), [task.shape.points]
    while pending:
        points = pending.pop()
        try:
            outcome.blocks.extend(list(_blocks(plan, task, points, threads, tick)))
        except Exception as error:  # a user's reward may raise anything
            stop_if_cancelled()  # a library may have turned Ctrl-C into this error
            if len(points) > 1:
                pending += np.array_split(points, 2)
            else:
                kind = "" if type(error) is ValueError else f"{type(error).__name__}: "
                outcome.failures[int(points[0])] = kind + " ".join(str(error).split())
    return outcome


def _blocks(plan: Plan, task: Job, points: np.ndarray, threads: int, tick: Tick) -> Iterator[Block]:
    places = plan.places(points).tolist()
    networks = plan.networks(places)
    duration = plan.settings(places[0])["duration"]
    running = {"duration": duration, "seed": plan.seed, "precision": plan.precision, "threads": threads}
    groups = lane_groups([Model(network) for network in networks], plan.precision, plan.engine)
    if not plan.learning:
        run = partial(Run, replicates=plan.replicates, engine=plan.engine, **running)
        for group in groups:
            found = _measured(plan, task, [networks[at] for at in group], run, tick)
            yield from _by_neurons(task.shape, points[group], found)
        return
    settings = list(map(plan.learning_at, places))
    for group in companions(groups, networks, settings):
        lanes, own = [networks[at] for at in group], [settings[at] for at in group]
        span = Model(lanes[0]).episode_windows
        each_step = _scaled(tick, len(group) * task.shape.steps * span / task.shape.windows)
        ended = learned(lanes, own, plan.replicates, each_step, **running)
        yield Block(points[group], task.shape.labels["weight"], {LEARNING: ended})


def _scaled(tick: Tick, factor: float) -> Tick:
    return lambda amount: tick(amount * factor)


def _by_neurons(shape: Shape, points: np.ndarray, found: dict[str, Arrays]) -> Iterable[Block]:
    """The measures in one block, or in two where the truth covers only a sample."""
    blocks: dict[bytes, Block] = {}
    for measure, arrays in found.items():
        neurons = shape.covered(measure, "neuron")
        blocks.setdefault(neurons.tobytes(), Block(points, neurons, {})).measures[measure] = arrays
    return blocks.values()


def _measured(
    plan: Plan, task: Job, networks: list[Network], run: Callable[[list[Model]], Run], tick: Tick
) -> dict[str, Arrays]:
    found, steps = {}, networks[0].steps * networks[0].size
    truths = [measure for measure in task.measures if measure in plan.truths]
    if len(truths) < len(task.measures):
        found = _from_trials(plan, task, run(list(map(recordable, networks))), _scaled(tick, steps))
    for measure in truths:
        replayed = run(list(map(Model, networks)))
        found[measure] = _from_replay(plan, measure, task.shape, replayed, _scaled(tick, REPLAY_COST * steps))
    return found


def _from_replay(plan: Plan, measure: str, shape: Shape, run: Run, tick: Tick) -> Arrays:
    question = Question(run.model, *plan.truths[measure], **plan.selection)
    truth = true_effects(run, shape.covered(measure, "neuron"), progress=tick, question=question)
    if "target" in shape.labels:  # a replay sees every neuron, and the estimates only the recorded ones
        truth = truth.isel(target=shape.labels["target"])
    renamed = {BESIDE_ESTIMATES.get(str(name), name): truth.variables[name] for name in truth}
    arrays = {}
    for name, column in plan.columns(measure).items():
        if name in renamed:
            dimensions = [each for each in ("model", *column.dimensions) if each in truth.dims]
            arrays[name] = renamed[name].set_dims({each: truth.sizes[each] for each in dimensions}).values
    return arrays


def _from_trials(plan: Plan, task: Job, run: Run, tick: Tick) -> dict[str, Arrays]:
    labels = task.shape.labels
    trials = record(run, plan.neurons, tick, task.shape.sample)
    pooled = plan.replicates if plan.pool else 1
    for name in ("threshold", "drive_problem"):
        trials[name] = trials[name].repeat(plan.replicates // pooled, axis=0)
    found = {}
    if ACTIVITY in task.measures:
        found[ACTIVITY] = _activity(trials, pooled, run.model)
    for measure in task.measures:
        if options := plan.estimators.get(measure):
            found[measure] = estimate_arrays(
                trials,
                options,
                group=pooled,
                neurons=labels["neuron"],
                window=run.model.window,
                stimuli=labels.get("stimulus"),
                times=np.arange(run.model.episode_windows) if "time" in labels else None,
                threads=run.threads,
            )
    return {measure: _by_point(plan, measure, labels, arrays) for measure, arrays in found.items()}


def _by_point(plan: Plan, measure: str, labels: Labels, arrays: Arrays) -> Arrays:
    """Arrays that have an axis of runs in the place of `replicate`, with their points first."""
    labels, arranged = labels | plan.horizon_labels(measure), {}
    for name, column in plan.columns(measure).items():
        if name in arrays:
            sizes = sizes_of(column, labels)
            before = [size for each, size in sizes.items() if INNER.index(each) < INNER.index("replicate")]
            after = list(sizes.values())[len(before) :]
            arranged[name] = np.moveaxis(arrays[name].reshape(*before, -1, *after), len(before), 0)
    return arranged


def _activity(trials: Arrays, pooled: int, model: Model) -> Arrays:
    span = model.episode_windows  # a reward comes in the last window of each
    reward = trials["reward"][:, span - 1 :: span].reshape(len(trials["reward"]) // pooled, -1)
    known = ~np.isnan(reward)
    with np.errstate(invalid="ignore"):
        mean_reward = np.where(known, reward, 0).sum(axis=1) / known.sum(axis=1)
    return {
        "rate": _reduced(np.mean, trials["spikes"], pooled) / model.window,
        "trace_mean": _reduced(np.mean, trials["trace"], pooled),
        "trace_sd": _reduced(np.std, trials["trace"], pooled),
        "mean_reward": mean_reward,
    }


def _reduced(statistic: Callable[..., np.ndarray], values: np.ndarray, pooled: int) -> np.ndarray:
    """Over (run, neuron). Each has a row of its own, so its company can't change its rounding."""
    rows = values.reshape(len(values) // pooled, -1, values.shape[2]).transpose(0, 2, 1)
    height = max(BLOCK_CELLS // rows[0].size, 1)
    blocks = (np.ascontiguousarray(rows[at : at + height], float) for at in range(0, len(rows), height))
    return np.concatenate([statistic(block, axis=2) for block in blocks])
