"""The automatic bandwidth: each neuron keeps nested fits, and narrows only as far as it finds cause to.

The widest fit is the observed dependence. It has the least variance, and confounding biases it. Each further
fit is local, with less bias and more variance than the one before. β starts from the widest fit's jump, and
takes a share of each step to the next. Two signs of bias set those shares:

- A gap between two fits that lasts. Noise averages out, and bias does not.
- A reward that follows the margin in windows with no spike, where the neuron itself did nothing. This also
  finds confounding whose sign keeps turning, as it does near an optimum, and which leaves no lasting gap.

The constants were chosen by trials on `banana` and `poisson`. None depends on the reward's scale.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from ..support.native import Dense
from .solvers import SEEN_AXES, UPDATES, Seen
from .tape import Taped

BANDWIDTHS = (np.inf, 0.5, 0.25, 0.125)  # windows count less towards the edge, by a triangular kernel
FITS = len(BANDWIDTHS)
WARM_UP = 40  # windows that a fit needs before it can have its whole share
LEAST_SHARE = 0.25  # of the first step: it adds little variance, and removes bias too slight to detect

GAP_MEMORY = 20  # in units of the fits' own memory
GAP_RAMP = (0.1, 0.3)  # of mean² over mean square, which noise alone keeps near 1/GAP_MEMORY

TREND_MEMORY = 20  # silent windows, over which confounding is taken to keep its sign
SCORE_MEMORY = 2000  # silent windows
SCORE_RAMP = (1.0, 1.45)  # of the trend's mean squared t statistic, which is 1 by chance
FIRST_SCORE, FIRST_SCORE_WEIGHT = 1.1, 100  # a neuron starts as if it had seen this in so many windows

_WINDOWS, _MEAN, _MEAN_SQUARE = range(3)  # places in `gaps`
_SILENCES, _ADVANTAGE, _MARGIN, _TREND, _VARIANCE, _SCORE = range(6)  # places in `silence`


class Ladder(NamedTuple):
    """What each neuron keeps: for each fit, the solver's memory, the jump, and its gap to the wider fit's."""

    memory: Dense
    jumps: Dense
    gaps: Dense
    silence: Dense  # how the advantage follows the margin in windows with no spike
    beta: Dense


_AXES = {
    "memory": f"run neuron {FITS} 2 5",
    "jumps": f"run neuron {FITS}",
    "gaps": f"run neuron {FITS} 3",
    "silence": "run neuron 6",
    "beta": "run neuron",
    **SEEN_AXES,
}
_update: Any = None  # each compiled copy of `_fit_all` has its own solver here
_inlined = numba.njit(inline="always")


def blank_ladder(runs: int, neurons: int) -> dict[str, np.ndarray]:
    """A `Ladder` that has seen no window, by the names of its arrays."""
    shapes = Ladder((FITS, 2, 5), (FITS,), (FITS, 3), (6,), ())  # type: ignore[arg-type]
    state = {name: np.zeros((runs, neurons, *shape)) for name, shape in shapes._asdict().items()}
    state["silence"][..., _SCORE] = FIRST_SCORE
    return state


def _fit_all(runs: range, ladder: Ladder, seen: Seen, order: int, step: float) -> None:
    """Give each window to the fits in whose bandwidth it lies, and blend their jumps into β."""
    for run in runs:
        for showing, neuron in np.ndindex(seen.margin.shape[1:]):
            margin, advantage = seen.margin[run, showing, neuron], seen.advantage[run, showing, 0]
            side = int(seen.spiked[run, showing, neuron] != 0)
            jumps, gaps = ladder.jumps[run, neuron], ladder.gaps[run, neuron]
            silence = ladder.silence[run, neuron]
            if not side and np.isfinite(margin):
                _watch_silence(silence, margin, advantage)
            for fit in range(FITS):
                x = margin / BANDWIDTHS[fit]
                if not abs(x) < 1:
                    break
                memory = ladder.memory[run, neuron, fit]
                jumps[fit] = _update(memory, side, order * x, advantage, 1 - abs(x), step)
                if fit:
                    _watch_gap(gaps[fit], jumps[fit] - jumps[fit - 1], step / GAP_MEMORY)
            ladder.beta[run, neuron] = _blend(jumps, gaps, silence[_SCORE])


@_inlined
def _watch_gap(gap: np.ndarray, difference: float, step: float) -> None:
    """Keep the running mean and mean square of the difference between two fits' jumps."""
    gap[_WINDOWS] += 1
    gap[_MEAN] += step * (difference - gap[_MEAN])
    gap[_MEAN_SQUARE] += step * (difference**2 - gap[_MEAN_SQUARE])


@_inlined
def _watch_silence(silence: np.ndarray, margin: float, advantage: float) -> None:
    """Test the recent silent windows for a trend of advantage with margin, and average the tests' t².

    Only the sign of the advantage's departure counts, so that a few large rewards don't decide.
    """
    departure, offset = advantage - silence[_ADVANTAGE], margin - silence[_MARGIN]
    term = np.sign(departure) * offset if silence[_SILENCES] else 0.0
    silence[_SILENCES] += 1
    step = 1 / min(silence[_SILENCES], TREND_MEMORY)
    silence[_ADVANTAGE] += step * departure
    silence[_MARGIN] += step * offset

    fading = 1 - 1 / TREND_MEMORY
    silence[_TREND] = fading * silence[_TREND] + term
    silence[_VARIANCE] = fading**2 * silence[_VARIANCE] + term**2
    if term:  # a reward that never varies is no evidence either way
        t_squared = _ratio(silence[_TREND] ** 2, silence[_VARIANCE])
        windows = min(silence[_SILENCES] + FIRST_SCORE_WEIGHT, SCORE_MEMORY)
        silence[_SCORE] += (t_squared - silence[_SCORE]) / windows


@_inlined
def _blend(jumps: np.ndarray, gaps: np.ndarray, score: float) -> float:
    """The widest fit's jump, plus a share of each step to a narrower fit's. No share exceeds the last."""
    beta, share = jumps[0], 1.0
    for fit in range(1, FITS):
        lasting = _ratio(gaps[fit, _MEAN] ** 2, gaps[fit, _MEAN_SQUARE])
        cause = _ramp(lasting, GAP_RAMP)
        if fit == 1:
            cause = max(cause, _ramp(score, SCORE_RAMP), LEAST_SHARE)
        share *= cause * min(gaps[fit, _WINDOWS] * (1 / WARM_UP), 1.0)
        if not share:
            break
        beta += share * (jumps[fit] - jumps[fit - 1])
    return beta


@_inlined
def _ratio(part: float, whole: float) -> float:
    return part / whole if whole > 0 else 0.0


@_inlined
def _ramp(value: float, ends: tuple[float, float]) -> float:
    """0 up to the first end, 1 from the second, and a line between."""
    return min(max((value - ends[0]) * (1 / (ends[1] - ends[0])), 0.0), 1.0)


AUTOMATIC = {name: Taped(_fit_all, _AXES, name, _update=update) for name, update in UPDATES.items()}
