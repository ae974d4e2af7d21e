"""Two ways to keep a least-squares fit up to date, one window at a time.

Both fit the advantage by a level and, with `order` 1, a slope on each side of the threshold. They skip
windows outside the bandwidth, and leave the jump in `beta`. A window's `weight` is its kernel's value.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from ..support.native import Dense, Read
from .tape import Taped

RIDGE = 1e-3  # on the slope, so that a side with one window has a fit


class Seen(NamedTuple):
    """What a window adds to the fit."""

    margin: Dense
    spiked: Dense
    advantage: Read


class Fitting(NamedTuple):
    """The bandwidth on each side, the order of the fit, and η, the weight of a new window."""

    below: float
    above: float
    order: int
    step: float


SEEN_AXES = {"margin": "run batch neuron", "spiked": "run batch neuron", "advantage": "run batch 1"}
_AXES = {"memory": "run neuron 2 5", "beta": "run neuron", **SEEN_AXES}
_update: Any = None  # each compiled copy of `_fit` has its own solver here


def _fit(runs: range, memory: Dense, beta: Dense, seen: Seen, fitting: Fitting) -> None:
    """Give a solver each window in the bandwidth. Margins go in bandwidths, so that slopes keep up."""
    below, above, order, step = fitting
    for run in runs:
        for showing, neuron in np.ndindex(seen.margin.shape[1:]):
            z, side = seen.margin[run, showing, neuron], int(seen.spiked[run, showing, neuron] != 0)
            if -below < z < above:
                x, y = order * z / min(above if side else below, 1.0), seen.advantage[run, showing, 0]
                beta[run, neuron] = _update(memory[run, neuron], side, x, y, 1.0, step)


def _gradient(fit: np.ndarray, side: int, x: float, y: float, weight: float, step: float) -> float:
    """The paper's rule: φ ← φ − η (φ·a − R) a."""
    change = step * weight * (y - fit[0, 0] - side * fit[1, 0] - fit[side, 1] * x)
    fit[0, 0] += change
    fit[1, 0] += change * side
    fit[side, 1] += change * x
    return fit[1, 0]


def _recursive(memory: np.ndarray, side: int, x: float, y: float, weight: float, step: float) -> float:
    """The exact fit to the past, in which each window in the bandwidth fades the others by 1 − η."""
    terms, jump = (1.0, x, x * x, y, x * y), 0.0
    for one in range(2):
        sums = memory[one]
        for k in range(5):
            sums[k] = sums[k] * (1 - step) + terms[k] * (weight * (one == side))
        count, squares = max(sums[0], 1.0), sums[2] + RIDGE
        level = (squares * sums[3] - sums[1] * sums[4]) / (count * squares - sums[1] ** 2)
        jump += level if one else -level
    return jump


UPDATES = {
    name: numba.njit(inline="always")(solver)
    for name, solver in {"recursive": _recursive, "gradient": _gradient}.items()
}
SOLVERS = {name: Taped(_fit, _AXES, name, _update=update) for name, update in UPDATES.items()}


def blank(runs: int, neurons: int) -> dict[str, np.ndarray]:
    """Either solver's memory, over (run, neuron, side, term), and its β."""
    return {"memory": np.zeros((runs, neurons, 2, 5)), "beta": np.zeros((runs, neurons))}
