"""How well the default rules solve `banana` and `xor`: python -m experiments.benchmarks.tasks"""

import numpy as np

import snn_causal as sc

MINIMUM = [11.5, 10.1]  # of the banana's mean cost
STARTS = np.indices((5, 5)).reshape(2, -1).T * 4.5 + 2


def solved(network: sc.Network, curves: object) -> int:
    """In how many runs the output fires less for (1, 1) than for (0, 1) and for (1, 0)."""
    count = 0
    for run in range(curves.sizes["run"]):
        trials = sc.simulate(sc.learned_network(network, curves, run), 40, seed=1, neurons="output")
        rates = trials.spikes.squeeze().groupby(trials.stimulus[0]).mean().values
        count += rates[3] < min(rates[1:3])
    return int(count)


def xor(rule: str, duration: float = 400, rate: float | None = None) -> int:
    """Of ten runs, each with its own noise and starting weights."""
    networks = [sc.presets.xor(seed) for seed in range(10)]
    start = [np.concatenate([n.synapses(p).weight for p in n.projections]) for n in networks]
    return solved(networks[0], sc.learn(networks[0], rule, duration, start=start, rate=rate))


def banana(correlation: float) -> float:
    """The mean distance to the minimum after 500 s, from a grid of starts."""
    final = sc.learn(sc.presets.banana(correlation=correlation), start=STARTS).weights.values[:, -1]
    return np.linalg.norm(final - MINIMUM, axis=1).mean()


if __name__ == "__main__":
    for c in (0.01, 0.5, 0.9):
        print(f"banana, c = {c}: mean distance {banana(c):.2f}", flush=True)
    for name in ("rstdp", "discontinuity"):
        print(f"xor, {name}: {xor(name)} of 10", flush=True)
    print(f"xor, rate 0: {xor('rstdp', 2, rate=0)} of 10")
