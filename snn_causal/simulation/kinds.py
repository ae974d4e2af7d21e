"""Sorting neurons into kinds whose loops are alike, so that a sample can speak for each kind.

One strong pair may hide in a weak network. It stands out by its synapses: either they belong to a projection
that few neurons use, or they are far stronger than is usual on its loops. Or else its neurons are unlike the
others in their layer, and may answer far more to the same synapses.
"""

import numpy as np

from ..build.model import Model

STANDS_OUT = 3.0  # the factor in a loop's strength from one kind to the next
RARE = 0.02  # the share of a layer whose value of a parameter may count as odd
SAMPLED = 10_000  # synapses that tell a projection's usual size


def kinds_of(model: Model, neurons: np.ndarray) -> list[np.ndarray]:
    """The neurons of each kind."""
    graph = model.graph
    layer = np.searchsorted([part.stop for part in model.slices.values()], neurons, side="right")
    marks, strength = [layer, _is_odd(model)[neurons]], np.ones(len(graph.edges), np.float32)
    source, target = graph.edges.T
    may_echo = (graph.components[source] == graph.components[target]) & (model.edge_lags() < model.steps)
    for influence, edges in model.edges_by_influence:
        sends = np.zeros(graph.size, bool)
        sends[source[edges][may_echo[edges]]] = True
        share = np.bincount(layer, sends[neurons]) / np.maximum(np.bincount(layer), 1)
        marks.append(sends[neurons] & (share[layer] < 0.5))
        if {influence.cause, influence.affected} == {"pre", "post"}:
            strength[edges] = _relative_sizes(model, influence.ends.synapse, may_echo[edges])
    for score in _loop_strengths(model, strength * may_echo) if (strength != 1).any() else ():
        usual = np.ones(len(neurons))
        for number in np.unique(layer):
            usual[layer == number] = np.median(score[neurons[layer == number]]) or 1
        marks.append(np.log(np.maximum(score[neurons] / usual, 1)) // np.log(STANDS_OUT))
    kind = np.unique(np.column_stack(marks), axis=0, return_inverse=True)[1].ravel()
    return [neurons[kind == number] for number in range(kind.max() + 1)]


def _is_odd(model: Model) -> np.ndarray:
    """For each neuron, whether it is one of the few with a parameter far from the usual in its layer."""
    odd = np.zeros(model.size, bool)
    for (owner, name), values in model.numbers.values.items():
        if owner in model.slices and values.size > 1 and (owner, name) not in model.schedule.changing:
            size, usual = np.abs(values), np.median(np.abs(values))
            far = (size > STANDS_OUT * usual) | (size < usual / STANDS_OUT)
            odd[model.slices[owner]] |= far & (far.mean() <= RARE)
    return odd


def _relative_sizes(model: Model, projection: str, may_echo: np.ndarray) -> np.ndarray | float:
    """For each synapse, the largest of its own values, each against its usual size where it `may_echo`."""
    sizes = []
    for (owner, _), values in model.numbers.values.items():
        if owner == projection and values.size > 1 and may_echo.any():
            looping = np.abs(values[may_echo])
            usual = np.median(looping[:: max(looping.size // SAMPLED, 1)]) or looping.mean()
            sizes += [np.abs(values) / usual] if usual else []
    return np.maximum.reduce(sizes) if sizes else 1.0


def _loop_strengths(model: Model, strength: np.ndarray) -> list[np.ndarray]:
    """For each node, its strongest loop of two synapses, and a bound on that of any longer one."""
    from scipy import sparse

    graph = model.graph
    source, target = graph.edges.T
    matrix = sparse.csr_array((strength, (source, target)), (graph.size, graph.size))
    strongest_out, strongest_in = (matrix.max(axis=axis).toarray().ravel() for axis in (1, 0))
    return [matrix.multiply(matrix.T).max(axis=1).toarray().ravel(), strongest_out * strongest_in]
