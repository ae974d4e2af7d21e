"""Which recorded neurons each neuron's spike can reach."""

import numpy as np


def downstream(connections: np.ndarray | None, neurons: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct sets of positions in `neurons` that a neuron reaches, and which set is each neuron's.

    Paths may pass through neurons that were not recorded. With no graph, all reach all.
    """
    if connections is None:
        return np.zeros(len(neurons), int), [np.arange(len(neurons))]
    if not connections.size:
        return np.zeros(len(neurons), int), [np.arange(0)]
    from scipy.sparse import csgraph, csr_array

    labels, nodes = np.unique(np.concatenate([neurons, connections.ravel()]), return_inverse=True)
    recorded, (source, target) = nodes[: len(neurons)], nodes[len(neurons) :].reshape(-1, 2).T
    graph = csr_array((np.ones(len(source)), (source, target)), shape=(len(labels),) * 2)
    component = csgraph.connected_components(graph, connection="strong")[1]
    sizes = np.bincount(component)
    sets: dict[bytes, int] = {}
    of_component: dict[int, int] = {}
    for node in recorded:
        if component[node] not in of_component:  # the neurons of a cycle reach the same ones
            reached = np.zeros(len(labels), bool)
            reached[csgraph.breadth_first_order(graph, node, return_predecessors=False)] = True
            reached[node] = sizes[component[node]] > 1
            key = np.flatnonzero(reached[recorded]).astype(np.int32).tobytes()
            of_component[component[node]] = sets.setdefault(key, len(sets))
    which = np.array([of_component[each] for each in component[recorded]])
    return which, [np.frombuffer(key, np.int32) for key in sets]
