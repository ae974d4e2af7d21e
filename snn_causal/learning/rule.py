"""What a learning rule is."""

from itertools import count
from typing import Any

import numpy as np

from ..model.network import Network
from .returns import array_from
from .tape import interpreted, is_tapeable, recording, tapeable
from .weights import Weights
from .window import Window


class Rule:
    """A learning rule: it gives each neuron credit for the window's reward.

    Most subclasses need only `credit`. Public attributes are the rule's settings, which the curves and
    checkpoints record. `learn` works on a copy of the rule.

    Attributes
    ----------
    state : dict of numpy.ndarray
        What the rule learns, beginning with what `start` returns. Checkpoints store it, and
        `state["beta"]`, over (run, neuron), is also recorded in the curves.
    reads : tuple of str
        The variables, as "layer.name", that the rule needs in `window.extra`.

    Examples
    --------
    >>> class Hebb(sc.Rule):
    ...     def credit(self, window):
    ...         return window.advantage * window.spikes
    >>> curves = sc.learn(sc.presets.banana(), Hebb(), duration=10)
    """

    state: dict[str, np.ndarray]
    reads: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """The name in the curves and in `Learning.rates`: the class's, in lower case."""
        return type(self).__name__.lower()

    @property
    def settings(self) -> dict[str, Any]:
        """The public attributes."""
        return {
            key: value for key, value in vars(self).items() if key[0] != "_" and key not in ("state", "reads")
        }

    @tapeable
    def prepare(self, network: Network, weights: list[Weights], trials_differ: bool) -> Network:
        """Add to the network any per-step statements that the rule needs, before learning starts.

        Parameters
        ----------
        network : Network
            The network that learns.
        weights : list of Weights
            The sets of weights that learn.
        trials_differ : bool
            Whether each window has a stimulus, on which a spike's effect may depend.

        Returns
        -------
        Network
            The network to run, with the same neurons. By default it is unchanged.
        """
        return network

    def start(self, runs: int, neurons: int) -> dict[str, np.ndarray]:
        """Make the first `state`.

        Parameters
        ----------
        runs : int
            The number of runs that learn side by side.
        neurons : int
            The number of neurons in the network.

        Returns
        -------
        dict of numpy.ndarray
            What the rule learns, by name. By default there is nothing.
        """
        return {}

    @tapeable
    def feed(self, labels: np.ndarray | None, rate: np.ndarray) -> dict[str, np.ndarray]:
        """Set parameters of the network for the next window.

        Parameters
        ----------
        labels : numpy.ndarray or None
            That window's stimuli over (run, batch), if the network has any.
        rate : numpy.ndarray
            Each run's learning rate, below 0 where the goal is to minimize.

        Returns
        -------
        dict of numpy.ndarray
            Values by "layer.name", over (run, batch, element). By default there are none.
        """
        return {}

    def credit(self, window: Window) -> np.ndarray:
        """Give each neuron credit for a window's reward.

        Parameters
        ----------
        window : Window
            The window that has just ended: its `margin`, `spikes`, `spiked` and `trace` over (run, batch,
            neuron), its `advantage` over (run, batch, 1), and the `extra` arrays by name.

        Returns
        -------
        numpy.ndarray
            Over (run, batch, neuron): above 0 where more activity of the neuron would raise the reward.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method credit(window)")

    @tapeable
    def changes(self, window: Window, weights: list[Weights]) -> list[np.ndarray]:
        """Find the direction of the weights that raises the reward. By default it spreads the `credit`.

        Parameters
        ----------
        window : Window
            The window that has just ended, as `Rule.credit` gets it.
        weights : list of Weights
            The sets of weights that learn.

        Returns
        -------
        list of numpy.ndarray
            For each set, its direction before the rate, in the shape of its `values`.
        """
        if is_tapeable(self.credit):
            credit = self.credit(window)
        else:
            credit = np.empty(window.spikes.shape)
            # A tape uses its arrays again, so a rule that may keep them gets copies.
            windows = map(window.copy, count()) if recording() else iter([window])
            interpreted(lambda: self._fill(credit, next(windows)))
        shares = [(some, some.spread(credit[..., some.neurons], window)) for some in weights]
        return [array_from(some.spread, share, some.values.shape, "its values") for some, share in shares]

    def _fill(self, out: np.ndarray, window: Window) -> None:
        shapes = out.shape, (len(out), 1, out.shape[2])
        out[...] = array_from(self.credit, self.credit(window), out.shape, "(run, batch, neuron)", *shapes)

    @tapeable
    def moved(self, window: Window, weights: list[Weights]) -> list[np.ndarray] | None:
        """Report how far per-step statements have moved the weights, for a rule that has no `changes`.

        Parameters
        ----------
        window : Window
            The window that has just ended, as `Rule.credit` gets it, but with no `advantage` yet.
        weights : list of Weights
            The sets of weights that learn.

        Returns
        -------
        list of numpy.ndarray, or None
            For each set, its movement in the shape of its `values`. None, the default, leaves it to
            `changes`.
        """
        return None
