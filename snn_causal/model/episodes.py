"""Episodes: trials of many windows, in named phases, with one reward at the end."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ..support.checks import choice
from .frozen import Table, identifier
from .reward import EVERY_WINDOW, Expression, Reward, reads, summary_and_phase
from .units import seconds

MOST_WINDOWS = 100_000
ONLY_PHASE = "whole"  # of an episode that is given as one time


def checked_episode(episode: Any) -> Table[float]:
    """Each phase's length in seconds. There are none for a network without episodes."""
    if episode is None:
        return Table({})
    if not isinstance(episode, Mapping):
        return Table({ONLY_PHASE: seconds("episode", episode)})
    if EVERY_WINDOW in episode:
        raise ValueError(f"episode has a phase {EVERY_WINDOW!r}, which rewards use otherwise; rename it")
    names = [identifier("episode: phase", name) for name in episode]
    return Table({name: seconds(f"episode.{name}", episode[name]) for name in names})


def phases_of(episode: Mapping[str, float], window: float) -> dict[str, range]:
    """Each phase's windows, counted from the episode's start."""
    phases, first = {}, 0
    for name, length in episode.items():
        windows = round(min(length / window, 2 * MOST_WINDOWS))
        if first + windows > MOST_WINDOWS:
            raise ValueError(f"episode has over {MOST_WINDOWS:,} windows; shorten it, or lengthen the window")
        if abs(length / window - windows) > 1e-6 * windows:
            raise ValueError(
                f"episode.{name} is {length * 1e3:g} ms; make it a whole number of windows of"
                f" {window * 1e3:g} ms (a plain number is seconds)"
            )
        phases[name] = range(first, first + windows)
        first += windows
    return phases


def check_phases_read(reward: Reward, phases: Collection[str]) -> None:
    """Raise if the reward reads a phase that there is not."""
    known = [*phases, *([] if isinstance(reward, Expression) else [EVERY_WINDOW])]
    for name in reads(reward):
        summary, phase = summary_and_phase(name)
        if phase and not phases:
            raise ValueError(
                f"the reward reads {name}, but the network has no episode; give it one, or read {summary}"
            )
        if phase:
            choice(f"reward: the phase in {name}", phase, known)


def window_weights(name: str, phases: Mapping[str, range], length: int) -> np.ndarray:
    """An episode's summary is a weighted sum of its `length` windows'. These are the weights.

    Spikes add up, a trace is read at the end, and the common noise stays standardised.
    """
    summary, phase = summary_and_phase(name)
    windows = phases[phase] if phase else range(length)
    weights = np.zeros(length)
    if summary in ("trace", "stimulus"):
        weights[windows[-1]] = 1
    else:
        weights[windows.start : windows.stop] = length**-0.5 if summary == "common_noise" else 1
    return weights


def of_episodes(
    names: Collection[str], summaries: Mapping[str, np.ndarray], phases: Mapping[str, range], length: int
) -> dict[str, np.ndarray]:
    """The named summaries over (lane, episode, ...), from those of whole episodes' windows.

    With no `phases`, each window is rewarded for itself.
    """
    found = {}
    for name in names:
        summary, phase = summary_and_phase(name)
        if summary not in summaries:
            continue  # evaluating the reward says what is missing
        values: Any = summaries[summary]
        if phases:
            values = values.reshape(len(values), -1, length, *values.shape[2:])
        if phases and phase != EVERY_WINDOW:
            weights = window_weights(name, phases, length)
            values = sum(weights[window] * values[:, :, window] for window in np.flatnonzero(weights))
        found[name] = values
    return found
