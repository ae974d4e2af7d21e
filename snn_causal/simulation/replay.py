"""Running windows again from the same state and noise, with one neuron's spikes changed."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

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
    """The summaries of some replayed windows. `place[window]` finds a window among them."""

    summaries: Summaries
    place: np.ndarray


def replay(
    batch: Batch,
    base: Summaries,
    needed: np.ndarray,
    names: Collection[str],
    neurons: np.ndarray,
    held: np.ndarray | int,
    forced: np.ndarray | int = 0,
) -> Arm:
    """Replay each window of the chunk last kept in which any of `needed`, over (lane, window, ...), is set.

    The `neurons` have no spike of their own in the first `held` steps, and one at step `forced`, counted
    from 1 (0 for none). Both are one number, or broadcast to (lane, window, neuron) over the chunk.
    """
    picked = needed.reshape(*needed.shape[:2], -1).any(axis=(0, 2))
    windows = np.flatnonzero(picked)
    made = {name: batch.blank(name, len(windows)) for name in names if name in VARIABLES}
    if len(windows):
        feed = batch.stimulus_feed(base["stimulus"][:, windows] if "stimulus" in base else None)
        for variable, steps in (("held_steps", held), ("forced_step", forced)):
            chosen = steps[:, windows] if isinstance(steps, np.ndarray) else np.full((1, 1, 1), steps)
            everyone = np.zeros((*chosen.shape[:2], batch.model.size), batch.run.dtype)
            all_in_order = len(neurons) == batch.model.size and (np.diff(neurons) > 0).all()
            everyone[..., slice(None) if all_in_order else neurons] = chosen  # a slice is much faster
            feed |= batch.by_layer(variable, everyone)
        batch.engine.advance(len(windows), batch.taps(made), feed, rewind=windows)
    return Arm(made, picked.cumsum() - 1)


def exact_drives(batch: Batch, base: Summaries, sets: list[np.ndarray]) -> None:
    """Replace drives in `base` by the peaks that the neurons would have reached had they not spiked."""
    for neurons in sets:
        spiked = base["spikes"][..., neurons] > 0
        arm = replay(batch, base, spiked, ["drive"], neurons, held=batch.model.steps)
        lane, window, member = spiked.nonzero()
        neuron = neurons[member]
        base["drive"][lane, window, neuron] = arm.summaries["drive"][lane, arm.place[window], neuron]
