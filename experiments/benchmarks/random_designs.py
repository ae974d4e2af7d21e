"""Random designs whose true effect is known: recordings made by formula, and simulated networks."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.signal import lfilter

import snn_causal as sc

TRUTH_RUNS = 400
RUNS = 100


class Design(NamedTuple):
    settings: dict[str, Any]  # those that were drawn
    trials: xr.Dataset  # a replicate for each run; neuron 0 is judged
    truth: float
    truth_se: float = 0.0


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(f"{np.exp(random.uniform(np.log(low), np.log(high))):.2g}")


def sometimes(random: np.random.Generator, chance: float, draw: Callable[[], Any]) -> Any:
    return draw() if random.random() < chance else 0


DRIVES = {  # of a standard normal
    "normal": lambda z: z,
    "skewed": lambda z: (np.exp(0.6 * z) - 1) / 0.6,
    "heavy": lambda z: np.sinh(0.8 * z) / 0.8,
}
CURVES = {  # of the margin
    "line": lambda x: x,
    "parabola": lambda x: 0.5 * np.clip(x, -4, 4) ** 2,
    "kink": lambda x: abs(x),
    "sigmoid": lambda x: np.tanh(2 * x),
    "wave": lambda x: 0.5 * np.sin(3 * x + 1),
}


def recording(random: np.random.Generator) -> Design:
    """A drive of about unit spread, a reward that it confounds, and some of the faults of real data."""
    windows = int(log_uniform(random, 600, 30_000))
    s = {
        "windows": windows,
        "drive": str(random.choice(list(DRIVES))),
        "curve": str(random.choice(list(CURVES))),
        "threshold": round(random.uniform(-0.5, 1.8), 1),
        "effect": float(random.choice([0, 0.3, 1, 1, -1])),
        "noise": log_uniform(random, 0.1, 2),
        "tails": sometimes(random, 0.2, lambda: 3),
        "reward_chance": sometimes(random, 0.12, lambda: log_uniform(random, 0.003, 0.3)),
        "modes_apart": sometimes(random, 0.25, lambda: log_uniform(random, 1, 8)),
        "neighbour": sometimes(
            random, 0.35, lambda: random.choice([-1, 1]) * (1 - log_uniform(random, 1e-4, 0.5))
        ),
        "grid": sometimes(random, 0.2, lambda: log_uniform(random, 0.01, 0.4)),
        "blur": sometimes(random, 0.2, lambda: log_uniform(random, 0.003, 0.1)),
        "offset": sometimes(random, 0.15, lambda: random.choice([-1, 1]) * log_uniform(random, 0.003, 0.3)),
        "memory": sometimes(random, 0.2, lambda: log_uniform(random, 2, windows / 20)),
        "repeats": sometimes(random, 0.1, lambda: int(random.integers(2, 8))),
        "spikes": random.random() < 0.4,
        "adjust": random.random() < 0.2,
    }

    def normal() -> np.ndarray:
        if s["memory"]:
            keep = np.exp(-1 / s["memory"])
            start = keep * random.normal(size=(RUNS, 1))
            return lfilter([np.sqrt(1 - keep**2)], [1, -keep], random.normal(size=(RUNS, windows)), zi=start)[
                0
            ]
        return np.repeat(random.normal(size=(RUNS, windows)), s["repeats"] or 1, axis=1)[:, :windows]

    shared, stimulus = normal(), random.integers(2, size=(RUNS, windows)) - 0.5
    own = 0.6 * shared + 0.8 * normal()
    other = s["neighbour"] * own + np.sqrt(1 - s["neighbour"] ** 2) * normal()
    scale = np.hypot(1, s["modes_apart"] / 2)
    drives = [DRIVES[s["drive"]](z) + s["modes_apart"] * stimulus for z in (own, other)]
    margin = drives[0] / scale - s["threshold"]
    other_margin = drives[1] / scale - np.copysign(1, s["neighbour"]) * s["threshold"]
    spiked = margin > 0
    confound = CURVES[s["curve"]](margin) + 0.5 * shared + bool(s["modes_apart"]) * stimulus
    confound += bool(s["neighbour"]) * (other_margin > 0)
    if s["reward_chance"]:
        truth = s["reward_chance"] * abs(s["effect"])
        chance = s["reward_chance"] * (1 + 0.5 * np.tanh(confound)) + truth * spiked
        reward = 1.0 * (random.random(chance.shape) < chance)
    else:
        truth = s["effect"]
        noise = (
            random.standard_t(s["tails"], margin.shape) if s["tails"] else random.normal(size=margin.shape)
        )
        reward = truth * spiked + confound + s["noise"] * noise
    measured = margin + s["offset"] + s["blur"] * random.normal(size=margin.shape)
    if s["grid"]:
        phase = random.choice([0, 0.5, random.random()])
        measured = (np.round(measured / s["grid"] - phase) + phase) * s["grid"]
    neurons = 2 if s["neighbour"] else 1
    drive = np.stack([measured, other_margin], axis=2)[..., :neurons]
    spikes = np.stack([spiked, other_margin > 0], axis=2)[..., :neurons] if s["spikes"] else None
    return Design(s, sc.as_trials(drive=drive, reward=reward, threshold=0, spikes=spikes), truth)


def network(random: np.random.Generator) -> Design:
    """Three leaky neurons with correlated noise, stimuli and synapses, and the truth by replay."""
    s = {
        "windows": int(log_uniform(random, 1000, 10_000)),
        "window": float(random.choice([0.005, 0.01, 0.02, 0.05])),
        "tau": log_uniform(random, 0.01, 0.3),
        "mean": round(random.uniform(0.3, 1.1), 2),
        "sd": log_uniform(random, 0.05, 0.6),
        "correlation": random.choice([-1, 1, 1]) * (1 - log_uniform(random, 1e-4, 1)),
        "stimuli": sometimes(random, 0.4, lambda: log_uniform(random, 0.1, 1)),
        "forward": sometimes(random, 0.5, lambda: round(random.uniform(-0.5, 0.5), 2)),
        "back": sometimes(random, 0.3, lambda: round(random.uniform(-0.3, 0.3), 2)),
        "reward": str(random.choice(["spikes", "trace", "square"])),
        "noise": sometimes(random, 0.7, lambda: log_uniform(random, 0.1, 2)),
        "alone": random.random() < 0.25,
        "adjust": random.random() < 0.3,
    }
    values = {"w": 1, "tau": s["tau"], "sigma": s["sd"] * np.sqrt(2 / s["tau"])}
    correlation = np.eye(3)
    correlation[0, 1] = correlation[1, 0] = s["correlation"]
    weights = np.zeros((3, 3))
    weights[2, 0], weights[0, 2] = s["forward"], s["back"]
    inputs = (s["mean"] + s["stimuli"] * np.array([-1, 0, 1])) / s["tau"]
    rewards = {
        "spikes": "spikes @ U + stimulus",
        "trace": "trace @ U / 20 + stimulus",
        "square": "(trace @ U / 20 - 1)**2",
    }
    model = sc.Network(
        [sc.Layer("cells", 3, sc.lif(floor=None), values, correlation=correlation)],
        sc.Expression(rewards[s["reward"]], U=[1, -1, 2]),
        [sc.Projection("cells", "cells", weights, "delta", delay="2 ms")],
        stimulus=sc.Stimulus({"cells.x": list(inputs)}),
        window=s["window"],
        reward_noise=s["noise"],
    )
    duration, seed = s["windows"] * s["window"], int(random.integers(1000))
    trials = sc.simulate(model, duration, RUNS, seed, neurons=[0] if s["alone"] else None, progress=False)
    truth = sc.true_effect(
        model, duration, TRUTH_RUNS, seed + 1, neurons=[0], band=0.02 * s["sd"], progress=False
    )
    return Design(s, trials, truth.at_threshold.item(), truth.at_threshold_se.item())


def design(number: int) -> Design:
    """Every third design is a network."""
    random = np.random.default_rng(number)
    return recording(random) if number % 3 else network(random)
