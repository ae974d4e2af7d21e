"""Ready-made networks. Beside its own arguments, each takes any key of `Network.set`.

Traces are in Hz. The paper states its costs in spikes per ms, hence each `/1000`.
"""

from typing import Any

import numpy as np

from ..support.checks import number, whole
from .layer import MAX_NEURONS, Layer
from .network import Network
from .neuron import adaptive_lif, lif
from .projection import Projection
from .reward import Expression

__all__ = ["adaptive", "deep", "recurrent", "two_neuron", "wide"]

_PAIR_COST = "(-0.03*trace[0] + 0.02*trace[1] + 2e-5*trace[1]**2 - 4)**2"


def _random(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole("seed", seed))


def two_neuron(weights: Any = (12, 9), correlation: Any = 0.5, **settings: Any) -> Network:
    """The paper's two LIF neurons with a quadratic cost (its Fig 3)."""
    layer = Layer("neurons", 2, lif(), {"weights": weights}, correlation)
    return Network([layer], _PAIR_COST, goal="minimize", name="two_neuron").set(settings)


def adaptive(weights: Any = (12, 9), correlation: Any = 0.5, **settings: Any) -> Network:
    """`two_neuron` with thresholds that rise at each spike. The drive is the margin to the threshold."""
    layer = Layer("neurons", 2, adaptive_lif(), {"weights": weights}, correlation)
    return Network([layer], _PAIR_COST, goal="minimize", name="adaptive").set(settings)


def wide(size: int = 1000, correlation: Any = 0.5, seed: int = 0, **settings: Any) -> Network:
    """One layer, read out through random weights U that `seed` draws (the paper's Fig 5A)."""
    layer = Layer("neurons", size, lif(), correlation=correlation)
    cost = Expression("abs(trace @ U/1000 - 0.1)", U=_random(seed).normal(0, 5, layer.size))
    return Network([layer], cost, goal="minimize", name="wide").set(settings)


def deep(size: int = 10, correlation: Any = 0.5, seed: int = 0, **settings: Any) -> Network:
    """Two layers, with correlated noise in the first and a cost on the second (the paper's Fig 5B)."""
    size = whole("size", size, 1, 10_000)
    hidden = Layer("hidden", size, lif(), {"weights": 25}, correlation)
    output = Layer("output", size, lif(), {"weights": 2})
    forward = Projection("hidden", "output", _random(seed).normal(0.1, 0.2, (size, size)), name="forward")
    cost = Expression(f"sum((trace[{size}:]/1000 - target)**2)", target=[0.0] + [0.02] * (size - 1))
    return Network([hidden, output], cost, [forward], window=0.01, goal="minimize", name="deep").set(settings)


def recurrent(
    size: int = 1000, probability: float = 0.1, correlation: Any = 0.2, seed: int = 0, **settings: Any
) -> Network:
    """Four excitatory neurons to each inhibitory one, joined at random by delta synapses.

    Weights fall with the number of inputs, so rates hardly depend on the size. The reward weighs each
    neuron's trace by U, which is 1 on average.
    """
    size = whole("size", size, 5, MAX_NEURONS)
    values = {"tau": 0.02, "x": 3.0, "sigma": 0.25, "refractory": 0.002}
    sizes = {"excitatory": size - size // 5, "inhibitory": size // 5}
    layers = [Layer(name, count, lif(floor=None), values, correlation) for name, count in sizes.items()]
    unit = 1 / max(number("probability", probability, 0, 1) * size, 10)
    projections = [
        Projection(source, target, weight, kind="delta", delay=0.002, probability=probability, seed=seed)
        for source, weight in (("excitatory", unit), ("inhibitory", -6 * unit))
        for target in sizes
    ]
    reward = Expression("trace @ U/100", U=_random(seed).normal(1, 5, size))
    return Network(layers, reward, projections, name="recurrent").set(settings)
