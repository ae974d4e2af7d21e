"""What a rule sees of one window."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Window:
    """Arrays over (run, batch, neuron). A batch is several showings with one run's weights.

    margin     The drive less the threshold, as a share of the distance from reset to threshold.
    spikes     The count. `spiked` is 1 where it is above 0, and 0 elsewhere.
    trace      In Hz, at the last step.
    advantage  The reward less its baseline, with one entry for all neurons.
    extra      What the task showed, and the variables that the rule or the weights asked for, as
               "layer.name" over (run, batch, element). Also `stimulus`, and the reward's other summaries.
    """

    index: int
    margin: np.ndarray
    spikes: np.ndarray
    spiked: np.ndarray
    trace: np.ndarray
    advantage: np.ndarray
    extra: dict[str, np.ndarray] = field(default_factory=dict)

    def arrays(self) -> dict[str, np.ndarray]:
        own = {name: getattr(self, name) for name in ("margin", "spikes", "spiked", "trace")}
        return own | self.extra

    def copy(self, later: int = 0) -> "Window":
        """With arrays of its own, as of so many windows later."""
        twin = Window.of(self.index + later, {name: array.copy() for name, array in self.arrays().items()})
        twin.advantage = self.advantage.copy()
        return twin

    @classmethod
    def of(cls, index: int, arrays: dict[str, np.ndarray]) -> "Window":
        extra = dict(arrays)
        margin, spikes, spiked, trace = (extra.pop(name) for name in ("margin", "spikes", "spiked", "trace"))
        return cls(index, margin, spikes, spiked, trace, np.zeros(0), extra)
