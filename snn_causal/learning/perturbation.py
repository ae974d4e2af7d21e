"""Node perturbation."""

from dataclasses import replace

import numpy as np

from ..model.network import Network
from ..support.native import Dense, Native, Read, Turn, share
from ..support.tape import tapeable
from .rule import Rule
from .weights import Weights
from .window import Window


class Perturbation(Rule):
    """Credit is the advantage times the standardised sum of the neuron's private noise over the window.

    The neuron is taken to know that noise. No more is added, so the trials are those of the other rules.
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
            _credit(len(credit), window.extra[name], window.advantage, self._scale, part.start, credit)
        return credit


@Native
def _credit(turn: Turn, noise: Dense, advantage: Read, scale: float, first: int, credit: Dense) -> None:
    for run in share(turn):
        for showing in range(noise.shape[1]):
            factor, own = noise.dtype.type(advantage[run, showing, 0] * scale), credit[run, showing, first:]
            for neuron in range(noise.shape[2]):
                own[neuron] = noise[run, showing, neuron] * factor
