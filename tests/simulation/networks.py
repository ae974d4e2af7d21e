"""Networks that several tests use."""

import numpy as np

import snn_causal as sc


def strong_pair(window, back=0.3):
    """Two neurons that excite each other after 2 ms, and a third that only shares their noise."""
    values = {"w": 1, "tau": 0.02, "x": 30, "sigma": 2, "refractory": 0.002}
    weights = np.array([[0, back, 0], [0.5, 0, 0], [0, 0, 0]])
    layer = sc.Layer("cells", 3, sc.lif(floor=None), values, correlation=0.5)
    link = sc.Projection("cells", "cells", weights, "delta", delay=0.002, name="link")
    return sc.Network([layer], "spikes[1]", [link], window=window)
