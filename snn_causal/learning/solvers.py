"""Two ways to keep a least-squares fit up to date, one window at a time.

Both fit the advantage by a level and, with `order` 1, a slope on each side of the threshold. They take
arrays over (run, batch, neuron), skip windows outside the bandwidth, and leave the jump in `beta`.
"""

import numpy as np

from ..support.native import Dense, Native, Read, Turn, share

RIDGE = 1e-3  # on the slope, so that a side with one window has a fit


@Native
def _gradient(
    turn: Turn, memory: Dense, beta: Dense, margin: Read, spiked: Read, advantage: Read, below: float,
    above: float, order: int, step: float,
) -> None:  # fmt: skip
    """The paper's rule: φ ← φ − η (φ·a − R) a, with margins in bandwidths so that slopes keep up."""
    for run in share(turn):
        for showing, neuron in np.ndindex(margin.shape[1:]):
            z, side, fit = (
                margin[run, showing, neuron],
                int(spiked[run, showing, neuron]),
                memory[run, neuron],
            )
            if -below < z < above:
                x = order * z / min(above if side else below, 1.0)
                change = step * (advantage[run, showing] - fit[0, 0] - side * fit[1, 0] - fit[side, 1] * x)
                fit[0, 0] += change
                fit[1, 0] += change * side
                fit[side, 1] += change * x
                beta[run, neuron] = fit[1, 0]


@Native
def _recursive(
    turn: Turn, memory: Dense, beta: Dense, margin: Read, spiked: Read, advantage: Read, below: float,
    above: float, order: int, step: float,
) -> None:  # fmt: skip
    """The exact fit to the past, in which each window in the bandwidth fades the others by 1 − η."""
    for run in share(turn):
        for showing, neuron in np.ndindex(margin.shape[1:]):
            z, side, sums = (
                margin[run, showing, neuron],
                int(spiked[run, showing, neuron]),
                memory[run, neuron],
            )
            if -below < z < above:
                x, y = order * z / min(above if side else below, 1.0), advantage[run, showing]
                terms = (1.0, x, x * x, y, x * y)
                jump = 0.0
                for one in range(2):
                    for k in range(5):
                        sums[one, k] = sums[one, k] * (1 - step) + terms[k] * (one == side)
                    count, squares = max(sums[one, 0], 1.0), sums[one, 2] + RIDGE
                    level = (squares * sums[one, 3] - sums[one, 1] * sums[one, 4]) / (
                        count * squares - sums[one, 1] ** 2
                    )
                    jump += level if one else -level
                beta[run, neuron] = jump


SOLVERS = {"recursive": _recursive, "gradient": _gradient}


def blank(runs: int, neurons: int) -> dict[str, np.ndarray]:
    """Either solver's memory, over (run, neuron, side, term), and its β."""
    return {"memory": np.zeros((runs, neurons, 2, 5)), "beta": np.zeros((runs, neurons))}
