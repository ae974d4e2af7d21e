"""`sc.simulate` beside Brian2's C++ mode and JAX: python -m experiments.benchmarks.simulation [CASE...]"""

import sys
from functools import partial
from typing import Any

import numpy as np

import snn_causal as sc

from . import rivals
from .timing import race

PAIR = np.array([12.0, 9.0])
CASES = {  # network, replicates, seconds
    "pairs": (sc.presets.two_neuron, 1024, 100),
    "wide": (sc.presets.wide, 1, 100),
    "single": (sc.presets.two_neuron, 1, 500),
    "adaptive": (sc.presets.adaptive, 1024, 50),
    "deep": (sc.presets.deep, 100, 50),
    "recurrent": (sc.presets.recurrent, 1, 100),
    "recurrent-4": (sc.presets.recurrent, 4, 25),
}


def rivals_of(network: Any, trials: Any, replicates: int, duration: float) -> dict[str, rivals.Rival]:
    if network.name == "deep":
        return {"Brian2": rivals.brian2_deep(network.projections[0].weights.value, 0.5, replicates, duration)}
    if network.name == "recurrent":
        return {
            "Brian2": rivals.brian2_recurrent(trials.connections.values, network.size, replicates, duration)
        }
    weights = np.broadcast_to(10.0 if network.name == "wide" else PAIR, (replicates, network.size))
    found = {"Brian2": rivals.brian2_layer(weights, 0.5, duration, adaptive=network.name == "adaptive")}
    return found if network.name == "adaptive" else found | {"JAX": rivals.jax_layer(weights, 0.5, duration)}


def compare(name: str) -> None:
    preset, replicates, duration = CASES[name]
    network = preset()
    ours = partial(sc.simulate, network, duration, replicates, progress=False)
    trials = ours()
    others = rivals_of(network, trials, replicates, duration)
    counts = {"snn_causal": trials.spikes.values} | {
        tool: one.records["count"] for tool, one in others.items()
    }
    times, verdict = race(ours, {tool: one.again for tool, one in others.items()})
    steps = replicates * network.size * duration / network.dt
    cells = [
        f"{tool} {taken / steps * 1e9:.2f} ns ({counts[tool].mean() / network.window:.2f} Hz)"
        for tool, taken in times.items()
    ]
    print(f"{name}: {', '.join(cells)}: {verdict}", flush=True)


if __name__ == "__main__":
    print("Nanoseconds a neuron and step, and the mean rate, which shows that the models agree.")
    for case in sys.argv[1:] or CASES:
        compare(case)
