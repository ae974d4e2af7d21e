"""Running windows again from the same state and noise, with one neuron's spikes changed."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..model.graph import Graph
from .batch import VARIABLES, Batch, Summaries


class Round(NamedTuple):
    """Neurons that one replay can change together, since no neuron is within reach of two of them."""

    places: np.ndarray  # among the chosen neurons
    neurons: np.ndarray
    reach: np.ndarray  # a row for each; short rows repeat their entries


def rounds(graph: Graph, neurons: np.ndarray) -> list[Round]:
    if not len(graph.edges):
        return [Round(np.arange(len(neurons)), neurons, neurons[:, None])] if len(neurons) else []
    taken = np.zeros((len(neurons), graph.size), bool)
    members: dict[int, list[tuple[int, np.ndarray]]] = {}
    for place, neuron in enumerate(neurons):
        reach = graph.reach(neuron)
        turn = next(turn for turn, row in enumerate(taken) if not row[reach].any())
        taken[turn, reach] = True
        members.setdefault(turn, []).append((place, reach))
    result = []
    for group in members.values():
        places, longest = np.array([place for place, _ in group]), max(len(reach) for _, reach in group)
        result.append(
            Round(places, neurons[places], np.array([np.resize(reach, longest) for _, reach in group]))
        )
    return result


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
            everyone = np.zeros((*chosen.shape[:2], batch.network.size), batch.run.dtype)
            everyone[
                ...,
                neurons if len(neurons) < batch.network.size or (np.diff(neurons) < 0).any() else slice(None),
            ] = chosen
            feed |= batch.by_layer(variable, everyone)
        batch.engine.advance(len(windows), batch.taps(made), feed, rewind=windows)
    return Arm(made, picked.cumsum() - 1)


def exact_drives(batch: Batch, base: Summaries, turns: list[Round]) -> None:
    """Replace drives in `base` by the peaks that the neurons would have reached had they not spiked."""
    for turn in turns:
        spiked = base["spikes"][..., turn.neurons] > 0
        arm = replay(batch, base, spiked, ["drive"], turn.neurons, held=batch.network.steps)
        lane, window, member = spiked.nonzero()
        neuron = turn.neurons[member]
        base["drive"][lane, window, neuron] = arm.summaries["drive"][lane, arm.place[window], neuron]
