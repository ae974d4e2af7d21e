"""Diehl and Cook's network (2015, Front Comput Neurosci 9:99): neurons that compete for digits by STDP."""

from dataclasses import dataclass

import numpy as np

import snn_causal as sc

from .data import SIDE

PIXELS = SIDE * SIDE
DT, WINDOW, LONGEST_DELAY = 0.0005, 0.35, 0.01
WEIGHT_SUM = 78.0
THETA_START = 0.02  # volts
THETA_KEPT = float(np.exp(-0.5 / 1e4))  # over an image and its pause, 0.5 s in all

MEMBRANE = """
dv/dt = ((v_rest - v) - g_e*v + g_i*(v_inh - v))/tau : volt (unless refractory)
dg_e/dt = -g_e/(1*ms) : 1
dg_i/dt = -g_i/(2*ms) : 1
"""
# A synapse's trace is arrivals/growth. Scaling each arrival up spares 78,400 traces a decay at each step.
_TRACES = """
dgrowth/dt = growth/(20*ms) : 1
dy_fast/dt = -y_fast/(20*ms) : 1
dy_slow/dt = -y_slow/(40*ms) : 1
"""
_X_PRE, _ARRIVE = "arrivals/growth_post", "arrivals += growth_post"
_POWER_LAW = f"eta*({_X_PRE} - x_target)*(1 - weight)**0.25"
RULES = {  # at a presynaptic spike; the weight's change at a postsynaptic spike; then in that neuron
    "power-law": (_ARRIVE, _POWER_LAW, ""),
    "exponential": (_ARRIVE, f"eta*({_X_PRE}*exp(-0.25*weight) - x_target*exp(-0.25*(1 - weight)))", ""),
    "pre-and-post": (
        f"{_ARRIVE}; weight = clip(weight - 1e-4*y_fast_post*sqrt(sqrt(weight)), 0, 1)",
        _POWER_LAW,
        "y_fast += 1",
    ),
    "triplet": (
        "arrivals = growth_post; weight = clip(weight - 1e-4*y_fast_post, 0, 1)",
        f"0.01*{_X_PRE}*y_slow_post",
        "y_fast = 1; y_slow = 1",
    ),
}


@dataclass(frozen=True)
class Competition:
    rule: str = "power-law"
    neurons: int = 100
    eta: float = 0.005
    x_target: float = 0.2
    theta_step: float = 3e-5  # volts
    inhibition: float = 17.0
    seed: int = 0

    def first_weights(self) -> np.ndarray:
        """Over (pixel, neuron)."""
        return normalised(np.random.default_rng([self.seed, 0]).random((PIXELS, self.neurons)) + 0.01)

    def delays(self) -> np.ndarray:
        steps = round(LONGEST_DELAY / DT)
        return DT * np.random.default_rng([self.seed, 1]).integers(0, steps + 1, (PIXELS, self.neurons))

    def order(self, images: int) -> np.ndarray:
        return np.random.default_rng([self.seed, 2]).permutation(images)

    def plasticity(self) -> sc.Plasticity:
        on_pre, change, reset = RULES[self.rule]
        return sc.Plasticity(
            target=_TRACES,
            synapse="arrivals : 1",
            on_pre=on_pre,
            on_post=f"weight = clip(weight + {change}, 0, 1)",
            target_reset=reset,
            parameters={"growth": 1.0, "eta": self.eta, "x_target": self.x_target},
        )

    def network(self, weights: np.ndarray, plastic: bool) -> sc.Network:
        """Each image starts from rest, in place of the paper's 150 ms of silence."""
        excitatory = sc.Neuron(
            f"{MEMBRANE}theta : volt  # what earlier images left\nrise : volt  # and this one adds",
            threshold="v > -72*mV + theta + rise",
            reset="v = -65*mV; rise += theta_step",
            refractory="5 ms",
            parameters={"tau": "100 ms", "v": "-65 mV", "v_rest": "-65 mV", "v_inh": "-100 mV"}
            | {"theta": f"{THETA_START} V", "theta_step": f"{self.theta_step * plastic} V"},
            method="exponential_euler",
        )
        inhibitory = sc.Neuron(
            MEMBRANE,
            threshold="v > -40*mV",
            reset="v = -45*mV",
            refractory="2 ms",
            parameters={"tau": "10 ms", "v": "-60 mV", "v_rest": "-60 mV", "v_inh": "-85 mV"},
            method="exponential_euler",
        )
        layers = {"excitatory": excitatory, "inhibitory": inhibitory}
        own, plasticity = np.eye(self.neurons), self.plasticity() if plastic else None
        return sc.Network(
            [sc.Layer(name, self.neurons, neuron) for name, neuron in layers.items()],
            reward="0",
            inputs=[sc.Poisson("pixels", PIXELS)],
            projections=[
                sc.Projection(
                    "pixels", "excitatory", weights.T, "delta", "g_e", self.delays().T,
                    name="fields", plasticity=plasticity,
                ),
                sc.Projection("excitatory", "inhibitory", 10.4 * own, "delta", "g_e"),
                sc.Projection("inhibitory", "excitatory", self.inhibition * (1 - own), "delta", "g_i"),
            ],
            stimulus=sc.Stimulus(rest=True),
            dt=DT,
            window=WINDOW,
            name="diehl_cook",
        )  # fmt: skip


def normalised(weights: np.ndarray) -> np.ndarray:
    """Each neuron's weights scaled to one sum, but none above 1."""
    return np.minimum(weights * (WEIGHT_SUM / weights.sum(axis=0)), 1)
