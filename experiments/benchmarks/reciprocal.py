"""A strong reciprocal pair beside an unconnected neuron, and what a marginal spike of neuron 0 does there."""

import pandas as pd

import snn_causal as sc

# Spikes gained, from a scalar simulator that shares no code with the package, ± 0.003. Neuron 2 gains none.
REFERENCE = pd.DataFrame(
    [
        (0.02, 0.02, 1, 0.510, 0.510),
        (0.02, 0.04, 0.702, 0.485, 0.690),
        (0.02, 0.1, 0.666, 0.443, 0.666),
        (0.004, 0.004, 1, 0.118, 0.118),
        (0.004, 0.008, 0.613, 0.528, 0.861),
        (0.004, 0.04, 0.441, 0.295, 0.667),
        (0.004, 0.1, 0.432, 0.284, 0.656),
    ],
    columns=["window", "horizon", "net spikes", "neuron 1", "per net spike"],
)
REFERENCE_SE = 0.003


def reciprocal(
    window: float, correlation: float = 0.5, forward: float = 0.5, back: float = 0.3
) -> sc.Network:
    """A spike takes 2 ms each way, so none returns within a window of 4 ms."""
    values = {"weights": 1.0, "tau": 0.02, "x": 30.0, "sigma": 2.0, "refractory": 0.002}
    cells = sc.Layer("cells", 3, sc.lif(floor=None), values, correlation)
    loop = sc.Projection("cells", "cells", [[0, back, 0], [forward, 0, 0], [0, 0, 0]], "delta", delay=0.002)
    return sc.Network([cells], sc.Expression("spikes[1] - spikes[2]"), [loop], window=window)
