"""Recurrent networks and episodes, beside a bare simulation: python -m experiments.benchmarks.feedback

A bare simulation gives the same trials, but takes the running drive on trust.
"""

from functools import partial
from unittest import mock

import numpy as np

import snn_causal as sc

from .timing import best_time

SAMPLE = 50  # neurons whose exact drives are replayed for comparison
NETWORKS = {
    "recurrent": sc.presets.recurrent,
    "400 neurons, c = 0.7, 50 ms windows": lambda: sc.presets.recurrent(400, 0.3, 0.7, seed=1, window=0.05),
}


def agreement(network: sc.Network) -> str:
    """How many neurons are answered by default, and how near to their exact drives' answers."""
    sample = np.linspace(0, network.size - 1, SAMPLE).astype(int)
    found, exact = (sc.estimate(sc.simulate(network, neurons=some)) for some in (None, sample))
    apart = (abs(found.effect.sel(neuron=sample) - exact.effect) / exact.se).dropna("neuron").values
    return (
        f"{found.effect.notnull().mean().item():.1%} answered; apart by {np.median(apart):.3f} SE"
        f" at the median and {apart.max():.2f} at most; {np.mean(apart < 0.2):.0%} within 0.2"
    )


def costs(network: sc.Network) -> str:
    simulate = partial(sc.simulate, network, progress=False)
    with mock.patch(
        "snn_causal.simulation.feedback.measured_echoes", lambda run, model, kinds: [0] * len(kinds)
    ):
        bare = best_time(simulate)
    jobs = {
        "simulate": simulate,
        "simulate and estimate": lambda: sc.estimate(simulate()),
        "the truth of ten neurons": partial(sc.true_effect, network, neurons=np.arange(10), progress=False),
    }
    ratios = [f"{name} {best_time(job) / bare:.1f}" for name, job in jobs.items()]
    return f"bare {bare:.2f} s; in those: {', '.join(ratios)}"


def learning_speed(runs: int = 100, duration: float = 200) -> str:
    network = sc.presets.delayed_choice()
    simulating = best_time(partial(sc.simulate, network, duration, runs, progress=False))
    learning = best_time(partial(sc.learn, network, duration=duration, runs=runs, progress=False))
    return f"{runs} runs of {duration} s simulate in {simulating:.2f} s and learn in {learning:.2f} s"


if __name__ == "__main__":
    for name, make in NETWORKS.items():
        print(f"{name}: {costs(make())}\n  {agreement(make())}", flush=True)
    print(f"delayed_choice: {learning_speed()}")
