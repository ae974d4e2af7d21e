"""Node perturbation."""

from dataclasses import replace

import numpy as np

from ..model.network import Network
from ..support.native import Dense, Read, Strided
from .rule import Rule
from .tape import tapeable, taped
from .weights import Weights
from .window import Window


class Perturbation(Rule):
    """Node perturbation: credit is the advantage times the neuron's private noise.

    That noise is summed over the window and standardised. The rule has no options.
    The neuron is taken to know that noise. No more is added, so the trials are those of the other rules.
    Each layer that learns needs noise with one correlation below 1.

    Examples
    --------
    >>> curves = sc.learn(sc.presets.banana(), "perturbation", duration=10)
    """

    @tapeable
    def prepare(self, network: Network, weights: list[Weights], trials_differ: bool) -> Network:
        self._layers = {
            name: part for name, part in network.slices.items() if any(w.neurons == part for w in weights)
        }
        self._scale = network.steps**-0.5
        self.reads = tuple(f"{name}.perturbation" for name in self._layers)
        layers = []
        for layer in network.layers:
            if layer.name in self._layers:
                silent = "sigma" in layer.values and not layer.values["sigma"].value.any()
                if silent or layer.mixing is not None or layer.correlation == 1:
                    raise ValueError(
                        f"perturbation needs private noise in {layer.name};"
                        " give it noise with one correlation below 1"
                    )
                layer = replace(layer, sums={**layer.sums, "perturbation": "private_noise"})
            layers.append(layer)
        return replace(network, layers=layers)

    @tapeable
    def credit(self, window: Window) -> np.ndarray:
        credit = np.zeros_like(window.margin)
        for name, part in zip(self.reads, self._layers.values(), strict=True):
            _credit(credit[..., part], window.extra[name], window.advantage, self._scale)
        return credit


@taped(credit="run batch neuron", noise="run batch neuron", advantage="run batch 1")
def _credit(runs: range, credit: Strided, noise: Dense, advantage: Read, scale: float) -> None:
    for run in runs:
        for showing in range(noise.shape[1]):
            factor = noise.dtype.type(advantage[run, showing, 0] * scale)
            for neuron in range(noise.shape[2]):
                credit[run, showing, neuron] = noise[run, showing, neuron] * factor
