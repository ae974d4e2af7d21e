"""The automatic bandwidth: each neuron keeps nested fits, and narrows only as far as it finds cause to.

The widest fit is the observed dependence. It has the least variance, and confounding biases it. Each further
fit is local, with less bias and more variance than the one before. β starts from the widest fit's jump, and
takes a share of each step to the next. The gap between two fits' jumps sets that share: noise averages out
of it, and bias lasts. The first step matters most, and has three more causes to grow:

- The gap keeps opposing the widest jump. Bias then drives the weights, or holds them away from the optimum.
  A gap that agrees with the jump only means slower learning, so it needs to be much plainer.
- The reward follows the margin in windows with no spike, where the neuron itself did nothing. This also
  finds confounding whose sign keeps turning, as it does near an optimum, and which leaves no lasting gap.
- Most windows lie far from the threshold. The widest fit then compares unlike windows, and the neuron
  crosses too seldom to find the bias out.

Shares must change slowly. One that rose whenever the gap's noise leaned one way for a while would amplify
just the slow noise that the weights add up.

The constants were chosen by trials on the bananas and `poisson`. None depends on the reward's scale.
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
LEAST_SHARE = 0.2  # of the first step: it adds little variance, and removes bias too slight to detect

# A ramp gives the values at which a cause begins to raise a share, and at which it makes it whole.
LONG_MEMORY = 50  # of the gaps and of the far windows, in units of the fits' own memory
FIRST_GAP_WEIGHT = 50  # a neuron starts as if it had seen no gap in so many windows
GAP_RAMP = (0.5, 0.8)  # of the size of the gap's mean sign
OPPOSED_RAMP = (0.05, 0.4)  # of the lesser size of the gap's and the jump's mean signs, if they differ
FAR_RAMP = (0.25, 0.65)  # of the fraction of windows that no local fit takes

TREND_MEMORY = 20  # silent windows, over which confounding is taken to keep its sign
SCORE_MEMORY = 2000  # silent windows
SCORE_RAMP = (1.4, 1.9)  # of the trend's mean squared t statistic, which is 1 by chance
FIRST_SCORE, FIRST_SCORE_WEIGHT = 1.1, 100  # a neuron starts as if it had seen this in so many windows

_WINDOWS, _GAP_SIGN, _WIDER_SIGN = range(3)  # places in `gaps`
_ALL_WINDOWS, _FAR_FRACTION = range(2)  # places in `distance`
_SILENCES, _ADVANTAGE, _MARGIN, _TREND, _VARIANCE, _SCORE = range(6)  # places in `silence`


class Ladder(NamedTuple):
    """What each neuron keeps: for each fit, the solver's memory, the jump, and its gap to the wider fit's."""

    memory: Dense
    jumps: Dense
    gaps: Dense  # the mean signs of the gap and of the wider fit's jump
    distance: Dense  # how often the margin lies outside every local fit
    silence: Dense  # how the advantage follows the margin in windows with no spike
    beta: Dense


_AXES = {
    "memory": f"run neuron {FITS} 2 5",
    "jumps": f"run neuron {FITS}",
    "gaps": f"run neuron {FITS} 3",
    "distance": "run neuron 2",
    "silence": "run neuron 6",
    "beta": "run neuron",
    **SEEN_AXES,
}
_update: Any = None  # each compiled copy of `_fit_all` has its own solver here
_inlined = numba.njit(inline="always")


def blank_ladder(runs: int, neurons: int) -> dict[str, np.ndarray]:
    """A `Ladder` that has seen no window, by the names of its arrays."""
    shapes = Ladder((FITS, 2, 5), (FITS,), (FITS, 3), (2,), (6,), ())  # type: ignore[arg-type]
    state = {name: np.zeros((runs, neurons, *shape)) for name, shape in shapes._asdict().items()}
    state["silence"][..., _SCORE] = FIRST_SCORE
    return state


def _fit_all(runs: range, ladder: Ladder, seen: Seen, order: int, step: float) -> None:
    """Give each window to the fits in whose bandwidth it lies, and blend their jumps into β."""
    long_memory = LONG_MEMORY / step
    for run in runs:
        for showing, neuron in np.ndindex(seen.margin.shape[1:]):
            margin, advantage = seen.margin[run, showing, neuron], seen.advantage[run, showing, 0]
            side = int(seen.spiked[run, showing, neuron] != 0)
            jumps, gaps = ladder.jumps[run, neuron], ladder.gaps[run, neuron]
            distance, silence = ladder.distance[run, neuron], ladder.silence[run, neuron]
            _watch_distance(distance, margin, long_memory)
            if not side and np.isfinite(margin):
                _watch_silence(silence, margin, advantage)
            for fit in range(FITS):
                x = margin / BANDWIDTHS[fit]
                if not abs(x) < 1:
                    break
                memory = ladder.memory[run, neuron, fit]
                jumps[fit] = _update(memory, side, order * x, advantage, 1 - abs(x), step)
                if fit:
                    _watch_gap(gaps[fit], jumps[fit], jumps[fit - 1], long_memory)
            ladder.beta[run, neuron] = _blend(jumps, gaps, _first_share(gaps[1], distance, silence))


@_inlined
def _watch_distance(distance: np.ndarray, margin: float, memory: float) -> None:
    """Keep the running fraction of windows that lie outside the widest local fit."""
    is_far = not abs(margin) < BANDWIDTHS[1]
    distance[_ALL_WINDOWS] += 1
    distance[_FAR_FRACTION] += (is_far - distance[_FAR_FRACTION]) / min(distance[_ALL_WINDOWS], memory)


@_inlined
def _watch_gap(gap: np.ndarray, jump: float, wider_jump: float, memory: float) -> None:
    """Keep the running mean signs of the gap between two fits' jumps, and of the wider one.

    Only signs count, since the jumps shrink many times over as the weights near an optimum.
    """
    gap[_WINDOWS] += 1
    step = 1 / min(gap[_WINDOWS] + FIRST_GAP_WEIGHT, memory)
    gap[_GAP_SIGN] += step * (np.sign(jump - wider_jump) - gap[_GAP_SIGN])
    gap[_WIDER_SIGN] += step * (np.sign(wider_jump) - gap[_WIDER_SIGN])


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
def _first_share(gap: np.ndarray, distance: np.ndarray, silence: np.ndarray) -> float:
    """The share that the first step gets from its own three causes. The strongest decides."""
    is_opposed = gap[_GAP_SIGN] * gap[_WIDER_SIGN] < 0
    opposition = min(abs(gap[_GAP_SIGN]), abs(gap[_WIDER_SIGN])) if is_opposed else 0.0
    cause = max(
        _ramp(opposition, OPPOSED_RAMP),
        _ramp(silence[_SCORE], SCORE_RAMP),
        _ramp(distance[_FAR_FRACTION], FAR_RAMP),
    )
    return LEAST_SHARE + (1 - LEAST_SHARE) * cause


@_inlined
def _blend(jumps: np.ndarray, gaps: np.ndarray, first_share: float) -> float:
    """The widest fit's jump, plus a share of each step to a narrower fit's. No share exceeds the last."""
    beta, share = jumps[0], 1.0
    for fit in range(1, FITS):
        cause = _ramp(abs(gaps[fit, _GAP_SIGN]), GAP_RAMP)
        if fit == 1:
            cause = max(cause, first_share)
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
