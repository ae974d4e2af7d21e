"""What a rule sees of one window."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Window:
    """What a rule and a task see of one window.

    Arrays are over (run, batch, neuron). A batch is several showings with one run's weights. In a network
    with episodes a rule sees a whole episode at once, with its windows in place of the batch; the episode has
    one `advantage` and one `stimulus`.

    Attributes
    ----------
    index : int
        The window's number, from 0.
    margin : numpy.ndarray
        The drive less the threshold, as a share of the distance from reset to threshold.
    spikes : numpy.ndarray
        The count of spikes.
    spiked : numpy.ndarray
        1 where that count is above 0, and 0 elsewhere.
    trace : numpy.ndarray
        The synaptic trace at the last step, in Hz.
    advantage : numpy.ndarray
        The reward less its baseline, over (run, batch, 1). It is empty until both are known, and so in
        `Task.reward`, `Task.baseline` and `Rule.moved`.
    extra : dict of numpy.ndarray
        What the task showed; the variables in the `reads` of the rule and the weights, as "layer.name" over
        (run, batch, element); and `stimulus` and the reward's other summaries, over (run, batch).

    Examples
    --------
    >>> class NearThreshold(sc.Rule):
    ...     def credit(self, window):
    ...         return window.advantage * (2 * window.spiked - 1) * (abs(window.margin) < 0.1)
    """

    index: int
    margin: np.ndarray
    spikes: np.ndarray
    spiked: np.ndarray
    trace: np.ndarray
    advantage: np.ndarray
    extra: dict[str, np.ndarray] = field(default_factory=dict)

    def arrays(self) -> dict[str, np.ndarray]:
        """All its arrays by name, but for the advantage."""
        own = {name: getattr(self, name) for name in ("margin", "spikes", "spiked", "trace")}
        return own | self.extra

    def copy(self, later: int = 0) -> Window:
        """With arrays of its own, as of so many windows later."""
        twin = Window.of(self.index + later, {name: array.copy() for name, array in self.arrays().items()})
        twin.advantage = self.advantage.copy()
        return twin

    @classmethod
    def of(cls, index: int, arrays: dict[str, np.ndarray]) -> Window:
        """The window with these `arrays`."""
        extra = dict(arrays)
        margin, spikes, spiked, trace = (extra.pop(name) for name in ("margin", "spikes", "spiked", "trace"))
        return cls(index, margin, spikes, spiked, trace, np.zeros(0), extra)
