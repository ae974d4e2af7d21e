"""Running windows again from the same state and noise, with one neuron's spikes changed."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ..engine import Key, Replays
from ..support.graph import Graph
from .batch import VARIABLES, Batch, Summaries


class Round(NamedTuple):
    """Neurons that one replay can change together, since no neuron is within reach of two of them."""

    places: np.ndarray  # among the chosen neurons
    neurons: np.ndarray
    reach: np.ndarray  # a row for each; short rows repeat their entries


def rounds(graph: Graph, neurons: np.ndarray, size: int) -> list[Round]:
    """Rounds for measuring effects. `size` counts the model's neurons, which are the graph's first nodes."""
    if not len(graph.edges):
        return [Round(np.arange(len(neurons)), neurons, neurons[:, None])] if len(neurons) else []
    reaches = [graph.reach(neuron) for neuron in neurons]
    result = []
    for places in _packed(reaches, reaches, graph.size):
        reached = [reaches[place][reaches[place] < size] for place in places]
        longest = max(map(len, reached))
        result.append(Round(places, neurons[places], np.array([np.resize(row, longest) for row in reached])))
    return result


def drive_rounds(graph: Graph, neurons: np.ndarray, most: float = np.inf) -> list[np.ndarray] | None:
    """Sets of neurons whose exact drives one replay gives, as none reaches another. None past `most`."""
    if np.bincount(graph.components[neurons], minlength=1).max() > most:
        return None
    reaches = [graph.reach(neuron) for neuron in neurons]
    found = _packed(reaches, list(neurons[:, None]), graph.size)
    return [neurons[places] for places in found] if len(found) <= most else None


def _packed(reaches: list[np.ndarray], watched: list[np.ndarray], nodes: int) -> list[np.ndarray]:
    """Deal members into few sets, in which none reaches a node that another one has `watched`."""
    sets: list[tuple[list[int], np.ndarray, np.ndarray]] = []
    for place, (reach, own) in enumerate(zip(reaches, watched, strict=True)):
        fitting = (each for each in sets if not each[1][own].any() and not each[2][reach].any())
        if (found := next(fitting, None)) is None:
            sets.append(found := ([], np.zeros(nodes, bool), np.zeros(nodes, bool)))
        members, is_reached, is_watched = found
        members.append(place)
        is_reached[reach] = is_watched[own] = True
    return [np.array(members) for members, _, _ in sets]


class Arm(NamedTuple):
    """Replayed windows' summaries, end to end. The other fields have an entry for each kept window."""

    summaries: dict[Any, np.ndarray]
    first: np.ndarray  # where the replay that starts in it lies among the summaries
    length: np.ndarray  # and how many windows it has, which is 0 if there is none


def rerun(
    batch: Batch, replays: Replays, names: Collection[str | Key], held: np.ndarray, forced: np.ndarray
) -> dict[Any, np.ndarray]:
    """The named summaries, or a group's variables, over the windows of the replays.

    In the first window of each, a neuron has no spike of its own in the first `held` steps, and one at step
    `forced`, counted from 1 (0 for none). Both are over (lane or 1, replay or 1, neuron).
    """
    count = int(replays.lengths.sum())
    made: dict[Any, np.ndarray] = {name: batch.blank(name, count) for name in VARIABLES if name in names}
    tap, keys = batch.taps(made), [key for key in names if isinstance(key, tuple)]
    for key in keys:  # one that fills a summary is tapped already
        tap.setdefault(key, np.empty((batch.lanes.count, count, batch.lanes.sizes[key[0]]), batch.run.dtype))
    if count:
        feed = batch.stimulus_feed(batch.kept.start + replays.windows)
        for variable, steps in (("held_steps", held), ("forced_step", forced)):
            if count > len(replays.starts):  # the neuron is free in the later windows
                at_first, steps = steps, np.zeros((len(steps), count, steps.shape[2]), steps.dtype)
                steps[:, replays.firsts] = at_first
            feed |= batch.by_layer(variable, steps)
        batch.engine.advance(count, tap, feed, rewind=replays)
    return made | {key: tap[key] for key in keys}


def any_by_window(flags: np.ndarray) -> np.ndarray:
    """Of flags over (lane, window, ...). NumPy would be slow to take a short last axis first."""
    return flags.any(axis=0).reshape(flags.shape[1], -1).any(axis=1)


def replay(
    batch: Batch,
    needed: np.ndarray,
    names: Collection[str | Key],
    neurons: np.ndarray,
    held: np.ndarray | int,
    forced: np.ndarray | int = 0,
    lengths: np.ndarray | int = 1,
) -> Arm:
    """Replay from each kept window in which any of `needed`, over (lane, window, ...), is set.

    `held` and `forced` are as for `rerun`, but for these `neurons`, over (lane, kept window, neuron) or one
    number. `lengths` says how many windows a replay runs, for each kept window or for all.
    """
    picked = any_by_window(needed)
    length, windows = np.where(picked, lengths, 0), np.flatnonzero(picked)
    all_in_order = len(neurons) == batch.model.size and (np.diff(neurons) > 0).all()

    def for_everyone(steps: np.ndarray | int) -> np.ndarray:
        chosen = steps.take(windows, axis=1) if isinstance(steps, np.ndarray) else np.full((1, 1, 1), steps)
        shape = (*chosen.shape[:2], batch.model.size)
        if all_in_order:
            return np.require(np.broadcast_to(chosen, shape), batch.run.dtype, "C")
        everyone = np.zeros(shape, batch.run.dtype)
        everyone[..., neurons] = chosen
        return everyone

    made = rerun(batch, Replays(windows, length[windows]), names, for_everyone(held), for_everyone(forced))
    return Arm(made, length.cumsum() - length, length)


def exact_drives(batch: Batch, base: Summaries, sets: list[np.ndarray], wanted: np.ndarray) -> None:
    """Replace drives in `base` by the peaks that the neurons would have reached had they not spiked.

    Of the neurons in the `sets`, that is done for those `wanted`, over (lane, neuron).
    """
    names = [name for name in ("drive", "peak_step") if name in base]
    for neurons in sets:
        spiked = (base["spikes"][..., neurons] > 0) & wanted[:, None, neurons]
        arm = replay(batch, spiked, names, neurons, held=batch.model.steps)
        lane, window, member = spiked.nonzero()
        neuron = neurons[member]
        for name in names:
            base[name][lane, window, neuron] = arm.summaries[name][lane, arm.first[window], neuron]
