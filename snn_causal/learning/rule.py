"""What a learning rule is."""

from functools import partial
from typing import Any

import numpy as np

from ..model.network import Network
from ..support.tape import interpreted, is_tapeable, recording, tapeable
from .weights import Weights
from .window import Window


class Rule:
    """A rule gives each neuron credit for the window's reward. Most need only `credit`:

        class Hebb(sc.Rule):
            def credit(self, window):
                return window.advantage * window.spikes

    Public attributes are the rule's settings. Keep what it learns as arrays in `self.state`, which
    checkpoints store; `state["beta"]`, over (run, neuron), is also recorded in the curves.
    """

    state: dict[str, np.ndarray]
    reads: tuple[str, ...] = ()  # variables, as "layer.name", that it needs in `window.extra`

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def settings(self) -> dict[str, Any]:
        return {
            key: value for key, value in vars(self).items() if key[0] != "_" and key not in ("state", "reads")
        }

    @tapeable
    def prepare(self, network: Network, weights: list[Weights], trials_differ: bool) -> Network:
        """The network with any per-step statements that the rule needs.

        With `trials_differ`, each window has a stimulus, on which a spike's effect may depend.
        """
        return network

    def start(self, runs: int, neurons: int) -> dict[str, np.ndarray]:
        """The first `state`."""
        return {}

    @tapeable
    def feed(self, labels: np.ndarray | None, rate: np.ndarray) -> dict[str, np.ndarray]:
        """Parameters to set for the next window, as "layer.name", over (run, batch, element)."""
        return {}

    def credit(self, window: Window) -> np.ndarray:
        """Over (run, batch, neuron): above 0 where more activity of the neuron would raise the reward."""
        raise NotImplementedError(f"{type(self).__name__} needs a method credit(window)")

    @tapeable
    def changes(self, window: Window, weights: list[Weights]) -> list[np.ndarray]:
        """For each set of weights, the direction that raises the reward, before the rate."""
        if is_tapeable(self.credit):
            credit = self.credit(window)
        else:
            credit = np.empty(window.spikes.shape)
            interpreted(partial(self._fill, credit, window, recording() is not None))
        return [some.spread(credit[..., some.neurons], window) for some in weights]

    def _fill(self, out: np.ndarray, window: Window, taped: bool, later: int) -> None:
        """A tape uses its arrays again, so a rule that may keep them gets copies."""
        credit = np.asarray(self.credit(window.copy(later) if taped else window))
        if credit.shape not in (out.shape, (len(out), 1, out.shape[2])):
            raise ValueError(
                f"{self.name}: credit has shape {credit.shape}; give (run, batch, neuron) = {out.shape}"
            )
        out[...] = credit

    @tapeable
    def moved(self, window: Window, weights: list[Weights]) -> list[np.ndarray] | None:
        """How far per-step statements have moved each set of weights, for a rule that has no `changes`."""
        return None
