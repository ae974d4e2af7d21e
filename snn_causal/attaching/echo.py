"""How much of a neuron's spike comes back to it within a window.

A synapse's gain is the chance that one spike across it changes whether the target spikes: the shift of
the target's margin times the density of its drive at the threshold, and at most 1. A loop's gain is the
product of its synapses' gains.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from ..support.graph import Graph
from .density import Target
from .response import margin_shifts
from .wiring import Coupling

LIMIT = 0.02
CELLS = 2**22  # neurons times network size, in one batch


def echoes(
    found: list[Coupling],
    labels: dict[str, np.ndarray],
    neurons: np.ndarray,
    targets: dict[str, Target],
    window: float,
) -> tuple[np.ndarray, list[str]]:
    """The echo of each of `neurons`, and the links on their loops that had to be counted at a gain of 1."""
    size = sum(map(len, labels.values()))
    ends = [(labels[link.source.name][link.pre], labels[link.target.name][link.post]) for link in found]
    nothing = sparse.csr_array((size, size), dtype=np.float32)
    component = Graph(
        np.concatenate([np.empty((0, 2), np.int32), *map(np.column_stack, ends)]), size
    ).components
    asked = np.isin(component, component[neurons])
    on_loops = [asked[pre] & (component[pre] == component[post]) for pre, post in ends]
    graded = {  # these groups pass on more than their spikes
        link.source.name
        for link, looping in zip(found, on_loops, strict=True)
        if looping.any() and not link.pathways
    }
    gains, unsized = nothing, []
    for link, (pre, post), looping in zip(found, ends, on_loops, strict=True):
        if not looping.any():
            continue
        gain = np.full(len(pre), np.nan)
        if link.pathways and link.target.name in targets.keys() - graded:
            target = targets[link.target.name]
            scale, shifts = target.width[link.post], margin_shifts(link, target.plan, window)
            gain = shifts / np.maximum(np.maximum(scale, np.abs(shifts)), np.finfo(float).tiny)
        if np.isnan(gain[looping]).any():
            unsized.append(link.name)
        values = np.nan_to_num(gain[looping], nan=1).astype(np.float32)
        gains = gains + sparse.csr_array((values, (pre[looping], post[looping])), (size, size))
    return loop_gain(gains, neurons), unsized


def loop_gain(gains: sparse.csr_array, neurons: np.ndarray) -> np.ndarray:
    """For each neuron, the larger of two measures of the loops through it.

    One is the signed sum over all loops, which catches many weak loops. A loop of
    k synapses counts 1/(k − 1)!, the chance that its other neurons are ready to spike in its order.
    The other is the strongest loop of any length, if it reaches LIMIT, which no sign can cancel.
    """
    result = np.zeros(len(neurons))
    backward = gains.T.tocsr()
    strong = abs(gains)
    strong.data[strong.data < LIMIT] = 0
    strong.eliminate_zeros()
    costs = strong.astype(float)
    costs.data = np.maximum(-np.log(costs.data), 1e-12)
    looping = np.flatnonzero(np.diff(gains.indptr)[neurons])
    for start in range(0, len(looping), batch := max(CELLS // gains.shape[0], 1)):
        rows = looping[start : start + batch]
        chosen = neurons[rows]
        out, back = gains[chosen], backward[chosen]
        out_two, back_two = (out @ gains).toarray(), (back @ backward).toarray()
        out, back = out.toarray(), back.toarray()
        two, three, four = (
            np.sum(a * b, axis=1) for a, b in ((out, back), (out_two, back), (out_two, back_two))
        )
        summed = out[np.arange(len(rows)), chosen] + two + _longer_loops(two, three, four)
        reach = np.exp(-dijkstra(costs, indices=chosen, limit=-np.log(LIMIT)))
        result[rows] = np.maximum(np.abs(summed), (reach * np.abs(back)).max(axis=1))
    return result


def _longer_loops(two: np.ndarray, three: np.ndarray, four: np.ndarray) -> np.ndarray:
    """The weighted sum over loops of three or more synapses, from the plain sums for two, three and four.

    It stops at four, unless the sums alternate at a steady ratio. That is a population damping itself,
    where the first terms can be large while the whole series is small, so it is summed to its end.
    """
    with np.errstate(all="ignore"):
        ratio = four.astype(float) / three
        damped = (ratio < -1) & (np.abs(np.log2(ratio * two / three)) < 1)
        return np.where(damped, three * (np.expm1(ratio) - ratio) / ratio**2, three / 2 + four / 6)
