"""Small connected networks, and the engine run on them."""

import numpy as np

import snn_causal as sc
from snn_causal.build.model import Model
from snn_causal.engine import Lanes
from snn_causal.engine.fused import engine

SIZES = {"many": 230, "few": 37}
PAIRING = sc.Plasticity(
    source="dpairing/dt = -pairing/(20*ms) : 1",
    on_pre="weight = 0.99*weight",
    on_post="weight += 1e-4*pairing_pre",
    source_reset="pairing += 1",
)
TRACED = sc.Plasticity(
    synapse="drecent/dt = -recent/(20*ms) : 1 (event-driven)",
    on_pre="recent += 1",
    on_post="weight += 1e-4*recent",
)
COUPLED = sc.Plasticity(  # one trace feeds another, and both ends have them
    source="dfast/dt = -fast/(5*ms) : 1\ndslow/dt = (fast - slow)/(30*ms) : 1",
    target="dlate/dt = -late/(10*ms) : 1",
    on_pre="weight -= 1e-4*late_post*fast_pre",
    on_post="weight += 1e-4*(fast_pre + slow_pre)",
    source_reset="fast += 1 - 0.5*fast + t/second",
    target_reset="late += 1",
)
NOISY = sc.Plasticity(on_pre="weight += 1e-3*randn()")
DRIVEN = sc.Plasticity(  # no other part could keep a copy of this trace
    source="dlevel/dt = (v - level)/(20*ms) : 1", on_post="weight += 1e-4*level_pre"
)
WAVERING = sc.Neuron(  # nor of this one, whose update sets a variable that the reset reads
    """dv/dt = (1.1 - v)/(10*ms) + 0.1*xi/sqrt(10*ms) : 1
    dlevel/dt = (wave - level)/(20*ms) : 1
    wave = 0.5*sin(t/ms) : 1 (constant over dt)""",
    "v > 1",
    "v = wave; level += 1",
)


def network(delay=0.003, neuron=None, **options):
    """Noisy layers whose sizes cut the vectors anywhere. A list of delays is steps to draw from."""
    model = {"neuron": neuron} if neuron else {"parameters": {"w": 25}}
    layers = [sc.Layer(name, size, correlation=0.3, **model) for name, size in SIZES.items()]

    def delays(source, target):
        if not isinstance(delay, list):
            return delay
        return np.random.default_rng(0).choice(delay, (SIZES[target], SIZES[source])) * 0.001

    projections = [
        sc.Projection(source, target, weight, "delta", "v", delays(source, target), 0.3, **options)
        for source, weight in (("many", 0.011), ("few", -0.07))
        for target in SIZES
    ]
    return sc.Network(layers, "sum(trace)", projections)


NETWORKS = {
    "delivered ahead": network(),
    "varied delays": network([2, 3, 4, 5]),
    "varied weights": network(spread=0.005),
    "plastic": network(0, plasticity=PAIRING),
    "traces in synapses": network(plasticity=TRACED),
    "delayed and plastic": network(plasticity=PAIRING),
    "plastic with varied delays": network([1, 4], plasticity=PAIRING),
    "plastic with rests": network(plasticity=PAIRING).set(episode=0.06),
    "noisy synapses": network(plasticity=NOISY),
    "coupled traces": network(plasticity=COUPLED),
    "a trace of the potential": network(plasticity=DRIVEN),
    "a trace of a held value": network(neuron=WAVERING, plasticity=sc.Plasticity(on_post=DRIVEN.on_post)),
}


def started(network, count, lanes=1):
    return engine.FusedEngine(Lanes([Model(network)] * lanes, np.arange(lanes), 3, np.float32), count)


def drives(running, windows, **options):
    tap = {
        (name, "peak_drive"): np.zeros((running.lanes.count, windows, size), np.float32)
        for name, size in SIZES.items()
    }
    running.advance(windows, tap, {}, **options)
    return np.concatenate(list(tap.values()), axis=2)
