"""How densely each neuron's drive lies at its threshold, which is how easily one input tips it over."""

from typing import Any, NamedTuple

import numpy as np

from .plan import FollowerPlan
from .spread import Spread

POPULATION = 10  # neurons from which the others' spikes show the network's state in the same window
DOUBT = 2.0  # standard errors that are taken off a measured density


class Followed(NamedTuple):
    """The recorded neurons, and their margins' peaks and spike counts over (window, neuron)."""

    group: Any
    start: int  # of the slice of the group that `neurons` counts in
    neurons: np.ndarray
    peak: np.ndarray
    spikes: np.ndarray


class Target(NamedTuple):
    """A group that could pass an echo on."""

    plan: FollowerPlan
    width: np.ndarray  # for each neuron, one over the density


def densities(spread: Spread, followed: Followed) -> dict[str, Target]:
    """At least the peak density of a normal distribution with each margin's spread over the run.

    Shared states make that spread wide, though the drive lies close to the threshold whenever the network is
    active. The followed neurons show by how much, and the others are taken to be like them.
    """
    widths = {name: np.sqrt(2 * np.pi) * spread.deviation(name) for name in spread.plans}
    if (name := followed.group.name) in widths:
        indices = followed.neurons + followed.start
        measured = _density_when_active(followed.peak, followed.spikes)
        excess = np.maximum(measured * widths[name][indices], 1)
        own = widths[name][indices] / excess
        widths = {each: width / np.median(excess) for each, width in widths.items()}
        widths[name][indices] = own
    return {name: Target(spread.plans[name], width) for name, width in widths.items()}


def _density_when_active(peak: np.ndarray, spikes: np.ndarray) -> np.ndarray:
    """From each neuron's windows nearest its threshold, weighing each window by the activity around it."""
    windows, neurons = peak.shape
    everyone = (spikes > 0).sum(axis=1, keepdims=True)
    around = np.roll(everyone, 2, axis=0) + np.roll(everyone, -2, axis=0)
    weights = everyone - (spikes > 0) if neurons > POPULATION else np.broadcast_to(around, peak.shape)
    distance, nearest = np.nan_to_num(np.abs(peak), nan=np.inf), min(int(2 * np.sqrt(windows)), windows - 1)
    reach = np.partition(distance, nearest, axis=0)[nearest]
    near = weights * (distance < reach)
    with np.errstate(all="ignore"):
        lowest = near.sum(axis=0) - DOUBT * np.sqrt(np.square(near, dtype=float).sum(axis=0))
        return np.nan_to_num(lowest / weights.sum(axis=0) / (2 * reach), posinf=0, neginf=0)
