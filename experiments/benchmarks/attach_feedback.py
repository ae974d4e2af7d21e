"""What does feedback do to the estimate, and does `attach` refuse it in time? Needs a C++ compiler.

Many copies of a reciprocal pair of noisy integrators run for each coupling. The reward is the partner's
spike count: the hardest case, since the whole effect travels along the loop. The reference is the
estimate from the exact drive, which comes from a twin pair whose first neuron cannot spike.
"""

import tempfile

import brian2 as b2
import numpy as np
from brian2 import ms

import snn_causal as sc

COUPLINGS = [(0.5, 0), (0.5, 0.01), (0.5, -0.01), (0.1, 0.1), (0.5, 0.02), (0.5, -0.02), (0.15, 0.15)]
COUPLINGS += [(0.5, 0.05), (0.5, 0.3), (0.5, -0.3)]
COPIES, WINDOWS, STEPS = 200, 2500, 20
SIZE = 2 * COPIES * len(COUPLINGS)


def pairs(more, threshold, stimulus):
    neurons = b2.NeuronGroup(
        SIZE,
        f"dv/dt = (10 * stimulus(t) - v) / second + 0.1 * noise / ms : 1 (unless refractory)\n{more}",
        threshold=threshold,
        reset="v = 0",
        refractory=3 * ms,
        method="euler",
        namespace={"stimulus": stimulus},
    )
    neurons.run_regularly("v = clip(v, 0, inf)", when="after_groups")
    synapses = b2.Synapses(neurons, neurons, "w : 1", on_pre="v += w")
    synapses.connect(i=np.arange(SIZE), j=np.arange(SIZE) ^ 1)
    synapses.w = np.repeat(COUPLINGS, COPIES, axis=0).ravel()
    return neurons, synapses


def record(folder):
    """The trials of all neurons, and the exact drives over (window, neuron)."""
    b2.set_device("cpp_standalone", directory=folder)
    b2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j2"]
    b2.defaultclock.dt = ms
    b2.seed(1)
    stimulus = b2.TimedArray(np.random.default_rng(2).standard_normal(WINDOWS), dt=STEPS * ms)
    real = pairs("noise = randn() : 1 (constant over dt)", "v > 1", stimulus)
    linked = "noise : 1 (linked)\nreal_v : 1 (linked)\nreal_spike : second (linked)\npeak : 1"
    twin = pairs(linked, "v > 1 and i % 2 == 1", stimulus)
    for name, source in {"noise": "noise", "real_v": "v", "real_spike": "lastspike"}.items():
        setattr(twin[0], name, b2.linked_var(real[0], source))
    peaks = b2.StateMonitor(twin[0], "peak", True, dt=STEPS * ms, order=-1)
    restart = "not_refractory = True; v = real_v; lastspike = real_spike; peak = 0"
    twin[0].run_regularly(restart, dt=STEPS * ms).override_conditional_write = ["not_refractory"]
    twin[0].run_regularly("peak = clip(v * int(not_refractory), peak, inf)", when="before_thresholds")
    recorder = sc.attach(real[0], STEPS * ms)
    b2.Network(real, twin, peaks, recorder).run((WINDOWS * STEPS + 1) * ms, namespace={})
    return recorder.trials().isel(replicate=0), peaks.peak.T[1:] - 1


def unchecked(drive, reward):
    """One estimate from all the copies."""
    trials = sc.as_trials(drive=drive.T[..., None], reward=reward.T, threshold=0)
    return sc.estimate(trials, bandwidth=0.2, check=False).effect.item()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        trials, exact = record(scratch)
    print("forward   back    echo  refused  exact drive  follower, unchecked")
    for row, (forward, back) in enumerate(COUPLINGS):
        first = 2 * np.arange(row * COPIES, (row + 1) * COPIES)
        reward, copies = trials.spikes.values[:, first + 1], trials.isel(neuron=first)
        right, found = unchecked(exact[:, first], reward), unchecked(copies.drive.values, reward)
        print(
            f"{forward:7.2f} {back:6.2f} {np.median(copies.echo):7.3f}"
            f" {np.mean(copies.drive_problem.values != ''):8.0%} {right:12.3f} {found:9.3f}"
            f" ({found / right - 1:+.1%})"
        )
