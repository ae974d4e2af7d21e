"""The field's standard networks, as numbers from which every simulator's version is made.

They are those of Vogels and Abbott (2005) and of Brunel (2000). Four in five neurons are excitatory. Times
are in milliseconds, and potentials in millivolts.
"""

from typing import NamedTuple

import numpy as np

DT = 0.1
# Pair-based STDP at the excitatory synapses. Its step and its ceiling are shares of the starting weight.
STDP_TAU, STDP_STEP, STDP_CEILING = 20.0, 0.001, 2.0
# In the variant "varied", each synapse's weight and delay is uniform within this share of the usual one.
VARIATION = 0.5


class Standard(NamedTuple):
    """`variant` is "plain", "varied" or "stdp"."""

    name: str
    size: int
    probability: float
    threshold: float
    reset: float
    refractory: float
    delay: float
    weights: tuple[float, float]  # excitatory, inhibitory
    variant: str = "plain"

    @property
    def has_conductances(self) -> bool:
        """Whether spikes add to conductances, or else to the potential."""
        return self.name == "vogels_abbott"

    @property
    def parts(self) -> list[slice]:
        """The excitatory neurons and the inhibitory ones."""
        return [slice(0, self.size * 4 // 5), slice(self.size * 4 // 5, self.size)]

    @property
    def delay_steps(self) -> tuple[int, int]:
        """The least and the most, in the variant "varied"."""
        usual = round(self.delay / DT)
        return usual - int(usual * VARIATION), usual + int(usual * VARIATION)

    def potentials(self) -> np.ndarray:
        """At the start."""
        return np.random.default_rng(0).uniform(self.reset, self.threshold, self.size)


_PLAIN = (
    Standard("vogels_abbott", 4000, 0.02, -50.0, -60.0, 5.0, 0.8, (0.6, 6.7)),
    Standard("brunel", 12_500, 0.1, 20.0, 10.0, 2.0, 1.5, (0.1, -0.5)),
)
STANDARD = {
    each.name + suffix: each._replace(variant=suffix[1:] or "plain")
    for suffix in ("", "-varied", "-stdp")
    for each in _PLAIN
}

# In Brian2's notation, with whatever an excitatory and an inhibitory spike add to.
EQUATIONS = {
    "vogels_abbott": """
        dv/dt = (-60*mV - v - ge*v + gi*(-80*mV - v) + 20*mV)/(20*ms) : volt (unless refractory)
        dge/dt = -ge/(5*ms) : 1
        dgi/dt = -gi/(10*ms) : 1
    """,
    "brunel": "dv/dt = (40*mV - v + 2*mV*sqrt(20*ms)*xi)/(20*ms) : volt (unless refractory)",
}
RECEIVING = {"vogels_abbott": ("ge", "gi"), "brunel": ("v", "v")}
