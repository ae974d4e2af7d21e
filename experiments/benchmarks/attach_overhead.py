"""What does a recorder cost, and are the spikes the same with it? Needs a C++ compiler.

Times are of the simulation alone, without code generation or compiling.
Usage: python attach_overhead.py [MODEL ...]
"""

import sys
import tempfile
import time

import brian2 as b2
import numpy as np
from attach_models import MODELS

import snn_causal as sc

SECONDS = {"numpy": 0.1, "cpp_standalone": 0.4}


def simulate(name, target, recorded, folder):
    """The run's seconds, those of `trials`, and the spikes. `recorded` is a slice of neurons, or None."""
    if target == "numpy":
        b2.set_device("runtime")
        b2.prefs.codegen.target = target
    else:
        b2.set_device(target, directory=folder)
        b2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j2"]
    b2.seed(1)
    neurons, others = MODELS[name](b2.TimedArray(np.random.default_rng(2).standard_normal(20), dt=20 * b2.ms))
    spikes = b2.SpikeMonitor(neurons)
    recorders = [sc.attach(neurons, 0.02, recorded)] if recorded else []
    b2.Network(neurons, others, spikes, recorders).run(SECONDS[target] * b2.second, namespace={})
    started = time.perf_counter()
    for recorder in recorders:
        recorder.trials()
    result = b2.device._last_run_time, time.perf_counter() - started, np.array([spikes.i, spikes.t_])
    if target != "numpy":
        b2.device.reinit()
    return result


if __name__ == "__main__":
    for model in sys.argv[1:] or MODELS:
        for target, seconds in SECONDS.items():
            runs = []
            for recorded in (None, slice(100), slice(None)):
                with tempfile.TemporaryDirectory() as scratch:
                    runs.append(simulate(model, target, recorded, scratch))
            alone, some, every = runs
            print(
                f"{model}, {target}: {alone[0] / seconds:.2f} s a simulated second; with 100 neurons"
                f" ×{some[0] / alone[0]:.2f}, with all ×{every[0] / alone[0]:.2f}; trials() {some[1]:.1f} s"
                f" and {every[1]:.1f} s; the same {alone[2].shape[1]:,} spikes:"
                f" {all(np.array_equal(run[2], alone[2]) for run in runs)}",
                flush=True,
            )
