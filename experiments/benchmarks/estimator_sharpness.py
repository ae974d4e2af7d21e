"""What allowing for an inexact drive costs a sound design that has no `spikes`.

python -m experiments.benchmarks.estimator_sharpness
"""

import numpy as np

import snn_causal as sc

RUNS, NOISE = 200, 0.3
CURVES = {"line": lambda drive: drive, "sigmoid": lambda drive: np.tanh(3 * drive)}


def widening(windows: int, curve: str, jump: float) -> float:
    """The median width of the interval without `spikes`, over its width with them."""
    drive, noise = np.random.default_rng(0).normal(size=(2, RUNS, windows, 1))
    drive = drive - 0.5
    reward = (jump * (drive > 0) + CURVES[curve](drive) + NOISE * noise)[..., 0]
    widths = []
    for spikes in (None, drive > 0):
        found = sc.estimate(sc.as_trials(drive=drive, reward=reward, threshold=0, spikes=spikes), pool=False)
        widths.append(found.ci_high - found.ci_low)
    return float((widths[0] / widths[1]).median())


if __name__ == "__main__":
    for windows in (2000, 20_000):
        for curve in CURVES:
            ratios = [f"jump {jump}: ×{widening(windows, curve, jump):.2f}" for jump in (0, 0.3, 1)]
            print(f"{windows:6,} windows, {curve:8}", *ratios, sep="  ")
